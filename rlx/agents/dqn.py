"""DQN (Mnih et al. 2015) and Double DQN (van Hasselt et al. 2016)."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from rlx.agents.interface import Agent, Metrics, mask_out
from rlx.clock import Clock
from rlx.exploration import Exploration, require
from rlx.losses import Penalty, dueling_q, masked, q_target, take, td_loss
from rlx.quantities import Count, Fraction, Natural, Positive
from rlx.replay import Replay
from rlx.spaces import Spaces
from rlx.stacking import Learner, NetworkFactory, OptimizerFactory
from rlx.target_updates import TargetRule, Targets
from rlx.transitions import Batch, Transition


@dataclass(kw_only=True, eq=False)
class DQN(Agent):
    spaces: Spaces
    clock: Clock
    network: NetworkFactory
    replay: Replay
    exploration: Exploration
    target_update: TargetRule
    optimizer: OptimizerFactory
    gamma: Fraction
    double: bool
    dueling: bool
    loss: Penalty
    batch_size: Count
    learning_starts: Natural
    train_every: Count
    gradient_steps: Count
    max_grad_norm: Positive | None
    anneal_lr: bool

    def __post_init__(self) -> None:
        outputs = self.spaces.discrete_actions() + self.dueling
        require(self.exploration, continuous=False)
        self.policy = self.online = self.network("q", self.spaces.observations.input_shape, outputs)
        self.targets = Targets(self.target_update)
        self.target = self.targets.track(self.online)
        self.learner = Learner(
            self.online, self.optimizer, self.clock, self.max_grad_norm, self.anneal_lr
        )
        self.learners = [self.learner]

    def head(self, outputs: Tensor) -> Tensor:
        return dueling_q(outputs) if self.dueling else outputs

    def q_values(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        q = self.head(self.online.infer(self.spaces.features(obs)))
        return mask_out(self.spaces.array(q), mask)

    def act(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.exploration(self.q_values(obs, mask))

    def learn(self, step: Transition) -> Metrics:
        self.replay.add(step, self.gamma)
        metrics: Metrics = {}
        for _ in range(
            self.clock.due(self.train_every, self.learning_starts) * self.gradient_steps
        ):
            metrics = self.update(self.replay.sample(self.batch_size))
            self.targets.after_update()
        self.targets.after_step()
        return metrics

    def update(self, batch: Batch) -> Metrics:
        next_q = self.head(self.target(batch.next_obs))
        # All that Double DQN changes: the online network picks the next action.
        selector_q = self.head(self.online.infer(batch.next_obs)) if self.double else next_q
        target = q_target(batch.reward, batch.discount, next_q, masked(selector_q, batch.next_mask))
        q = take(self.head(self.online(batch.obs)), batch.action)
        loss = td_loss(q, target, batch.weight, self.loss)
        self.learner.step(loss)
        self.updates += 1
        return {"loss": loss, "q": q.detach().mean(-1)}
