"""Checks machine code against the graph that it was made from. Compilers have faults too."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, fx

from rlx.tracing.errors import Untraceable
from rlx.tracing.recording import Trace
from rlx.tracing.replacing import Fast


class Margins(NamedTuple):
    tolerance: float  # the share of an effect's size by which it may always differ
    rounding: float  # the share of each number that rounding may be taken to change


FLOAT32 = Margins(tolerance=0.01, rounding=1e-5)
BFLOAT16 = Margins(tolerance=0.1, rounding=2**-8)
OUTPUT_NOISE = 1e-4  # an output may be a sum that cancels. A change of state may be truly tiny
HUGE = 1e20  # such as a masked action's logit, beside which any error would be small
PERTURBATIONS = 8


@torch.no_grad()
def verify(run: Fast, trace: Trace) -> None:
    """Make one call of each, on copies, and compare their effects: what they return, and what
    they add to each tensor. The tensors themselves would hide a wrong step, which is far smaller.
    """
    module = fx.GraphModule({}, trace.graph)
    reduced = any(node.meta.get("dtype") is torch.bfloat16 for node in trace.graph.nodes)
    margins = BFLOAT16 if reduced else FLOAT32

    def graph(tensors: list[Tensor]) -> list[Tensor]:
        return module(*tensors)

    given = [*trace.inputs, *trace.state]
    expected = _effects(graph, given)
    if not all(effect.isfinite().all() for effect in expected):
        # A run has diverged, and NaN proves nothing. The code must hold for any other values too.
        given = [x.nan_to_num().clamp(-1, 1) if x.is_floating_point() else x for x in given]
        expected = _effects(graph, given)

    sizes = torch.stack([effect[effect.abs() < HUGE].abs().sum() for effect in expected])
    allowed = margins.tolerance * sizes
    allowed[: len(expected) - len(given)] += OUTPUT_NOISE
    errors = _distances(_effects(run, given), expected)
    agreed = errors <= allowed  # which NaN is not
    # Rounding alone can tip an argmax, or the sign of a gradient near zero, which Adam turns into
    # a full step. How far that moves each effect is measured on the graph itself.
    for nearby in _perturbed(given, margins.rounding):
        if agreed.all():
            break
        moved = _distances(_effects(graph, nearby), expected).nan_to_num(nan=0, posinf=0)
        agreed |= errors <= allowed + 2 * moved
    if not agreed.all():
        raise Untraceable(
            "torch's compiler made code that gives wrong results for this config; use compile=false"
        )


def _effects(run: Fast, given: list[Tensor]) -> list[Tensor]:
    tensors = [tensor.clone() for tensor in given]
    outputs = [output.double() for output in run(list(tensors))]
    return outputs + [new.double() - old.double() for new, old in zip(tensors, given, strict=True)]


def _distances(effects: list[Tensor], expected: list[Tensor]) -> Tensor:
    """One for each effect, over its finite expected values. It is the L1 distance, in which a few
    flipped signs count for little."""
    pairs = zip(effects, expected, strict=True)
    return torch.stack([(got - right)[right.isfinite()].abs().sum() for got, right in pairs])


def _perturbed(given: list[Tensor], rounding: float) -> Iterator[list[Tensor]]:
    """Copies with each number moved towards zero, so that it stays within its range."""
    generator = torch.Generator().manual_seed(0)
    for _ in range(PERTURBATIONS):
        yield [
            x - x * rounding * torch.rand(x.shape, dtype=x.dtype, generator=generator)
            if x.is_floating_point()
            else x
            for x in given
        ]
