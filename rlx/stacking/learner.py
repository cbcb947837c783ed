"""Gradient steps on a stacked network."""

import copy
import inspect
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, optim

from rlx.clock import Clock
from rlx.stacking.network import StackedNetwork

OptimizerFactory = partial[optim.Optimizer]

ELEMENTWISE = (
    optim.Adadelta,
    optim.Adagrad,
    optim.Adam,
    optim.Adamax,
    optim.AdamW,
    optim.NAdam,
    optim.RAdam,
    optim.RMSprop,
    optim.SGD,
)


class Shared(NamedTuple):
    weights: Tensor
    statistics: dict[str, Tensor]


class Learner:
    """Steps one `torch.optim` optimiser over a network's flat [S, P] buffer."""

    def __init__(
        self,
        network: StackedNetwork,
        optimizer: OptimizerFactory,
        clock: Clock,
        max_grad_norm: float | None = None,
        anneal_lr: bool = False,
    ) -> None:
        self.network = network
        self.clock = clock
        self.max_grad_norm = max_grad_norm
        self.anneal_lr = anneal_lr
        self.gradient = network.weights.grad = torch.zeros_like(network.weights)
        self._ones = torch.ones_like(network.weights[:, 0])
        self._slots = network.like_leaves(self.gradient)
        can_fuse = "fused" in inspect.signature(optimizer).parameters
        options = {"fused": True} if can_fuse and "fused" not in optimizer.keywords else {}
        self.optimizer = optimizer([network.weights], **options)
        self._annealed_lr = clock.schedule(self.optimizer.defaults["lr"], 0)
        self._shared: Tensor | None = None

    @property
    def couples_seeds(self) -> bool:
        """Whether the optimiser mixes rows, or each row would need its own learning rate."""
        own_rates = self.anneal_lr and self.clock.counts_episodes
        return own_rates or type(self.optimizer) not in ELEMENTWISE

    def step(self, loss: Tensor) -> None:
        """Descend on one loss a seed, [S]."""
        if loss.shape != self.gradient.shape[:1]:
            raise ValueError(f"expected one loss a seed, not shape {tuple(loss.shape)}")
        gradients = torch.autograd.grad(
            loss, self.network.leaves, self._ones, materialize_grads=True
        )
        torch._foreach_copy_(self._slots, gradients)
        if self.max_grad_norm is not None:
            norm = torch.linalg.vector_norm(self.gradient, dim=1, keepdim=True)
            self.gradient.div_(norm.div_(self.max_grad_norm).clamp_(min=1))
        if self.anneal_lr:
            self.optimizer.param_groups[0]["lr"] = np.asarray(self._annealed_lr()).item()
        _step(self.optimizer)
        self.pull()

    def pull(self) -> None:
        """Take a copy of the shared weights, if there are any."""
        if self._shared is not None:
            self.network.weights.copy_(self._shared)

    def share(self) -> Shared:
        """Put the weights and the optimiser's statistics where other processes can join them."""
        if not self.optimizer.state:
            self.optimizer.step()  # on a gradient of zero, only to make the statistics exist
        statistics = self.optimizer.state[self.network.weights]
        shared = Shared(
            self.network.weights.clone().share_memory_(),
            {name: value.share_memory_() for name, value in statistics.items()},
        )
        self.join(shared)
        return shared

    def join(self, shared: Shared) -> None:
        """From now on, apply each gradient to the shared weights, and then take a copy of them."""
        self._shared, shared.weights.grad = shared.weights, self.gradient
        self.optimizer.param_groups[0]["params"] = [shared.weights]
        self.optimizer.state.clear()
        self.optimizer.state[shared.weights] = shared.statistics
        self.pull()

    def state_dict(self) -> dict[str, Any]:
        state = self.optimizer.state_dict()["state"]
        return state if self._shared is None else copy.deepcopy(state)  # others go on changing it

    def load_state_dict(self, state: dict[str, Any]) -> None:
        # The settings stay those of the config, which a resumed run may have changed.
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})


def _step(optimizer: optim.Optimizer) -> None:
    """`optimizer.step()`. For small networks, fused Adam spends most of that on its way to the
    kernel, so once it has set up its statistics, the kernel is called directly."""
    group = optimizer.param_groups[0]
    if not (type(optimizer) is optim.Adam and optimizer.state and group["fused"]) or (
        group["amsgrad"] or group["weight_decay"] or group["maximize"]
    ):
        optimizer.step()
        return
    (weights,) = group["params"]
    state, (beta1, beta2) = optimizer.state[weights], group["betas"]
    torch._fused_adam_(
        [weights],
        [weights.grad],
        [state["exp_avg"]],
        [state["exp_avg_sq"]],
        [],
        [state["step"].add_(1)],
        lr=group["lr"],
        beta1=beta1,
        beta2=beta2,
        eps=group["eps"],
        weight_decay=0.0,
        amsgrad=False,
        maximize=False,
    )
