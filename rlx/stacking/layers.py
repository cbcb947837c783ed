"""The layers that have a batched form: one call for all seeds, on inputs [S, B, ...]."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

Layer = Callable[[Tensor], Tensor]

ELEMENTWISE = (nn.ELU, nn.GELU, nn.Identity, nn.LeakyReLU, nn.ReLU, nn.SiLU, nn.Tanh)
NARROW = 16  # outputs, below which a matrix multiplies faster stored as [out, in]


def layers_of(module: nn.Module) -> list[nn.Module]:
    """The layers of nested Sequentials, in order. Any other module is a single layer."""
    if type(module).forward is nn.Sequential.forward:
        return [layer for child in module for layer in layers_of(child)]  # type: ignore[attr-defined]
    return [module]


def is_batchable(module: nn.Module) -> bool:
    """Whether the module is a chain of known layers, with no hook to change what they do."""
    if any(m._forward_hooks or m._forward_pre_hooks for m in module.modules()):
        return False
    return all(_has_batched_form(layer) for layer in layers_of(module))


def stored_transposed(module: nn.Module) -> set[nn.Parameter]:
    """The weight matrices that are best kept in memory as [in, out]."""
    linears = [layer for layer in layers_of(module) if isinstance(layer, nn.Linear)]
    return {layer.weight for layer in linears if layer.out_features >= NARROW}  # type: ignore[misc]


def operand(parameter: Tensor) -> Tensor:
    """A stacked parameter as the batched layers take it: [S, in, out] or [S, 1, out]."""
    return parameter.mT if parameter.dim() == 3 else parameter.unsqueeze(1)


def batched(layer: nn.Module, operands: Mapping[Any, Tensor]) -> Layer:
    """The batched form of a layer. `operands` maps its parameters to those of all seeds."""
    if isinstance(layer, nn.Linear):
        form = _dot if layer.out_features == 1 else _linear
        return partial(form, operands[layer.weight], operands[layer.bias])
    if isinstance(layer, nn.LayerNorm):
        return partial(_layer_norm, operands[layer.weight], operands[layer.bias], layer.eps)
    if isinstance(layer, nn.Flatten):
        return partial(torch.flatten, start_dim=2)
    if isinstance(layer, nn.ReLU):
        return torch.relu_ if layer.inplace else torch.relu
    return layer.forward


def _has_batched_form(layer: nn.Module) -> bool:
    if type(layer) is nn.Linear:
        return layer.bias is not None
    if type(layer) is nn.LayerNorm:
        return layer.bias is not None and len(layer.normalized_shape) == 1
    if type(layer) is nn.Flatten:
        return (layer.start_dim, layer.end_dim) == (1, -1)
    return type(layer) in ELEMENTWISE


def _linear(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    return torch.baddbmm(bias, x, weight)


def _dot(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    # A matrix product of width 1 rounds differently in stacks of different sizes; this does not.
    return (x * weight.mT).sum(-1, keepdim=True) + bias


def _layer_norm(weight: Tensor, bias: Tensor, eps: float, x: Tensor) -> Tensor:
    # With a group for each sample this is layer_norm, in half the time.
    return torch.addcmul(bias, torch.group_norm(x, x.shape[1], eps=eps), weight)
