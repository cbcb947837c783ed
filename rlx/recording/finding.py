"""Finds the runs below a folder, and whatever looks like a run but cannot be opened."""

import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rlx.errors import UsageError
from rlx.recording.folder import CONFIG, RESULT, RunFolder

RUN_FILES = {CONFIG, RESULT, "metrics.csv", "episodes.csv", "policy.safetensors"}


class Found(NamedTuple):
    runs: list[RunFolder]
    problems: list[str]  # a sentence on each thing that was left out


def search(directories: Iterable[str | Path]) -> Found:
    """The runs in or below each directory, each once. Hidden folders are passed over."""
    runs: dict[Path, RunFolder] = {}
    problems: list[str] = []
    for directory in map(Path, directories):
        if not directory.is_dir():
            raise UsageError(f"there is no folder {directory}")
        found = _below(directory)
        if not found.runs:
            raise UsageError("; ".join([f"there are no runs in {directory}", *found.problems[:3]]))
        for run in sorted(found.runs):
            runs.setdefault(run.path.resolve(), run)
        problems += sorted(found.problems)
    return Found(list(runs.values()), list(dict.fromkeys(problems)))


def find_runs(directories: Iterable[str | Path]) -> list[RunFolder]:
    return search(directories).runs


def _below(directory: Path) -> Found:
    """Links are followed last, so that a folder with two names goes by its own."""
    found, waiting = Found([], []), deque([directory])
    seen = set(directory.resolve().parents)  # a link upwards would take in the neighbours
    while waiting:
        path = waiting.popleft()
        if (real := path.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = {e.name: e for e in os.scandir(path) if not e.name.startswith(".")}
        except OSError as error:
            found.problems.append(f"{path} is left out: {error.strerror}")
            continue
        if entries.keys() >= {CONFIG, RESULT}:
            found.runs.append(RunFolder(path))
        elif len(held := entries.keys() & RUN_FILES) > (0 if path.name.startswith("seed=") else 2):
            missing = " or ".join(sorted({CONFIG, RESULT} - held))
            found.problems.append(f"{path} is left out: it has no {missing}")
        else:
            for name, entry in sorted(entries.items()):
                if entry.is_dir(follow_symlinks=False):
                    waiting.appendleft(path / name)
                elif entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                    found.problems.append(f"{path / name} is left out: the link leads nowhere")
                elif entry.is_dir():
                    waiting.append(path / name)
    return found
