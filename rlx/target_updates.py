"""Target rules: which network values the next state, and how it follows the online one.

A rule has one or more of these methods:

    make_target(online)           the function to use in TD targets; a frozen copy by default
    after_update(target, online)  called after each gradient update
    after_step(target, online)    called after each env step, and any updates that it brought
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from rlx.clock import Clock
from rlx.errors import UsageError
from rlx.quantities import Count, Rate
from rlx.stacking import StackedNetwork

Target = Callable[[Tensor], Tensor]
TargetRule = Any
HOOKS = ("make_target", "after_update", "after_step")


@dataclass
class Hard:
    """Copies the weights every so many env steps (Mnih et al. 2015)."""

    clock: Clock
    every: Count

    def after_step(self, target: StackedNetwork, online: StackedNetwork) -> None:
        if self.clock.due(self.every):
            target.move_towards(online, 1.0)


@dataclass
class Soft:
    """θ' ← θ' + τ (θ - θ') after each update (Lillicrap et al. 2016)."""

    tau: Rate

    def after_update(self, target: StackedNetwork, online: StackedNetwork) -> None:
        target.move_towards(online, self.tau)


class Detached:
    """No second network: the online one gives the target, which counts as a constant."""

    def make_target(self, online: StackedNetwork) -> Target:
        return online.infer


class Residual:
    """No second network, and the gradient flows through both sides of the TD error (Baird 1995)."""

    def make_target(self, online: StackedNetwork) -> Target:
        return online


class Targets:
    """Applies one rule to all of an agent's networks."""

    def __init__(self, rule: TargetRule) -> None:
        if not any(hasattr(rule, hook) for hook in HOOKS):
            raise UsageError(f"target_update: {type(rule).__name__} has none of {', '.join(HOOKS)}")
        self.rule = rule
        self.pairs: list[tuple[Target, StackedNetwork]] = []

    def track(self, online: StackedNetwork) -> Target:
        """The function that stands for `online` in TD targets."""
        target = getattr(self.rule, "make_target", StackedNetwork.frozen_copy)(online)
        self.pairs.append((target, online))
        return target

    def after_update(self) -> None:
        self._call("after_update")

    def after_step(self) -> None:
        self._call("after_step")

    def _call(self, hook: str) -> None:
        if method := getattr(self.rule, hook, None):
            for target, online in self.pairs:
                method(target, online)
