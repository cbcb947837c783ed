"""Groups the runs in some folders into arms, by their configs, and names each by what differs."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from rlx.recording.folder import Curve, Result, RunFolder, find_runs
from rlx.settings import Config, essence

ABSENT = "-"


@dataclass(eq=False)
class Arm:
    config: Config  # flattened, without the keys that change no result
    label: str
    finished: dict[RunFolder, Result] = field(default_factory=dict)  # one a seed
    failed: list[RunFolder] = field(default_factory=list)
    unfinished: list[RunFolder] = field(default_factory=list)
    duplicates: list[RunFolder] = field(default_factory=list)

    @property
    def env(self) -> str:
        return self.config["env.id"]

    @property
    def method(self) -> str:
        """The label without the env, under which arms on different envs belong together."""
        kept = [part for part in parts(self.label) if not part.startswith(("env=", "env.id="))]
        return ",".join(kept) or "all"

    def scores(self, name: str) -> dict[int, float]:
        """A field of result.json by seed. Empty unless every finished run has it."""
        scores = {result["seed"]: result[name] for result in self.finished.values()}
        return {} if None in scores.values() else dict(sorted(scores.items()))

    def sample(self, name: str) -> np.ndarray:
        return np.array(list(self.scores(name).values()))

    @cached_property
    def curves(self) -> list[dict[str, Curve]]:
        return [folder.curves() for folder in self.finished]


def load_arms(directories: Iterable[str | Path]) -> list[Arm]:
    """In the order of the directories, and within one in the order of its sweep."""
    runs: dict[Path, tuple[RunFolder, Result]] = {}
    for directory in directories:
        found = [(folder, folder.result()) for folder in find_runs([directory])]
        for folder, result in sorted(found, key=lambda run: (run[1]["arm_index"], run[1]["seed"])):
            runs.setdefault(folder.path.resolve(), (folder, result))

    arms: dict[str, Arm] = {}
    seen: set[tuple[str, int]] = set()
    for path, (folder, result) in runs.items():
        config = essence(folder.config())
        if result["changes"]:
            config["changes"] = result["changes"]
        key = json.dumps(config, sort_keys=True, default=str)
        arm = arms.setdefault(key, Arm(config, unquote(path.parent.name)))
        if result["status"] != "finished":
            (arm.failed if result["status"] == "failed" else arm.unfinished).append(folder)
        elif (key, result["seed"]) in seen:
            arm.duplicates.append(folder)
        else:
            seen.add((key, result["seed"]))
            arm.finished[folder] = result
    _tell_apart(list(arms.values()))
    return list(arms.values())


def differing_keys(arms: Sequence[Arm]) -> list[str]:
    keys = dict.fromkeys(key for arm in arms for key in arm.config)
    return [key for key in keys if len({shown(arm, key) for arm in arms}) > 1]


def shown(arm: Arm, key: str) -> str:
    """A config value, spelt as on the command line."""
    value = arm.config.get(key, ABSENT)
    return (
        value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
    )


def parts(label: str) -> list[str]:
    """The KEY=VALUE parts of a label. A value may hold commas."""
    return re.split(r",(?=[\w./]+=)", label)


def _tell_apart(arms: list[Arm]) -> None:
    """Folders are named by what their own sweep varied. Add what differs between sweeps."""
    namesakes: dict[tuple[str, str], list[Arm]] = defaultdict(list)
    for arm in arms:
        namesakes[arm.method, arm.env].append(arm)
    for group in namesakes.values():
        for key in differing_keys(group):
            for arm in group:
                if key in arm.config:
                    arm.label += f",{key}={shown(arm, key)}"
    if len({arm.env for arm in arms}) > 1:
        for arm in arms:
            if not any(part.startswith(("env=", "env.id=")) for part in parts(arm.label)):
                arm.label += f",env.id={arm.env}"
