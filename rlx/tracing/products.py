"""Sends the large matrix products of a compiled graph to oneDNN, where that is faster.

On AMD's CPUs with AVX-512, torch's default library reaches half of oneDNN's speed. The only way to
oneDNN's batched product is to allow it bfloat16, which it then uses only on matrix units such as
Intel's AMX. So this is done only on a CPU without those, and if a product is seen to stay exact.
"""

from functools import cache

import torch
from torch import Tensor, fx

from rlx.tracing.replacing import Fast

LARGE = 4_000_000  # multiplications; a call of oneDNN takes 10 µs to begin


def prepare_for_onednn(graph: fx.Graph) -> bool:
    """Whether to run the graph `through_onednn`. No timing decides that, so that results repeat."""
    products = graph.find_nodes(op="call_function", target=torch.ops.aten.bmm.default)
    large = [node for node in products if _multiplications(node) >= LARGE]
    if not (large and _onednn_suits()):
        return False
    for node in large:
        # It needs the seeds' weights side by side, and the compiler copies faster than torch.
        with graph.inserting_before(node):
            node.update_arg(1, graph.call_function(torch.ops.aten.clone.default, node.args[1:]))
    return True


def through_onednn(run: Fast) -> Fast:
    settings = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]

    def wrapped(inputs: list[Tensor]) -> list[Tensor]:
        before, settings.fp32_precision = settings.fp32_precision, "bf16"
        try:
            return run(inputs)
        finally:
            settings.fp32_precision = before

    return wrapped


def _multiplications(product: fx.Node) -> int:
    result, left = product.meta, product.all_input_nodes[0].meta
    return result["shape"].numel() * left["shape"][-1] * (result["dtype"] is torch.float32)


@cache
def _onednn_suits() -> bool:
    cpu = torch.cpu.get_capabilities()
    if not cpu.get("avx512_bf16") or cpu.get("amx_tile"):
        return False
    left = torch.full((2, 256, 256), 1 + 2**-20)
    identity = torch.eye(256).repeat(2, 1, 1)
    return through_onednn(lambda pair: [torch.bmm(*pair)])([left, identity])[0].equal(left)
