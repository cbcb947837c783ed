"""Training and resuming from start to end, for the command line and for Python alike."""

import runpy
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omegaconf import DictConfig

from rlx.analysis.arms import parts
from rlx.config.catalog import STUDIES
from rlx.config.composing import Composer
from rlx.config.targets import allow_imports_from
from rlx.errors import UsageError
from rlx.recording.folder import Result, RunFolder, find_runs
from rlx.sweeping.arms import Sweep, expand, load_head
from rlx.sweeping.execution import execute, raise_failures
from rlx.sweeping.launching import launch, uses_plugin
from rlx.sweeping.planning import Plan, plan
from rlx.sweeping.resuming import plan_resume

FIRST = ".first"  # for runs that a study needs before its own; hidden, so that compare skips them
SHARED_WITH_FIRST = ("total_steps=", "eval.", "log.", "sweep.")


@dataclass(frozen=True)
class Request:
    """The arguments of `rlx train`."""

    overrides: Sequence[str]
    multirun: bool | None = None  # None: if the overrides make a sweep
    config_dir: Path | None = None
    config_name: str = "config"
    trust: bool = False


def train(request: Request) -> list[RunFolder]:
    allow_imports_from(Path.cwd())
    composer, lines = Composer(request.config_dir, request.config_name), request.overrides
    given = [composer.parse(line) for line in lines]
    head = load_head(composer, given)
    multirun = request.multirun
    if multirun is None:
        multirun = "study" in head or bool(head.hydra.sweeper.get("params"))
        multirun |= any(override.is_sweep_override() for override in given)
    command = _command(request, multirun)
    if uses_plugin(head, "sweeper"):
        from rlx.sweeping.tuning import search

        if not multirun:
            raise UsageError("tuning is a sweep: add -m")
        lines = search(composer, head, lines, command, request.trust)

    def planned(sweep: Sweep) -> Plan:
        here = bool(multirun) and not uses_plugin(head, "launcher")
        work = plan(sweep, composer, command, here, request.trust)
        _announce(sweep, work)
        return work

    sweep, study = expand(composer, lines, multirun), head.get("study") or {}
    if study.get("first"):
        shared = [line for line in lines if line.startswith(SHARED_WITH_FIRST)]
        first = expand(composer, [*study["first"], *shared, f"out={sweep.out / FIRST}"], True)
        work = plan_resume(first.out, [], request.trust) if first.out.exists() else planned(first)
        again = f"{command} {shlex.quote(f'out={sweep.out}')}"
        if work.stacks:
            _carry_out(replace(work, go_on=again), composer, head, compare=False)
    folders = []
    if study.get("train", True):
        work = planned(sweep)
        _carry_out(work, composer, head, compare=multirun)
        folders = work.folders
    _analyse(sweep.study, sweep.out)
    return folders


def resume(directory: Path, overrides: Sequence[str], trust: bool) -> list[RunFolder]:
    composer = Composer()
    lines = [line for line in overrides if line.lstrip("+").startswith("hydra")]
    work = plan_resume(directory, [line for line in overrides if line not in lines], trust)
    runs = find_runs([directory])
    study = runs[0].result()["study"]
    if study in composer.options("experiment") and runs[0].path.parent.parent == directory:
        lines.append(f"experiment={study}")
    head = load_head(composer, [composer.parse(line) for line in lines])
    done = len(runs) - len(work.folders)
    print(f"{done} of {_count(len(runs), 'run')} already finished", flush=True)
    if work.stacks:
        _carry_out(work, composer, head, compare=len(runs) > 1)
        _analyse(head.hydra.runtime.choices.get("experiment"), directory)
    return runs


def _carry_out(work: Plan, composer: Composer, head: DictConfig, compare: bool) -> None:
    errors = launch(work, composer, head) if uses_plugin(head, "launcher") else execute(work)
    results = {folder: folder.result() for folder in work.folders}
    finished = {f: result for f, result in results.items() if result["status"] == "finished"}
    try:
        if not compare:
            for folder, result in finished.items():
                print(f"{folder}: {_outcome(result)}")
        elif finished:
            from rlx.analysis.report import report

            report([work.out], _baseline(head, work))
        if finished and next(iter(finished)).config()["log"]["tensorboard"]:
            print(f"Curves: {shlex.join(['tensorboard', '--logdir', str(work.out)])}")
    finally:
        raise_failures(work, errors)


def _baseline(head: DictConfig, work: Plan) -> str | None:
    """The study's, unless the command line has left those arms out."""
    baseline = (head.get("study") or {}).get("baseline")
    return baseline if any(baseline in parts(arm.name) for arm in work.out.iterdir()) else None


def _analyse(study: str | None, out: Path) -> None:
    if study and (analysis := STUDIES / study / "analysis.py").exists():
        runpy.run_path(str(analysis))["main"](out)


def _command(request: Request, multirun: bool) -> str:
    flags = ["-m"] * multirun
    flags += ["--config-dir", str(request.config_dir)] if request.config_dir else []
    flags += ["--config-name", request.config_name] if request.config_name != "config" else []
    flags += ["--trust"] * request.trust
    return shlex.join(["rlx", "train", *flags, *request.overrides])


def _announce(sweep: Sweep, work: Plan) -> None:
    lines = [
        f"Training {_count(len(work.folders), 'run')} of {_count(len(sweep.arms), 'arm')} "
        f"in {_count(len(work.stacks), 'stack')}, into {sweep.out}"
    ]
    if presets := dict.fromkeys(arm.preset for arm in sweep.arms if arm.preset):
        lines.append(f"Presets: {', '.join(presets)} (preset=none turns them off)")
    print("\n".join(lines), flush=True)


def _outcome(result: Result) -> str:
    bias, capped = result["overestimation"], result["capped_episodes"]
    return (
        f"return {result['eval_return']:.1f}"
        + ("" if bias is None else f", overestimation {bias:.2f}")
        + (f"; eval.max_steps cut {_count(capped, 'episode')} short" if capped else "")
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
