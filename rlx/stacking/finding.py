"""Finds an agent's learners and networks wherever it keeps them, so that it need not list them."""

import inspect
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from rlx.stacking.learner import Learner
from rlx.stacking.network import StackedNetwork


def learners_of(agent: object) -> list[Learner]:
    """In the same order for all agents that were built in the same way."""
    return [part for part in _parts(agent) if isinstance(part, Learner)]


def networks_of(agent: object) -> list[StackedNetwork]:
    return [part for part in _parts(agent) if isinstance(part, StackedNetwork)]


def _parts(agent: object) -> Iterator[Any]:
    """All that the agent refers to, each once and the nearest first."""
    waiting = deque([*getattr(agent, "learners", ()), agent])  # `learners` may be a property
    seen: dict[int, Any] = {}  # holds each part, so that its id stays its own
    while waiting:
        if id(part := waiting.popleft()) not in seen:
            seen[id(part)] = part
            yield part
            waiting.extend(_contents(part))


def _contents(part: Any) -> Iterable[Any]:
    if isinstance(part, StackedNetwork | type) or inspect.ismodule(part):
        return
    if isinstance(part, Mapping):
        yield from part.values()
    elif isinstance(part, list | tuple | set | frozenset | deque):
        yield from part
    elif isinstance(part, partial):
        yield from (part.func, part.args, part.keywords)
    elif inspect.ismethod(part):
        yield part.__self__
    elif inspect.isfunction(part):
        for cell in part.__closure__ or ():
            with suppress(ValueError):  # the variable has no value yet
                yield cell.cell_contents
    if hasattr(type(part), "__slots__"):
        slots = inspect.getmembers_static(type(part), inspect.ismemberdescriptor)
        yield from (getattr(part, name, None) for name, _ in slots)
    yield from getattr(part, "__dict__", {}).values()
