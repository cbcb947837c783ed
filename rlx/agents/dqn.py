"""DQN (Mnih et al. 2015) and Double DQN (van Hasselt et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from rlx.agents.interface import Agent, Metrics, mask_out
from rlx.clock import Clock
from rlx.exploration import Exploration
from rlx.losses import Penalty, masked, q_target, take, td_loss
from rlx.quantities import Count, Fraction, Natural, Positive
from rlx.replay import Replay
from rlx.spaces import Spaces
from rlx.stacking import Learner, NetworkFactory, OptimizerFactory
from rlx.target_updates import TargetUpdate
from rlx.transitions import Batch, Transition


@dataclass(kw_only=True, eq=False)
class DQN(Agent):
    spaces: Spaces
    clock: Clock
    network: NetworkFactory
    replay: Replay
    exploration: Exploration
    target_update: TargetUpdate
    optimizer: OptimizerFactory
    gamma: Fraction
    double: bool
    loss: Penalty
    batch_size: Count
    learning_starts: Natural
    train_every: Count
    gradient_steps: Count
    max_grad_norm: Positive | None
    anneal_lr: bool

    def __post_init__(self) -> None:
        actions = self.spaces.discrete_actions()
        self.policy = self.q = self.network("q", self.spaces.observations.input_shape, actions)
        self.target_q = self.target_update.track(self.q)
        self.learner = Learner(
            self.q, self.optimizer, self.clock, self.max_grad_norm, self.anneal_lr
        )
        self.stackable = not self.learner.couples_seeds

    def q_values(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return mask_out(self.q.infer(self.spaces.features(obs)).numpy(force=True), mask)

    def greedy(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.q_values(obs, mask).argmax(-1)

    def act(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.exploration(self.q_values(obs, mask))

    def learn(self, transition: Transition) -> Metrics:
        self.replay.add(transition, self.gamma)
        metrics: Metrics = {}
        if self.clock.steps > self.learning_starts:
            for _ in range(self.clock.due(self.train_every) * self.gradient_steps):
                metrics = self.update(self.replay.sample(self.batch_size))
                self.target_update.after_update()
        self.target_update.after_step()
        return metrics

    def update(self, batch: Batch) -> Metrics:
        next_q = self.target_q(batch.next_obs)
        # All that Double DQN changes: the online network picks the next action.
        selector_q = self.q.infer(batch.next_obs) if self.double else next_q
        target = q_target(batch.reward, batch.discount, next_q, masked(selector_q, batch.next_mask))
        q = take(self.q(batch.obs), batch.action)
        loss = td_loss(q, target, batch.weight, self.loss)
        self.learner.step(loss)
        self.updates += 1
        return {"loss": loss, "q": q.detach().mean(-1)}

    def gauges(self) -> Metrics:
        return self.exploration.gauges()
