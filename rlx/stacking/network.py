"""One plain `nn.Module` a seed, run together."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlx.errors import UsageError, describe
from rlx.seeding import Seeds, global_generators
from rlx.stacking import layers

# Rows and parameters start on boundaries, so that vectorised kernels treat every seed alike.
ROW_ALIGNMENT = 64
PARAMETER_ALIGNMENT = 16


class StackedNetwork:
    """Maps [S, B, ...] to [S, B, outputs], each seed through its own weights.

    All that is learnt is a view into `weights`, [S, P], in which a seed is a row. A chain of known
    layers runs as batched operations; any other module runs whole, seed by seed.
    """

    def __init__(self, modules: Sequence[nn.Module], noise_seeds: np.ndarray, batched: bool):
        self.modules = modules
        self.noise_seeds = noise_seeds  # [S], for modules that draw random numbers
        self.batched = batched
        self.trainable = True
        first = _learnt(modules[0])
        transposed = layers.stored_transposed(modules[0]) if batched else set()
        self._layout = [(parameter.shape, parameter in transposed) for parameter in first]
        size = sum(_round_up(parameter.numel(), PARAMETER_ALIGNMENT) for parameter in first)
        device = first[0].device
        self.weights = torch.zeros(len(modules), _round_up(size, ROW_ALIGNMENT), device=device)

        views = self._views(self.weights)
        for row, module in enumerate(modules):
            for parameter, view in zip(_learnt(module), views, strict=True):
                parameter.data = view[row].copy_(parameter.detach())
        self.leaves: list[Tensor] = [p for module in modules for p in _learnt(module)]
        if batched:
            self.leaves = [v.detach().requires_grad_() for v in self.like_leaves(self.weights)]
            operands = dict(zip(first, self.leaves, strict=True))
            constants = {parameter: leaf.detach() for parameter, leaf in operands.items()}
            chain = layers.layers_of(modules[0])
            self._learning = [layers.batched(layer, operands) for layer in chain]
            self._frozen = [layers.batched(layer, constants) for layer in chain]

    def __call__(self, x: Tensor) -> Tensor:
        """The forward pass to learn from, in training mode."""
        if not self.trainable:
            return self.infer(x)
        if self.batched:
            return _chain(self._learning, x)
        self.noise_seeds = self.noise_seeds + 1
        return self._seed_by_seed(x, training=True)

    def infer(self, x: Tensor) -> Tensor:
        """The forward pass in eval mode. It changes nothing, and no gradient reaches a weight."""
        if self.batched:
            return _chain(self._frozen, x)
        with torch.set_grad_enabled(x.requires_grad):
            return self._seed_by_seed(x, training=False)

    def frozen_copy(self) -> "StackedNetwork":
        """A network with its own copy of the weights, which only infers."""
        twin = StackedNetwork(copy.deepcopy(self.modules), self.noise_seeds, self.batched)
        twin.trainable = False
        return twin

    def move_towards(self, other: "StackedNetwork", rate: float) -> None:
        """Move the weights by `rate` of the way to another network's, and copy its buffers."""
        if rate == 1:
            self.weights.copy_(other.weights)
        else:
            self.weights.lerp_(other.weights, rate)
        if not self.batched:
            for module, source in zip(self.modules, other.modules, strict=True):
                for buffer, value in zip(_buffers(module), _buffers(source), strict=True):
                    buffer.copy_(value)

    def export(self, row: int) -> dict[str, np.ndarray]:
        """One seed's weights, under the names that its module's `state_dict` uses."""
        state = self.modules[row].state_dict()
        return {name: value.numpy(force=True).copy() for name, value in state.items()}

    def load(self, row: int, weights: Mapping[str, np.ndarray]) -> None:
        self.modules[row].load_state_dict({k: torch.tensor(v) for k, v in weights.items()})

    def state_dict(self) -> dict[str, Any]:
        buffers = zip(*(_buffers(module) for module in self.modules), strict=True)
        return {
            "weights": self.weights,
            "buffers": [torch.stack(same) for same in buffers],
            "noise_seeds": self.noise_seeds,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.weights.copy_(state["weights"])
        self.noise_seeds = state["noise_seeds"]
        for row, module in enumerate(self.modules):
            for buffer, values in zip(_buffers(module), state["buffers"], strict=True):
                buffer.copy_(values[row])

    def like_leaves(self, buffer: Tensor) -> list[Tensor]:
        """Views into an [S, P] buffer that line up with `leaves`, autograd's inputs."""
        views = self._views(buffer)
        if self.batched:
            return [layers.operand(view) for view in views]
        return [view[row] for row in range(len(buffer)) for view in views]

    def _views(self, buffer: Tensor) -> list[Tensor]:
        views, start = [], 0
        for shape, transposed in self._layout:
            flat = buffer[:, start : start + shape.numel()]
            if transposed:
                views.append(flat.view(len(buffer), *reversed(shape)).mT)
            else:
                views.append(flat.view(len(buffer), *shape))
            start += _round_up(shape.numel(), PARAMETER_ALIGNMENT)
        return views

    def _seed_by_seed(self, x: Tensor, training: bool) -> Tensor:
        cuda = x.device.type == "cuda"
        generator = (
            torch.cuda.default_generators[x.get_device()] if cuda else torch.default_generator
        )
        before = generator.get_state()
        outputs = []
        for module, inputs, seed in zip(self.modules, x, self.noise_seeds.tolist(), strict=True):
            if module.training != training:
                module.train(training)
            generator.manual_seed(seed)
            outputs.append(module(inputs.clone()))  # a copy, as a module may work in place
        generator.set_state(before)
        return torch.stack(outputs)


@dataclass(frozen=True)
class NetworkFactory:
    """Builds stacked networks of any size from a module class written for one seed."""

    module: Callable[..., nn.Module]
    seeds: Seeds
    device: torch.device

    def __call__(self, name: str, input_shape: tuple[int, ...], output_size: int) -> StackedNetwork:
        """`name` picks the random stream, so that an agent's networks start out different."""
        init_seeds, noise_seeds = self.seeds.integers(f"init/{name}", 2).T
        modules = []
        for seed in init_seeds.tolist():
            with global_generators(seed):
                module = self.module(input_shape=input_shape, output_size=output_size)
                _check(module, input_shape, output_size)
            modules.append(module.to(self.device))
        return StackedNetwork(modules, noise_seeds, _can_batch(modules, input_shape))


def _check(module: nn.Module, input_shape: tuple[int, ...], output_size: int) -> None:
    """Try the module once, which also gives lazy layers their parameters."""
    name = f"the network {type(module).__name__}"
    try:
        shape = tuple(module.eval()(torch.zeros(2, *input_shape)).shape)
    except Exception as error:
        raise UsageError(f"{name} fails on inputs {input_shape}: {describe(error)}") from error
    if shape != (2, output_size):
        raise UsageError(f"{name} must map 2 inputs to shape {(2, output_size)}, not {shape}")
    if not _learnt(module):
        raise UsageError(f"{name} has no parameters to learn")


def _can_batch(modules: Sequence[nn.Module], input_shape: tuple[int, ...]) -> bool:
    first = modules[0]
    flat = len(input_shape) == 1 or isinstance(layers.layers_of(first)[0], nn.Flatten)
    return flat and layers.is_batchable(first) and all(p.requires_grad for p in first.parameters())


def _learnt(module: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def _buffers(module: nn.Module) -> list[Tensor]:
    """All of a module's tensors that the optimiser must leave alone."""
    return [*module.buffers(), *(p for p in module.parameters() if not p.requires_grad)]


def _chain(chain: Sequence[layers.Layer], x: Tensor) -> Tensor:
    for layer in chain:
        x = layer(x)
    return x


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
