"""Averages metrics between the points of a training curve."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlx.agents.interface import Metrics

MAX_WAITING = 100


class Window:
    """Each run's mean of each metric, since that run last logged."""

    def __init__(self, runs: int) -> None:
        self.runs = runs
        self.sums: dict[str, np.ndarray] = {}
        self.counts: dict[str, np.ndarray] = {}
        self.waiting: list[Metrics] = []

    def add_one(self, name: str, value: float, row: int) -> None:
        sums, counts = self._totals(name)
        sums[row] += value
        counts[row] += 1

    def add_all(self, metrics: Metrics) -> None:
        """They are summed many at a time, which is cheaper, and spares a GPU a wait at each."""
        self.waiting.append(
            {k: v.detach() if isinstance(v, Tensor) else np.array(v) for k, v in metrics.items()}
        )
        if len(self.waiting) == MAX_WAITING:
            self._sum()

    def take(self, row: int) -> dict[str, float]:
        self._sum()
        means = {}
        for name, sums in sorted(self.sums.items()):
            if count := self.counts[name].item(row):
                means[name] = sums.item(row) / count
            sums[row] = self.counts[name][row] = 0
        return means

    def _totals(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        if name not in self.sums:
            self.sums[name], self.counts[name] = np.zeros((2, self.runs))
        return self.sums[name], self.counts[name]

    def _sum(self) -> None:
        for name in {name for metrics in self.waiting for name in metrics}:
            found = [torch.as_tensor(m[name]) for m in self.waiting if name in m]
            values = torch.stack(found).numpy(force=True).reshape(len(found), -1)
            sums, counts = self._totals(name)
            counts += len(found)
            for value in values:  # one by one, so that no sum depends on when this is called
                sums += value
        self.waiting = []

    def state_dict(self) -> dict[str, Any]:
        self._sum()
        return {"sums": dict(self.sums), "counts": dict(self.counts)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.sums, self.counts = state["sums"], state["counts"]
