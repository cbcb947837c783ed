"""Turns a sweep into run folders, once everything about it is known to be sound."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from rlx.config.composing import Composer
from rlx.errors import UsageError
from rlx.recording.folder import FORMAT, RunFolder
from rlx.recording.provenance import provenance
from rlx.sweeping.arms import Arm, Sweep
from rlx.sweeping.layout import count_workers, split, try_arm

Stack = list[RunFolder]


@dataclass(frozen=True)
class Plan:
    """Stacks to train. All else that training needs is in their folders."""

    stacks: list[Stack]
    workers: int

    @property
    def folders(self) -> list[RunFolder]:
        return [folder for stack in self.stacks for folder in stack]


def plan(sweep: Sweep, composer: Composer, command: str, fill_cores: bool, trust: bool) -> Plan:
    """With `fill_cores`, arms are split into as many stacks as there are cores."""
    trials = [try_arm(arm, composer, trust) for arm in sweep.arms]
    workers = count_workers(sweep.arms[0].config, trials)
    origin = provenance(command)
    _claim([_folder(sweep.out, arm, seed).path for arm in sweep.arms for seed in arm.seeds])

    stacks = []
    share, spare = divmod(workers if fill_cores else 0, len(sweep.arms))
    for index, (arm, trial) in enumerate(zip(sweep.arms, trials, strict=True)):
        for seeds in split(arm, trial, workers, at_least=share + (index < spare)):
            stacks.append([_folder(sweep.out, arm, seed) for seed in seeds])
            for folder, seed in zip(stacks[-1], seeds, strict=True):
                folder.write_config({**arm.config, "seed": seed})
                folder.write_result(
                    {
                        "format": FORMAT,
                        "status": "running",
                        "error": None,
                        "seed": seed,
                        "env_steps": 0,
                        "episodes": 0,
                        "updates": 0,
                        "eval_return": None,
                        "overestimation": None,
                        "capped_episodes": 0,
                        "seconds": 0.0,
                        "restarted_episodes": [],
                        "reward_threshold": trial.reward_threshold,
                        "arm_index": index,
                        "stack": seeds,
                        **origin,
                    }
                )
    return Plan(stacks, workers)


def _folder(out: Path, arm: Arm, seed: int) -> RunFolder:
    return RunFolder(out / arm.name / f"seed={seed}")


def _claim(paths: list[Path]) -> None:
    """Make every folder, or none. Making one is atomic, so two launches cannot share it."""
    made: list[Path] = []
    try:
        for path in paths:
            if path.exists():
                raise FileExistsError(None, None, str(path))
        for path in paths:
            path.mkdir(parents=True)
            made.append(path)
    except OSError as error:
        for path in made:
            shutil.rmtree(path)
        if isinstance(error, FileExistsError):
            raise UsageError(
                f"{error.filename} already exists: choose another out, or use rlx resume"
            ) from error
        raise UsageError(f"out: cannot make {error.filename}: {error.strerror}") from error
