"""What an object refers to: its items, its attributes, and the variables of a closure."""

import inspect
import logging
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from types import MemberDescriptorType, ModuleType
from typing import Any

LOGGING_PACKAGES = ("logging.", "tqdm.", "torch.utils.tensorboard.", "tensorboardX.", "wandb.")


def belongs_to_process(value: Any) -> bool:
    """Classes, modules and loggers hold nothing of a run, and lead to all else in the process."""
    if isinstance(value, (type, ModuleType, logging.Logger)):
        return True
    return f"{type(value).__module__}.".startswith(LOGGING_PACKAGES)


def reachable(roots: Iterable[Any], leaves: tuple[type, ...]) -> Iterator[Any]:
    """The roots and all that they lead to, each once and the nearest first.

    An instance of one of `leaves` is given, but not looked into.
    """
    waiting = deque(roots)
    seen: dict[int, Any] = {}  # holds each value, so that its id stays its own
    while waiting:
        if id(value := waiting.popleft()) not in seen:
            seen[id(value)] = value
            yield value
            if not isinstance(value, leaves):
                waiting.extend(contents(value))


def contents(value: Any) -> Iterator[Any]:
    """What a value refers to directly."""
    if belongs_to_process(value):
        return
    if isinstance(value, Mapping):
        yield from (*value, *value.values())
    elif isinstance(value, list | tuple | set | frozenset | deque):
        yield from value
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif inspect.ismethod(value):
        yield from (value.__func__, value.__self__)
    elif inspect.isfunction(value):
        yield from value.__defaults__ or ()
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # the variable has no value yet
                yield cell.cell_contents
    elif inspect.isgenerator(value):
        yield inspect.getgeneratorlocals(value)
    kind: type = type(value)
    yield from (getattr(value, name, None) for name in _slots(kind))
    yield from getattr(value, "__dict__", {}).values()


@cache
def _slots(kind: type) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    ]
