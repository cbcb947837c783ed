"""Target rules: which network values the next state, and how it follows the online one."""

from collections.abc import Callable

from torch import Tensor

from rlx.clock import Clock
from rlx.quantities import Count, Rate
from rlx.stacking import StackedNetwork

Target = Callable[[Tensor], Tensor]


class TargetUpdate:
    """Keeps a frozen copy of each network. A rule says when and how far the copies move."""

    def __init__(self) -> None:
        self.pairs: list[tuple[StackedNetwork, StackedNetwork]] = []

    def track(self, online: StackedNetwork) -> Target:
        """The function that stands for `online` in TD targets."""
        target = online.frozen_copy()
        self.pairs.append((target, online))
        return target

    def move(self, rate: float) -> None:
        for target, online in self.pairs:
            target.move_towards(online, rate)

    def after_update(self) -> None:
        """Called after each gradient update."""

    def after_step(self) -> None:
        """Called after each env step, and any updates that it brought."""


class Hard(TargetUpdate):
    """Copies the weights every so many env steps (Mnih et al. 2015)."""

    def __init__(self, clock: Clock, every: Count) -> None:
        super().__init__()
        self.clock = clock
        self.every = every

    def after_step(self) -> None:
        if self.clock.due(self.every):
            self.move(1.0)


class Soft(TargetUpdate):
    """θ' ← θ' + τ (θ - θ') after each update (Lillicrap et al. 2016)."""

    def __init__(self, tau: Rate) -> None:
        super().__init__()
        self.tau = tau

    def after_update(self) -> None:
        self.move(self.tau)
