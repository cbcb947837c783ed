"""The maths of learning, as pure functions. A loss has one value a seed, [S]."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

Penalty = Literal["mse", "huber"]


def take(values: Tensor, action: Tensor) -> Tensor:
    """The entry of `values` [S, B, A] for each `action` [S, B]."""
    _same_shape(values.shape[:-1], action.shape)
    return values.gather(-1, action.unsqueeze(-1)).squeeze(-1)


def masked(values: Tensor, mask: Tensor | None) -> Tensor:
    """Action values or logits, with minus infinity for the actions that are not allowed."""
    return values if mask is None else values.masked_fill(~mask, -torch.inf)


def dueling_q(outputs: Tensor) -> Tensor:
    """Q = V + A - mean A (Wang et al. 2016), from [S, B, 1 + A] outputs of which the first is V.

    The two streams share every hidden layer, so that any network can serve.
    """
    value, advantage = outputs[..., :1], outputs[..., 1:]
    return value + advantage - advantage.mean(-1, keepdim=True)


def td_target(reward: Tensor, discount: Tensor, next_value: Tensor) -> Tensor:
    """r + γ V(s')."""
    _same_shape(reward.shape, discount.shape, next_value.shape)
    return reward + discount * next_value


def q_target(reward: Tensor, discount: Tensor, next_q: Tensor, selector_q: Tensor) -> Tensor:
    """r + γ next_q(argmax selector_q): one array selects the action, the other values it.

    With the same array twice this is Q-learning's target (Watkins 1989). With two, it is Double
    Q-learning's (van Hasselt 2010).
    """
    return td_target(reward, discount, take(next_q, selector_q.argmax(-1)))


def td_loss(value: Tensor, target: Tensor, weight: Tensor, penalty: Penalty = "mse") -> Tensor:
    """The weighted mean over the batch of the penalty on value - target, all [S, B]."""
    _same_shape(value.shape, target.shape, weight.shape)
    errors = (F.huber_loss if penalty == "huber" else F.mse_loss)(value, target, reduction="none")
    return (weight * errors).mean(-1)


def policy_gradient_loss(log_prob: Tensor, advantage: Tensor) -> Tensor:
    """Its gradient is minus the mean of advantage × ∇ log π (Williams 1992). Both are [S, B]."""
    _same_shape(log_prob.shape, advantage.shape)
    return -(log_prob * advantage).mean(-1)


def _same_shape(first: torch.Size, *others: torch.Size) -> None:
    for shape in others:
        if shape != first:
            raise ValueError(f"shapes {tuple(first)} and {tuple(shape)} must not be broadcast")
