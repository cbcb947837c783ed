"""Arrays that go into a checkpoint and come out of it in blocks, so that no copy is ever whole."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np

BLOCK = 2**18  # bytes


class Streamed:
    """Stands for an array [S, n, ...], of which `read(run, span)` gives `array[run, span]`.

    Where a `state_dict` has one, `load_state_dict` is given one, which reads from the files.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: Any, read: Callable[[int, slice], np.ndarray]
    ) -> None:
        self.shape, self.dtype, self.read = shape, np.dtype(dtype), read
        self.nbytes = prod(shape) * self.dtype.itemsize

    def blocks(self, run: int) -> Iterator[tuple[slice, np.ndarray]]:
        for span in spans(self.shape[1], prod(self.shape[2:]) * self.dtype.itemsize):
            yield span, self.read(run, span)

    def copy_to(self, destination: Any) -> None:
        """Fill the first n entries of each run."""
        for run in range(self.shape[0]):
            for span, block in self.blocks(run):
                destination[run, span] = block

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        self.copy_to(whole := np.empty(self.shape, self.dtype))
        return np.asarray(whole, dtype)


def streamed(array: Any, length: int | None = None) -> Streamed:
    """An array [S, n, ...], or the first `length` entries of each run."""
    if isinstance(array, Streamed):
        return array
    runs, whole, *rest = array.shape
    shape = (runs, whole if length is None else length, *rest)
    return Streamed(shape, array[:, :0].dtype, lambda run, span: array[run, span])


def spans(count: int, entry_bytes: int) -> Iterator[slice]:
    """Divide `count` entries into blocks. An entry that is larger than a block is one by itself."""
    step = max(1, BLOCK // max(entry_bytes, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
