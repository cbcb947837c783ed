"""Checkpoint files. Each run's folder holds that run's rows of the stack's state."""

import json
import secrets
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rlx.errors import UsageError, describe
from rlx.recording import state
from rlx.recording.folder import RunFolder, write_atomically

FORMAT = 1
ROW = "row/"  # marks an array that is one seed's row of a larger one


class Checkpoints:
    """Saves and loads `components`, in which an array whose first axis is S holds a row a seed."""

    def __init__(self, components: dict[str, Any], runs: int, every_seconds: float | None) -> None:
        self.components = components
        self.runs = runs
        self.every_seconds = every_seconds or np.inf
        self._saved = time.monotonic()

    def due(self) -> bool:
        return time.monotonic() - self._saved > self.every_seconds

    def restart_timer(self) -> None:
        self._saved = time.monotonic()

    def save(self, folders: Mapping[int, RunFolder], step: int) -> None:
        """Older checkpoints stay until every one of these runs has the new one."""
        tree, arrays = state.capture(self.components)
        text = json.dumps(tree, separators=(",", ":"))
        name = secrets.token_hex(8)
        for row, folder in folders.items():
            part = dict(self._share(key, array, row) for key, array in arrays.items())
            metadata = {
                "format": str(FORMAT),
                "save": name,
                "state": text,
                "crc32": _checksum(text, part),
            }
            write_atomically(_file(folder, step), save(part, metadata))
        _discard_all_but(folders, step)

    def load(self, folders: Mapping[int, RunFolder], step: int) -> None:
        """Rows without a folder are filled with a copy of another, and count for nothing."""
        parts = {row: read(folder, step) for row, folder in folders.items()}
        tree, first = next(iter(parts.values()))
        rows = [parts.get(row, (tree, first))[1] for row in range(self.runs)]
        arrays = {
            key.removeprefix(ROW): np.stack([part[key] for part in rows])
            if key.startswith(ROW)
            else array
            for key, array in first.items()
        }
        state.restore(self.components, tree, arrays)
        _discard_all_but(folders, step)

    def _share(self, key: str, array: np.ndarray, row: int) -> tuple[str, np.ndarray]:
        if array.shape[:1] == (self.runs,):
            return ROW + key, np.asarray(array[row], order="C")
        return key, np.asarray(array, order="C")


def saved_steps(folder: RunFolder) -> set[int]:
    names = (file.stem.removeprefix("checkpoint-") for file in folder.path.glob(_name("*")))
    return {int(name) for name in names if name.isdigit()}


def saves(folder: RunFolder) -> set[tuple[int, str]]:
    """The step of each checkpoint, and a name that only the parts written with it share."""
    found = set()
    for step in saved_steps(folder):
        with safe_open(_file(folder, step), "numpy") as stream:
            found.add((step, stream.metadata()["save"]))
    return found


def read(folder: RunFolder, step: int) -> tuple[Any, dict[str, np.ndarray]]:
    """One run's part, checked as a whole before any of it is used."""
    file = _file(folder, step)
    advice = "delete it to train that run from the start"
    try:
        with safe_open(file, "numpy") as stream:
            metadata = stream.metadata() or {}
            arrays = {key: stream.get_tensor(key) for key in stream.keys()}  # noqa: SIM118
    except (SafetensorError, ValueError, TypeError) as error:
        raise UsageError(f"{file} is damaged ({describe(error)}); {advice}") from error
    if metadata.get("format") != str(FORMAT):
        raise UsageError(f"{file} has format {metadata.get('format')}; this rlx reads {FORMAT}")
    if metadata.get("crc32") != _checksum(metadata.get("state", ""), arrays):
        raise UsageError(f"{file} is damaged (wrong checksum); {advice}")
    return json.loads(metadata["state"]), arrays


def _discard_all_but(folders: Mapping[int, RunFolder], step: int) -> None:
    for folder in folders.values():
        for other in saved_steps(folder) - {step}:
            _file(folder, other).unlink()


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    checksum = zlib.crc32(text.encode())
    for key, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{key}{array.dtype.str}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.ravel().data, checksum)
    return str(checksum)


def _name(step: int | str) -> str:
    return f"checkpoint-{step}.safetensors"


def _file(folder: RunFolder, step: int) -> Path:
    return folder.path / _name(step)
