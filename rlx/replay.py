"""Replay buffers: what an off-policy agent learns from."""

from typing import Any, Protocol

import numpy as np
import torch

from rlx.clock import Clock
from rlx.quantities import Count, Fraction, Rate
from rlx.seeding import Draws, Seeds
from rlx.spaces import Spaces
from rlx.transitions import Batch, Transition, join

MAX_WAITING = 32


class Replay(Protocol):
    def add(self, transition: Transition, gamma: float) -> None: ...

    def sample(self, batch_size: int) -> Batch: ...


class Ring:
    """The newest `capacity` transitions of each run, as one [S, capacity, ...] array a field."""

    def __init__(self, spaces: Spaces, runs: int, capacity: int) -> None:
        self.spaces = spaces
        self.capacity = capacity
        self.added = 0
        self.waiting: list[Transition] = []
        self.gamma = 1.0
        obs, actions = spaces.observations, spaces.actions
        layout: dict[str, tuple[tuple[int, ...], Any]] = {
            "obs": (obs.shape, obs.dtype),
            "action": (actions.shape, actions.dtype),
            "reward": ((), np.float32),
            "discount": ((), np.float32),
            "next_obs": (obs.shape, obs.dtype),
        }
        if spaces.masked:
            layout["next_mask"] = ((spaces.discrete_actions(),), bool)
        self.columns = {
            name: np.zeros((runs, capacity, *shape), dtype)
            for name, (shape, dtype) in layout.items()
        }

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, transition: Transition, gamma: float) -> None:
        """Writing several steps costs hardly more than one, so they wait until they are needed."""
        self.waiting.append(transition)
        self.gamma = gamma
        self.added += transition.reward.shape[1]
        if len(self.waiting) == MAX_WAITING:
            self._write()

    def _write(self) -> None:
        if not self.waiting:
            return
        steps, self.waiting = join(self.waiting), []
        count = min(steps.reward.shape[1], self.capacity)
        start = (self.added - count) % self.capacity
        slots: slice | np.ndarray = slice(start, start + count)
        if start + count > self.capacity:
            slots = np.arange(start, start + count) % self.capacity
        for name, column in self.columns.items():
            values = steps.discount(self.gamma) if name == "discount" else getattr(steps, name)
            column[:, slots] = values[:, -count:]

    def take(self, slots: np.ndarray) -> dict[str, np.ndarray]:
        """The fields of the transitions in `slots`, [S, B]."""
        self._write()
        flat = slots + np.arange(0, len(slots) * self.capacity, self.capacity)[:, None]
        return {
            name: column.reshape(-1, *column.shape[2:]).take(flat, axis=0)
            for name, column in self.columns.items()
        }

    def state_dict(self) -> dict[str, Any]:
        self._write()
        filled = {name: column[:, : len(self)] for name, column in self.columns.items()}
        return {"added": self.added, **filled}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.added = state["added"]
        for name, column in self.columns.items():
            column[:, : len(self)] = state[name]


def as_batch(fields: dict[str, np.ndarray], spaces: Spaces) -> Batch:
    """Stored fields as tensors, with unit weights."""
    reward = spaces.tensor(fields["reward"])
    return Batch(
        obs=spaces.features(fields["obs"]),
        action=spaces.tensor(fields["action"]),
        reward=reward,
        discount=spaces.tensor(fields["discount"]),
        next_obs=spaces.features(fields["next_obs"]),
        next_mask=spaces.tensor(fields["next_mask"]) if spaces.masked else None,
        weight=torch.ones_like(reward),
    )


class Uniform:
    """Samples evenly, with replacement, from the newest `capacity` transitions (Lin 1992).

    With `preload`, a share of each batch comes from `preloaded` instead, which
    `rlx.preloading` fills with another agent's experience and nothing ever overwrites.
    """

    def __init__(
        self,
        spaces: Spaces,
        seeds: Seeds,
        clock: Clock,
        capacity: Count,
        preload: str | None = None,
        preload_steps: Count = 1,
        preload_epsilon: Fraction = 0.0,
        preload_share: Rate = 1.0,
    ) -> None:
        if not clock.counts_episodes:
            capacity = min(capacity, clock.budget + clock.num_envs)  # more would stay empty
        self.spaces = spaces
        self.ring = Ring(spaces, len(seeds), capacity)
        self.preloaded = None if preload is None else Ring(spaces, len(seeds), preload_steps)
        self.preload_share = preload_share
        self.draws = Draws(seeds, "replay")

    def add(self, transition: Transition, gamma: float) -> None:
        self.ring.add(transition, gamma)

    def sample(self, batch_size: int) -> Batch:
        if self.preloaded is None:
            return as_batch(self._draw(self.ring, batch_size), self.spaces)
        count = round(self.preload_share * batch_size)
        theirs, own = self._draw(self.preloaded, count), self._draw(self.ring, batch_size - count)
        return as_batch({k: np.concatenate([theirs[k], own[k]], 1) for k in own}, self.spaces)

    def _draw(self, ring: Ring, count: int) -> dict[str, np.ndarray]:
        return ring.take((self.draws(count) * len(ring)).astype(np.int64))


class Newest:
    """No replay: every batch is the newest `window` transitions, once each."""

    def __init__(self, spaces: Spaces, seeds: Seeds, window: Count) -> None:
        self.spaces = spaces
        self.ring = Ring(spaces, len(seeds), window)
        self.slots = np.tile(np.arange(window), (len(seeds), 1))

    def add(self, transition: Transition, gamma: float) -> None:
        self.ring.add(transition, gamma)

    def sample(self, batch_size: int) -> Batch:
        return as_batch(self.ring.take(self.slots[:, : len(self.ring)]), self.spaces)
