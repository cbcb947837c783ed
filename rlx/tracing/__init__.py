"""Runs an agent's own code as a recorded graph: compiled on a CPU, or as a CUDA graph.

Every run imports this file and `replacing`, so neither may import a private name of torch's.
"""

from rlx.tracing.replacing import eagerly, pure, replace_pure_methods

__all__ = ["eagerly", "pure", "replace_pure_methods"]
