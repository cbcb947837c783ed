"""Networks, written as plain modules for one seed. `rlx.stacking` runs them for many."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import prod, sqrt
from typing import Literal

from torch import nn

from rlx.quantities import Count

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
}


class MLP(nn.Sequential):
    """Fully connected layers on the flattened observation."""

    def __init__(
        self,
        input_shape: tuple[int, ...],
        output_size: int,
        hidden: Sequence[Count] = (64, 64),
        layer_norm: bool = False,
        activation: Literal["relu", "tanh", "elu", "gelu", "silu"] = "relu",
        init: Literal["default", "glorot", "orthogonal"] = "default",
    ) -> None:
        sizes = [prod(input_shape), *hidden]
        layers: list[nn.Module] = [nn.Flatten()] if len(input_shape) > 1 else []
        for inputs, outputs in pairwise(sizes):
            layers.append(_linear(inputs, outputs, init, gain=sqrt(2)))
            if layer_norm:
                layers.append(nn.LayerNorm(outputs))
            layers.append(ACTIVATIONS[activation]())
        super().__init__(*layers, _linear(sizes[-1], output_size, init, gain=0.01))


def _linear(inputs: int, outputs: int, init: str, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    if init == "default":
        return layer
    if init == "glorot":
        nn.init.xavier_uniform_(layer.weight)
    else:
        nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
