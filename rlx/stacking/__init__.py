"""Runs the networks of many seeds as batched tensor operations on one flat buffer."""

from rlx.stacking.learner import Learner, OptimizerFactory
from rlx.stacking.network import NetworkFactory, StackedNetwork

__all__ = ["Learner", "NetworkFactory", "OptimizerFactory", "StackedNetwork"]
