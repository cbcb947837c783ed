"""Why code cannot run as a graph."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rlx.errors import UsageError, describe


class Untraceable(UsageError):
    """The code does something that a fixed graph of tensor operations cannot."""


@contextmanager
def private_torch_names() -> Iterator[None]:
    """Goes around the look-up of names that any release of torch may change."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        raise Untraceable(
            f"rlx's graphs need a private name that torch {torch.__version__} lacks "
            f"({describe(error)}); use compile=false, or an earlier torch"
        ) from error
