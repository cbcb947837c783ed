"""Exploration: how an agent departs from what it thinks best."""

from typing import Protocol

import numpy as np

from rlx.clock import Clock
from rlx.quantities import Fraction
from rlx.seeding import Draws, Seeds

LOWEST = np.finfo(np.float32).min  # below every real value, above a masked action's -inf


class Exploration(Protocol):
    def __call__(self, q: np.ndarray) -> np.ndarray:
        """Actions [S, N] from action values [S, N, A], which are -inf where not allowed."""

    def gauges(self) -> dict[str, float | np.ndarray]:
        """Current settings, to be logged."""


class EpsilonGreedy:
    """With probability ε any allowed action, otherwise a best one. Ties are broken at random."""

    def __init__(
        self, seeds: Seeds, clock: Clock, start: Fraction, end: Fraction, fraction: Fraction
    ) -> None:
        self.draws = Draws(seeds, "exploration")
        self.clock = clock
        self.schedule = (start, end, fraction)

    def __call__(self, q: np.ndarray) -> np.ndarray:
        explore = self.draws(q.shape[1]) < self.clock.linear(*self.schedule)
        bar = np.where(explore, LOWEST, q.max(-1))
        return any_of(q >= bar[..., None], self.draws)

    def gauges(self) -> dict[str, float | np.ndarray]:
        return {"epsilon": self.clock.linear(*self.schedule)}


def any_of(candidates: np.ndarray, draws: Draws) -> np.ndarray:
    """The index of one of the true entries in each row of [S, N, A], all equally likely."""
    return (draws(*candidates.shape[1:]) + candidates).argmax(-1)
