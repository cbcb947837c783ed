"""Training and resuming from start to end, for the command line and for Python alike."""

import runpy
import shlex
from collections.abc import Sequence
from pathlib import Path

from rlx.config.composing import Composer
from rlx.config.sources import STUDIES
from rlx.config.targets import allow_imports_from
from rlx.recording.folder import RunFolder, find_runs
from rlx.sweeping.arms import Sweep, expand
from rlx.sweeping.execution import execute, raise_failures
from rlx.sweeping.planning import Plan, plan
from rlx.sweeping.resuming import plan_resume

FIRST = ".first"  # for runs that a study needs before its own; hidden, so that compare skips them
SHARED_WITH_FIRST = ("total_steps=", "eval.", "log.", "sweep.")


def train(
    lines: Sequence[str],
    multirun: bool | None,
    config_dir: Path | None,
    config_name: str,
    trust: bool,
) -> list[RunFolder]:
    """With None for `multirun`, the overrides decide."""
    allow_imports_from(Path.cwd())
    composer = Composer(config_dir, config_name)
    if multirun is None:
        multirun = any(
            override.is_sweep_override() or override.key_or_group == "experiment"
            for override in map(composer.parse, lines)
        )
    flags = ["-m"] * multirun
    flags += ["--config-dir", str(config_dir)] if config_dir else []
    flags += ["--config-name", config_name] if config_name != "config" else []
    command = shlex.join(["rlx", "train", *flags, *lines])

    sweep = expand(composer, lines, multirun)
    study, folders = sweep.head.get("study") or {}, []
    if study.get("first"):
        shared = [line for line in lines if line.startswith(SHARED_WITH_FIRST)]
        first = [*study["first"], *shared, f"out={sweep.out / FIRST}"]
        _train(expand(composer, first, True), composer, command, True, trust)
    if study.get("train", True):
        folders = _train(sweep, composer, command, multirun, trust)
    if sweep.study and (analysis := STUDIES / sweep.study / "analysis.py").exists():
        runpy.run_path(str(analysis))["main"](sweep.out)
    return folders


def _train(
    sweep: Sweep, composer: Composer, command: str, multirun: bool, trust: bool
) -> list[RunFolder]:
    work = plan(sweep, composer, command, multirun, trust)
    _announce(sweep, work)
    _conclude(work, sweep.out, execute(work, sweep.out), compare=multirun)
    return work.folders


def resume(directory: Path, overrides: Sequence[str], trust: bool) -> list[RunFolder]:
    work, runs = plan_resume(directory, overrides, trust), find_runs([directory])
    print(
        f"{len(runs) - len(work.folders)} of {_count(len(runs), 'run')} already finished",
        flush=True,
    )
    if work.stacks:
        _conclude(work, directory, execute(work, directory), compare=len(runs) > 1)
    return runs


def _announce(sweep: Sweep, work: Plan) -> None:
    print(
        f"Training {_count(len(work.folders), 'run')} of {_count(len(sweep.arms), 'arm')} "
        f"in {_count(len(work.stacks), 'stack')}, into {sweep.out}"
    )
    if presets := dict.fromkeys(arm.preset for arm in sweep.arms if arm.preset):
        print(f"Presets: {', '.join(presets)} (preset=none turns them off)")
    print(end="", flush=True)


def _conclude(work: Plan, out: Path, errors: list[str], compare: bool) -> None:
    results = {folder: folder.result() for folder in work.folders}
    finished = {f: result for f, result in results.items() if result["status"] == "finished"}
    if finished and compare and not errors:
        from rlx.analysis.report import report

        report([out])
    elif not compare:
        for folder, result in finished.items():
            bias, capped = result["overestimation"], result["capped_episodes"]
            print(
                f"{folder}: return {result['eval_return']:.1f}"
                + ("" if bias is None else f", overestimation {bias:.2f}")
                + (f"; eval.max_steps cut {_count(capped, 'episode')} short" if capped else "")
            )
    if finished and next(iter(finished)).config()["log"]["tensorboard"]:
        print(f"Curves: {shlex.join(['tensorboard', '--logdir', str(out)])}")
    raise_failures(work, out, errors)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
