"""Tells whether an object that cannot be saved has changed."""

import inspect
import random
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlx.stacking.references import belongs_to_process, contents

MAX_DEPTH = 16


def fingerprint(value: Any, leave_out: Callable[[Any], bool]) -> str:
    """A digest of a value and all that it leads to, short of what `leave_out` picks.

    It holds no addresses, so it is the same for a copy and in another process.
    """
    seen: dict[int, Any] = {}  # holds each value, so that its id stays its own

    def describe(value: Any, depth: int) -> str:
        if value is None or isinstance(value, int | float | complex | str | bytes | np.generic):
            return repr(value)
        if depth == MAX_DEPTH or id(value) in seen or leave_out(value):
            return "..."
        seen[id(value)] = value
        parts = [describe(part, depth + 1) for part in _state(value)]
        if isinstance(value, set | frozenset):
            parts.sort()
        return f"{type(value).__name__}({','.join(parts)})"

    return f"{zlib.crc32(describe(value, 0).encode()):08x}"


def raw_bytes(tensor: Tensor) -> np.ndarray:
    """Also for the types that NumPy lacks."""
    flat = tensor.detach().cpu().reshape(-1)
    return flat.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()


def _state(value: Any) -> list[Any]:
    """What a value refers to or, for a type written in C, what it shows of itself."""
    if belongs_to_process(value):
        return []
    if isinstance(value, Tensor):
        return [str(value.shape), zlib.crc32(raw_bytes(value.to_dense()).data)]
    if isinstance(value, np.ndarray):
        return value.ravel().tolist() if value.dtype.hasobject else [zlib.crc32(value.tobytes())]
    if isinstance(value, np.random.Generator):
        return [value.bit_generator.state]
    if isinstance(value, np.random.RandomState | torch.Generator):
        return [value.get_state()]
    if isinstance(value, random.Random):
        return [value.getstate()]
    if isinstance(value, PurePath):  # its attributes are caches, which fill as it is used
        return [str(value)]
    if inspect.isfunction(value):
        return [value.__qualname__, *contents(value)]
    if (parts := list(contents(value))) or hasattr(value, "__dict__"):
        return parts
    if isinstance(value, Iterator):
        with suppress(TypeError):  # those that can be pickled show how far they have got
            return list(value.__reduce__()[1:])
    return [] if " at 0x" in (text := repr(value)) else [text]
