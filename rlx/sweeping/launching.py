"""Hands stacks to a Hydra launcher, such as submitit's for Slurm, one stack a job."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from rlx.config.composing import Composer
from rlx.config.targets import allow_imports_from
from rlx.errors import describe
from rlx.processes import deferred_signals
from rlx.recording.folder import RunFolder
from rlx.sweeping.planning import Plan, Stack
from rlx.sweeping.pool import attempt
from rlx.training import mark_unfinished


@dataclass(frozen=True)
class StackJob:
    stacks: list[Stack]
    cwd: Path

    def __call__(self, config: DictConfig) -> str | None:
        """Save on a signal, and then pass it on to the launcher, which may requeue the job."""
        allow_imports_from(self.cwd)
        while True:
            with deferred_signals() as stop:
                error = attempt(self.stacks[HydraConfig.get().job.num], lambda *_: None, stop)
            for number in stop.signals:
                signal.raise_signal(number)
            if error or not stop:
                return error


def uses_plugin(head: DictConfig, kind: str) -> bool:
    """Whether the launcher or the sweeper is another than Hydra's basic one."""
    return not head.hydra[kind]._target_.startswith("hydra.")


def launch(plan: Plan, composer: Composer, head: DictConfig) -> list[str]:
    """Returns the errors that ended whole stacks."""
    stacks = [[RunFolder(folder.path.resolve()) for folder in stack] for stack in plan.stacks]
    try:
        with plugin("launcher", composer, head, plan.out, StackJob(stacks, Path.cwd())) as launcher:
            jobs = launcher.launch([[]] * len(stacks), initial_job_idx=0)
        return [job.return_value for job in jobs if job.return_value]
    except Exception as error:
        reason = f"the launcher failed: {describe(error)}"
        # It gives up at the first lost job, so the others may still be at work.
        mark_unfinished(plan.folders, "failed", reason)
        return [reason]


@contextmanager
def plugin(
    kind: str, composer: Composer, head: DictConfig, out: Path, task: Callable[[DictConfig], Any]
) -> Iterator[Any]:
    """Hydra's launcher or sweeper, set to keep its own files in a hidden folder of `out`."""
    folder = QuotedString(str(out.resolve() / ".hydra"), Quote.single).with_quotes()
    quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
    own = ["hydra.mode=MULTIRUN", "hydra.job.chdir=false", f"hydra.sweep.dir={folder}", *quiet]
    config = composer.load([*head.hydra.overrides.task, *own, *head.hydra.overrides.hydra])
    context = HydraContext(config_loader=composer.loader, callbacks=Callbacks(config))
    previous = HydraConfig.instance().cfg
    HydraConfig.instance().set_config(config)
    try:
        make = getattr(Plugins.instance(), f"instantiate_{kind}")
        yield make(hydra_context=context, task_function=task, config=config)
    finally:
        HydraConfig.instance().cfg = previous
