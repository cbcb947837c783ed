"""Builds stacked networks from a module class that is written for one seed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import torch
from torch import nn

from rlx.errors import UsageError, describe
from rlx.quantities import Precision
from rlx.seeding import Seeds, global_generators
from rlx.stacking import attributes
from rlx.stacking.network import StackedNetwork
from rlx.stacking.noisy import noisy_layers, with_noise


@dataclass(frozen=True)
class NetworkFactory:
    module: Callable[..., nn.Module]
    seeds: Seeds
    device: torch.device
    precision: Precision = "float32"

    def __call__(
        self,
        name: str,
        input_shape: tuple[int, ...],
        output_size: int,
        members: int = 1,
        sigma: float | None = None,
    ) -> StackedNetwork:
        """`name` picks the random stream, so that an agent's networks start out different.

        Each seed gets an ensemble of `members`. With `sigma`, the linear layers are noisy.
        """
        init_seeds, noise_seeds = self.seeds.integers(f"init/{name}", 2 * members).reshape(-1, 2).T
        modules = []
        for seed in init_seeds.tolist():
            with global_generators(seed):
                module = self.module(input_shape=input_shape, output_size=output_size)
                _check(module, input_shape, output_size)
            if sigma is not None and not noisy_layers(module := with_noise(module, sigma)):
                raise UsageError("exploration=noisy needs a network with an nn.Linear layer")
            modules.append(module.to(self.device))
        network = StackedNetwork(modules, input_shape, noise_seeds, members, self.precision)
        if self.precision != "float32" and not network.batched:
            raise UsageError(f"precision={self.precision} needs a network made of known layers")
        if not network.batched:
            with global_generators(0):  # on a module of its own, as the trial changes it
                spare = self.module(input_shape=input_shape, output_size=output_size)
                _check(spare, input_shape, output_size)
                _check_attributes(spare, input_shape)
        return network


def _check(module: nn.Module, input_shape: tuple[int, ...], output_size: int) -> None:
    """Try the module once, which also gives lazy layers their parameters."""
    name = f"the network {type(module).__name__}"
    try:
        shape = tuple(module.eval()(torch.zeros(2, *input_shape)).shape)
    except Exception as error:
        raise UsageError(f"{name} fails on inputs {input_shape}: {describe(error)}") from error
    if shape != (2, output_size):
        raise UsageError(f"{name} must map 2 inputs to shape {(2, output_size)}, not {shape}")
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise UsageError(f"{name} has no parameters to learn")


def _check_attributes(module: nn.Module, input_shape: tuple[int, ...]) -> None:
    """Refuse a module whose forward pass carries over something that no file can hold."""
    before, unkept = attributes.snapshot(module), set()
    for training in (True, True, False):
        with suppress(Exception):  # it may need a real batch; training reports a real fault
            module.train(training)(torch.rand(8, *input_shape))
        unkept.update(attributes.unkept(module, before, torch.rand(8, *input_shape)))
    if unkept:
        raise UsageError(
            f"the network {type(module).__name__} changes {', '.join(sorted(unkept))} in its "
            "forward pass, which checkpoints and the policy file cannot keep; use numbers, arrays, "
            "tensors or containers of those, and draw random numbers with torch's functions"
        )
