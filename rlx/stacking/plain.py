"""Plain values as JSON: numbers, text, arrays, tensors, and containers of those."""

from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlx.stacking.fingerprints import raw_bytes

SCALARS = frozenset({type(None), bool, int, float, str})
SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque, torch.Size)}
MAPPINGS: dict[str, Any] = {k.__name__: k for k in (dict, OrderedDict, Counter, defaultdict)}
DEFAULTS = {kind.__name__: kind for kind in (int, float, list, set, dict)}
MAX_DEPTH = 8  # which also ends the descent into a container that holds itself


def is_plain(value: Any, depth: int = 0) -> bool:
    kind = type(value)
    if kind in SCALARS:
        return True
    if kind is Tensor:
        return value.layout == torch.strided
    if kind is np.ndarray or isinstance(value, np.generic):
        return value.dtype.kind in "biufc"
    if kind is defaultdict and value.default_factory not in DEFAULTS.values():
        return False
    if kind in MAPPINGS.values():
        value = [*value, *value.values()]
    elif kind not in SEQUENCES.values():
        return False
    return depth < MAX_DEPTH and (are_scalars(value) or all(is_plain(x, depth + 1) for x in value))


def are_scalars(items: Iterable[Any]) -> bool:
    return SCALARS.issuperset(map(type, items))


def encode(value: Any) -> Any:
    if type(value) in SCALARS:
        return value
    if isinstance(value, Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        return {"kind": "tensor", "cpu": value.is_cpu, **_numbers(value, dtype, raw_bytes(value))}
    if isinstance(value, np.ndarray | np.generic):
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return {"kind": kind, **_numbers(value, value.dtype.str, value)}
    node: dict[str, Any] = {"kind": type(value).__name__}
    if isinstance(value, dict):
        node["items"] = [[encode(key), encode(item)] for key, item in value.items()]
    else:
        node["items"] = [encode(item) for item in value]
    if isinstance(value, set | frozenset):
        node["items"].sort(key=repr)
    elif isinstance(value, deque):
        node["max"] = value.maxlen
    elif isinstance(value, defaultdict):
        node["default"] = value.default_factory.__name__  # type: ignore[union-attr]
    return node


def decode(node: Any, device: torch.device) -> Any:
    """Tensors that were not on the CPU are put on `device`."""
    if not isinstance(node, dict):
        return node
    kind = node["kind"]
    if kind == "tensor":
        tensor = torch.empty(node["shape"], dtype=vars(torch)[node["dtype"]])
        tensor.view(-1).view(torch.uint8).numpy()[:] = np.frombuffer(b64decode(node["data"]), "u1")
        return tensor if node["cpu"] else tensor.to(device)
    if kind in ("array", "scalar"):
        array = np.frombuffer(b64decode(node["data"]), node["dtype"]).reshape(node["shape"]).copy()
        return array if kind == "array" else array[()]
    if kind in MAPPINGS:
        pairs = {decode(key, device): decode(item, device) for key, item in node["items"]}
        default = [DEFAULTS[node["default"]]] if kind == "defaultdict" else []
        return MAPPINGS[kind](*default, pairs)
    items = [decode(item, device) for item in node["items"]]
    return deque(items, node["max"]) if kind == "deque" else SEQUENCES[kind](items)


def _numbers(value: Any, dtype: str, data: Any) -> dict[str, Any]:
    return {"dtype": dtype, "shape": list(value.shape), "data": b64encode(data.tobytes()).decode()}
