"""`rlx export`: a policy as ONNX, from the env's observations to the env's actions."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from rlx.config.building import Components
from rlx.errors import UsageError, require_extra
from rlx.losses import masked
from rlx.normalizer import CLIP, EPSILON
from rlx.recording.folder import write_atomically
from rlx.run import Run
from rlx.spaces import CountableObservations, DiscreteActions
from rlx.stacking import StackedNetwork
from rlx.tables import QTable


class Policy(nn.Module):
    """The greedy policy of one run, on a batch of observations."""

    def __init__(self, parts: Components) -> None:
        super().__init__()
        self.spaces, self.agent = parts.spaces, parts.agent
        if isinstance(policy := parts.agent.policy, StackedNetwork):
            self.network = policy.modules[0]
        elif isinstance(policy, QTable):
            self.table = torch.tensor(policy.export(0)["q"]).view(*policy.sizes, -1)
        else:
            raise UsageError(
                f"a {type(parts.agent).__name__} agent has no network or table to export"
            )

    def forward(self, obs: Tensor, action_mask: Tensor | None = None) -> Tensor:
        observations, actions = self.spaces.observations, self.spaces.actions
        if isinstance(observations, CountableObservations):
            obs = obs.reshape(-1, *observations.shape) - torch.tensor(observations.starts)
        if hasattr(self, "table"):
            output = self.table[obs.unbind(-1)]
        else:
            output = self.agent.head(self.network(self._features(obs)))
        if isinstance(actions, DiscreteActions):
            return torch.tensor(np.array(actions.table))[masked(output, action_mask).argmax(-1)]
        low, high = torch.tensor(actions.space.low), torch.tensor(actions.space.high)
        return (low + (output.reshape(-1, *low.shape) + 1) / 2 * (high - low)).clamp(low, high)

    def _features(self, obs: Tensor) -> Tensor:
        if (normalizer := self.spaces.normalizer) is None:
            return self.spaces.observations.features(obs)
        spread = torch.tensor(np.sqrt(normalizer.variance[0] + EPSILON))
        return ((obs - torch.tensor(normalizer.mean[0])) / spread).clamp(-CLIP, CLIP).float()


def export(run: Run, file: Path) -> None:
    require_extra("onnx", "onnx", "onnxscript")
    if file.suffix != ".onnx":
        raise UsageError(f"{file} must end in .onnx")
    parts = run.components
    inputs = {"obs": _example(parts)}
    if parts.spaces.masked:
        inputs["action_mask"] = torch.ones(2, parts.spaces.discrete_actions(), dtype=torch.bool)
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter's, about its own workings
        program: Any = torch.onnx.export(
            Policy(parts).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["action"],
            dynamic_shapes=[{0: batch}] * len(inputs),
            verbose=False,
        )
    write_atomically(file, program.model_proto.SerializeToString())
    shapes = [f"{name} {x.numpy().dtype}{['batch', *x.shape[1:]]}" for name, x in inputs.items()]
    print(f"{file}: {', '.join(shapes)} -> action".replace("'batch'", "batch"))


def _example(parts: Components) -> Tensor:
    observations, example = parts.spaces.observations, np.stack([parts.spaces.example] * 2)
    if isinstance(observations, CountableObservations):
        example = example + observations.starts
        return torch.tensor(example[:, 0] if isinstance(observations.space, Discrete) else example)
    return torch.tensor(example)
