"""The layers that have a batched form: one call for all seeds, on inputs [S, B, ...]."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rlx.quantities import Precision
from rlx.stacking.noisy import NoisyLinear

Layer = Callable[[Tensor], Tensor]
Linear = Callable[[Tensor, Tensor, Tensor], Tensor]  # of weight, bias and input

WITH_WEIGHTS = (nn.Conv2d, nn.Linear, NoisyLinear)
ELEMENTWISE = (nn.ELU, nn.GELU, nn.Identity, nn.LeakyReLU, nn.ReLU, nn.SiLU, nn.Tanh)
NARROW = 16  # outputs, below which a matrix multiplies faster stored as [out, in]


class ChannelsFirst(nn.Module):
    """Images as [..., C, H, W]. Their channels are the last axis, unless the first is shorter."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.grey = len(shape) == 2
        self.axis = -1 if not self.grey and shape[-1] <= shape[0] else -3

    def forward(self, x: Tensor) -> Tensor:
        return x.unsqueeze(-3) if self.grey else x.movedim(self.axis, -3).contiguous()


def layers_of(module: nn.Module) -> list[nn.Module]:
    """The layers of nested Sequentials, in order. Any other module is a single layer."""
    if type(module).forward is nn.Sequential.forward:
        return [layer for child in module for layer in layers_of(child)]  # type: ignore[attr-defined]
    return [module]


def is_batchable(module: nn.Module, input_shape: tuple[int, ...]) -> bool:
    """Whether the module is a chain of known layers, all learnt, with no hook to change them."""
    if any(map(_has_hooks, module.modules())):
        return False
    if not all(parameter.requires_grad for parameter in module.parameters()):
        return False
    chain = layers_of(module)
    if type(chain[0]) is ChannelsFirst:
        chain = chain[1 + len(list(takewhile(_works_on_images, chain[1:]))) :]
    flat = len(input_shape) == 1 or any(isinstance(layer, nn.Flatten) for layer in chain[:1])
    return flat and all(_works_on_vectors(layer) for layer in chain)


def stored_transposed(module: nn.Module) -> set[nn.Parameter]:
    """The weight matrices that are best kept in memory as [in, out]."""
    linears = [layer for layer in layers_of(module) if isinstance(layer, nn.Linear | NoisyLinear)]
    wide = [layer for layer in linears if layer.out_features >= NARROW]
    return {parameter for layer in wide for parameter in layer.parameters() if parameter.dim() == 2}


def operand(parameter: Tensor) -> Tensor:
    """A stacked parameter as the batched layers take it: a matrix [S, in, out], a row [S, 1, n]."""
    if parameter.dim() == 2:
        return parameter.unsqueeze(1)
    return parameter.mT if parameter.dim() == 3 else parameter


def batched(
    module: nn.Module, operands: Mapping[Any, Tensor], precision: Precision = "float32"
) -> list[Layer]:
    """The batched form of each layer. `operands` maps their tensors to those of all seeds.

    Whatever the `precision`, the first and last weights keep float32: bfloat16 has too few digits
    for an observation, or for the gap between two actions' values.
    """
    chain = layers_of(module)
    inner = [layer for layer in chain if isinstance(layer, WITH_WEIGHTS)][1:-1]
    reduced = inner if precision == "bfloat16" else []
    return [_batched(x, operands, _reduced_linear if x in reduced else _linear) for x in chain]


def _batched(layer: nn.Module, operands: Mapping[Any, Tensor], linear: Linear) -> Layer:
    own = [operands[parameter] for parameter in layer.parameters()]
    if isinstance(layer, nn.Linear):
        return partial(_dot if layer.out_features == 1 else linear, *own)
    if isinstance(layer, NoisyLinear):
        inputs, outputs = operands[layer].split([layer.in_features, layer.out_features], dim=1)
        return partial(_noisy_linear, linear, inputs.unsqueeze(2), outputs.unsqueeze(1), *own)
    if isinstance(layer, nn.LayerNorm):
        return partial(_layer_norm, layer.eps, *own)
    if isinstance(layer, nn.Conv2d):
        return partial(_convolution, layer, *own)
    if isinstance(layer, nn.Flatten):
        return partial(torch.flatten, start_dim=2)
    if isinstance(layer, nn.ReLU):
        return torch.relu_ if layer.inplace else torch.relu
    return layer.forward


def _has_hooks(module: nn.Module) -> bool:
    """torch keeps hooks under private names, but the handle of a new one leads to the others."""
    for register in (module.register_forward_pre_hook, module.register_forward_hook):
        with register(lambda *_: None) as handle:
            if len(handle.hooks_dict_ref() or ()) > 1:
                return True
    return False


def _works_on_images(layer: nn.Module) -> bool:
    return layer.bias is not None if type(layer) is nn.Conv2d else type(layer) in ELEMENTWISE


def _works_on_vectors(layer: nn.Module) -> bool:
    if type(layer) is nn.Linear:
        return layer.bias is not None
    if type(layer) is nn.LayerNorm:
        return layer.bias is not None and len(layer.normalized_shape) == 1
    if type(layer) is nn.Flatten:
        return (layer.start_dim, layer.end_dim) == (1, -1)
    return type(layer) in (NoisyLinear, *ELEMENTWISE)


def _linear(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    return torch.baddbmm(bias, x, weight)


def _reduced_linear(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    return torch.bmm(x.bfloat16(), weight.bfloat16()) + bias


def _dot(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    # A matrix product of width 1 rounds differently in stacks of different sizes; this does not.
    return (x * weight.mT).sum(-1, keepdim=True) + bias


def _noisy_linear(
    linear: Linear,
    inputs: Tensor,
    outputs: Tensor,
    weight: Tensor,
    bias: Tensor,
    weight_sigma: Tensor,
    bias_sigma: Tensor,
    x: Tensor,
) -> Tensor:
    if x.shape[1] < weight.shape[1] // 4:  # scaling a few samples is cheaper than a whole matrix
        spread = linear(weight_sigma, bias_sigma, x * inputs.mT)
        return torch.addcmul(linear(weight, bias, x), spread, outputs)
    weight = torch.addcmul(weight, weight_sigma, inputs * outputs)
    return linear(weight, torch.addcmul(bias, bias_sigma, outputs), x)


def _layer_norm(eps: float, weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    # With a group for each sample this is layer_norm, in half the time.
    return torch.addcmul(bias, torch.group_norm(x, x.shape[1], eps=eps), weight)


def _convolution(layer: nn.Conv2d, weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    # On a CPU one grouped convolution is no faster, and it rounds differently in each stack.
    seeds = zip(x.unbind(), weight.unbind(), bias.squeeze(1).unbind(), strict=True)
    return torch.stack([_convolve(layer, *seed) for seed in seeds])


def _convolve(layer: nn.Conv2d, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if layer.padding_mode == "zeros":
        return F.conv2d(x, weight, bias, layer.stride, layer.padding, layer.dilation, layer.groups)
    return torch.func.functional_call(layer, {"weight": weight, "bias": bias}, x)
