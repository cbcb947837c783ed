"""The data that flows from envs to agents, and from replay to losses.

Shapes throughout rlx: S seeds, N envs a run, B samples a batch, T steps, A actions.
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor


class Transition(NamedTuple):
    """One step of every env in a stack. All fields are [S, N, ...] and are never changed later."""

    obs: np.ndarray
    mask: np.ndarray | None  # the actions allowed in obs; None if the env allows all
    action: np.ndarray
    reward: np.ndarray
    next_obs: np.ndarray  # where the step led, also when the episode ended there
    next_mask: np.ndarray | None
    terminated: np.ndarray
    truncated: np.ndarray


class Batch(NamedTuple):
    """Transitions to learn from. All fields are [S, B, ...]; observations are network inputs."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor  # what the value of next_obs counts for: γ, or 0 after termination
    next_obs: Tensor
    next_mask: Tensor | None
    weight: Tensor  # of each sample in the loss
