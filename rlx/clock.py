"""Time in a run: the budget, intervals and schedules."""

from dataclasses import dataclass

import numpy as np


@dataclass(eq=False)
class Clock:
    """Counts one run's env steps, which all the runs of a stack take together.

    The budget is in steps or in episodes. Runs reach a number of episodes at different times,
    so `used` then holds a value for each.
    """

    runs: int
    num_envs: int
    budget: int
    counts_episodes: bool = False
    schedule_length: int | None = None  # in the budget's unit; None for all of the budget

    def __post_init__(self) -> None:
        self.steps = 0
        self.episodes = np.zeros(self.runs, np.int64)

    def tick(self) -> None:
        self.steps += self.num_envs

    def due(self, every: int | None) -> int:
        """How many multiples of `every` the last tick passed."""
        if every is None:
            return 0
        return self.steps // every - (self.steps - self.num_envs) // every

    @property
    def used(self) -> int | np.ndarray:
        """How much of the budget is gone: a number, or [S, 1]."""
        return self.episodes[:, None] if self.counts_episodes else self.steps

    def spent(self) -> list[int]:
        """The runs that have used up the budget."""
        if self.counts_episodes:
            return np.flatnonzero(self.episodes >= self.budget).tolist()
        return list(range(self.runs)) if self.steps >= self.budget else []

    def linear(self, start: float, end: float, fraction: float = 1.0) -> float | np.ndarray:
        """A value that moves from `start` to `end` over `fraction` of the schedule, then stays."""
        if fraction == 0:
            return end
        left = 1 - self.used / (fraction * (self.schedule_length or self.budget))
        return end + (start - end) * left * (left > 0)
