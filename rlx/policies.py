"""Stochastic policies: a network, and the distribution over actions that its outputs define."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rlx.losses import take
from rlx.sampling import from_softmax
from rlx.seeding import Draws, Seeds
from rlx.spaces import DiscreteActions, Spaces
from rlx.stacking import NetworkFactory

LOG_STD_RANGE = (-5.0, 2.0)
NEVER = -1e30  # the logit of a masked action; unlike -inf, it keeps 0 × log 0 finite


class CategoricalPolicy:
    """A softmax over one logit an action. Two actions need only one output, as a sigmoid."""

    def __init__(self, network: NetworkFactory, spaces: Spaces, seeds: Seeds, actions: int) -> None:
        self.spaces = spaces
        self.binary = actions == 2
        outputs = 1 if self.binary else actions
        self.network = network("policy", spaces.observations.input_shape, outputs)
        self.draws = Draws(seeds, "exploration")

    def head(self, outputs: Tensor) -> Tensor:
        """The logits. softmax(z, 0) = sigmoid(z)."""
        return F.pad(outputs, (0, 1)) if self.binary else outputs

    def sample(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return from_softmax(self._infer(obs, mask), self.draws)

    def mode(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self._infer(obs, mask).argmax(-1)

    def assess(
        self, obs: np.ndarray, mask: np.ndarray | None, action: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """log π(action | obs) and the entropy of π(· | obs), both [S, B], to learn from."""
        log_p = self._logits(self.network(self.spaces.features(obs)), mask).log_softmax(-1)
        return take(log_p, self.spaces.tensor(action)), -(log_p.exp() * log_p).sum(-1)

    def _infer(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.spaces.array(self._logits(self.network.infer(self.spaces.features(obs)), mask))

    def _logits(self, outputs: Tensor, mask: np.ndarray | None) -> Tensor:
        logits = self.head(outputs)
        return logits if mask is None else logits.masked_fill(self.spaces.tensor(~mask), NEVER)


class GaussianPolicy:
    """A mean and a log standard deviation for each dimension.

    Samples are clipped to the bounds on their way to the env. The mean is kept within them by a
    tanh: far outside, every sample would do the same, and no gradient would lead back.
    """

    def __init__(self, network: NetworkFactory, spaces: Spaces, seeds: Seeds, size: int) -> None:
        self.spaces = spaces
        self.network = network("policy", spaces.observations.input_shape, 2 * size)
        self.draws = Draws(seeds, "exploration", "standard_normal")

    def head(self, outputs: Tensor) -> Tensor:
        return self._split(outputs)[0]

    def sample(self, obs: np.ndarray, mask: object) -> np.ndarray:
        mean, log_std = (self.spaces.array(part) for part in self._infer(obs))
        return (mean + np.exp(log_std) * self.draws(*mean.shape[1:])).astype(np.float32)

    def mode(self, obs: np.ndarray, mask: object) -> np.ndarray:
        return self.spaces.array(self._infer(obs)[0])

    def assess(self, obs: np.ndarray, mask: object, action: np.ndarray) -> tuple[Tensor, Tensor]:
        """log π(action | obs) and the entropy of π(· | obs), both [S, B], to learn from."""
        mean, log_std = self._split(self.network(self.spaces.features(obs)))
        z = (self.spaces.tensor(action) - mean) * torch.exp(-log_std)
        log_scale = log_std + math.log(2 * math.pi) / 2
        return -(z.square() / 2 + log_scale).sum(-1), (log_scale + 0.5).sum(-1)

    def _infer(self, obs: np.ndarray) -> tuple[Tensor, Tensor]:
        return self._split(self.network.infer(self.spaces.features(obs)))

    def _split(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = outputs.chunk(2, dim=-1)
        return mean.tanh(), log_std.clamp(*LOG_STD_RANGE)


def stochastic_policy(
    network: NetworkFactory, spaces: Spaces, seeds: Seeds
) -> CategoricalPolicy | GaussianPolicy:
    if isinstance(spaces.actions, DiscreteActions):
        return CategoricalPolicy(network, spaces, seeds, spaces.actions.n)
    return GaussianPolicy(network, spaces, seeds, spaces.actions.size)
