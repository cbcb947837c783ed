"""Sampling in proportion to priorities, in time that grows with the log of their number."""

from itertools import count

import numpy as np

FAN_OUT = 16  # a NumPy call costs about the same on 16 children as on 2
# As products, these are faster than `sum` and `cumsum`.
SUM, RUNNING_SUM = np.ones(FAN_OUT), np.triu(np.ones((FAN_OUT, FAN_OUT)))


def depth_for(size: int) -> int:
    return next(depth for depth in count(1) if FAN_OUT**depth >= size)


class SumTree:
    """A tree for each run, in which a node is the sum of its children.

    A level is numbered through all the runs, and node n has the children 16n to 16n + 15. Sums
    are always taken afresh from the children, so no rounding error builds up.
    """

    def __init__(self, runs: int, size: int) -> None:
        spans = [FAN_OUT**height for height in reversed(range(depth_for(size)))]
        roots = -(-size // spans[0])
        self.levels = [np.zeros(runs * roots * span) for span in spans]  # from the leaves up
        self.families = [level.reshape(-1, FAN_OUT) for level in self.levels[:-1]]
        self.leaves = self.levels[0].reshape(runs, -1)
        self.roots = self.levels[-1].reshape(runs, 1, -1)
        self.first_root = np.arange(runs)[:, None] * roots
        self.first_leaf = self.first_root * spans[0]
        self.changed: list[np.ndarray] = []

    def set(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        """`slots` is [S, B], or [B] for all runs."""
        self.levels[0][nodes := slots + self.first_leaf] = priorities
        self.changed.append(nodes)

    def sample(self, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Slots [S, B] and their priorities, from uniform numbers [S, depth or more, B]."""
        self._add_up()
        top, chance = len(self.families), chance[..., None]
        nodes = self.first_root + _choose(self.roots.cumsum(-1), chance[:, top])
        for level in reversed(range(top)):
            sums = self.families[level].take(nodes, 0) @ RUNNING_SUM
            nodes *= FAN_OUT
            nodes += _choose(sums, chance[:, level])
        return nodes - self.first_leaf, self.levels[0].take(nodes)

    def add_up_all(self) -> None:
        """After `leaves` has been written directly."""
        for families, parents in zip(self.families, self.levels[1:], strict=True):
            np.matmul(families, SUM, out=parents)

    def _add_up(self) -> None:
        if not self.changed:
            return
        nodes, self.changed = np.concatenate(self.changed, axis=1), []
        for families, parents in zip(self.families, self.levels[1:], strict=True):
            nodes //= FAN_OUT
            parents[nodes] = families.take(nodes, 0) @ SUM


def _choose(running_sums: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return (running_sums > chance * running_sums[..., -1:]).argmax(-1)
