"""Tells whether an object that cannot be saved has changed."""

import inspect
import logging
import random
import zlib
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

MAX_DEPTH = 8


def fingerprint(value: Any, is_saved: Callable[[Any], bool]) -> str:
    """A digest of all that can be reached from a value, short of what is saved some other way.

    It holds no addresses, so it is the same for a copy and in another process.
    """
    seen: dict[int, Any] = {}  # holds each value, so that its id stays its own

    def describe(value: Any, depth: int) -> str:
        if value is None or isinstance(value, int | float | complex | str | bytes | np.generic):
            return repr(value)
        if depth == MAX_DEPTH or id(value) in seen or (depth and is_saved(value)):
            return "..."
        seen[id(value)] = value
        parts = [describe(part, depth + 1) for part in _contents(value)]
        if isinstance(value, set | frozenset):
            parts.sort()
        return f"{type(value).__name__}({','.join(parts)})"

    return f"{zlib.crc32(describe(value, 0).encode()):08x}"


def raw_bytes(tensor: Tensor) -> np.ndarray:
    """Also for the types that NumPy lacks."""
    flat = tensor.detach().cpu().reshape(-1)
    return flat.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()


def _contents(value: Any) -> list[Any]:
    if isinstance(value, Tensor):
        return [str(value.shape), zlib.crc32(raw_bytes(value.to_dense()).data)]
    if isinstance(value, np.ndarray):
        return value.ravel().tolist() if value.dtype.hasobject else [zlib.crc32(value.tobytes())]
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, list | tuple | set | frozenset | deque):
        return list(value)
    if isinstance(value, np.random.Generator):
        return [value.bit_generator.state]
    if isinstance(value, np.random.RandomState | torch.Generator):
        return [value.get_state()]
    if isinstance(value, random.Random):
        return [value.getstate()]
    if inspect.isclass(value) or inspect.ismodule(value) or isinstance(value, logging.Logger):
        return []
    if inspect.ismethod(value):
        return [value.__name__, value.__self__]
    if inspect.isfunction(value):
        return [value.__qualname__, *(value.__closure__ or ()), value.__defaults__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.isgenerator(value):
        return [inspect.getgeneratorlocals(value)]
    slots = [name for name, _ in inspect.getmembers(type(value), inspect.isdatadescriptor)]
    slots = [name for name in slots if name == "cell_contents" or _is_slot(value, name)]
    if slots or hasattr(value, "__dict__"):
        return [getattr(value, "__dict__", None), *(_slot(value, name) for name in slots)]
    return [] if " at 0x" in (text := repr(value)) else [text]


def _is_slot(value: Any, name: str) -> bool:
    return not name.startswith("__") and inspect.ismemberdescriptor(getattr(type(value), name))


def _slot(value: Any, name: str) -> Any:
    try:
        return getattr(value, name)
    except (AttributeError, ValueError):  # a slot or a closure's cell that is still empty
        return None
