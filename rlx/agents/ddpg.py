"""DDPG (Lillicrap et al. 2016): DQN for continuous actions, with an actor for the argmax."""

from dataclasses import dataclass
from math import prod

import numpy as np
import torch
from torch import Tensor

from rlx.agents.interface import Agent, Metrics
from rlx.clock import Clock
from rlx.exploration import Exploration, require
from rlx.losses import Penalty, td_loss, td_target
from rlx.quantities import Count, Fraction, Natural, Positive
from rlx.replay import Replay
from rlx.sampling import any_action
from rlx.seeding import Draws, Seeds
from rlx.spaces import Spaces
from rlx.stacking import Learner, NetworkFactory, OptimizerFactory
from rlx.target_updates import Target, TargetRule, Targets
from rlx.transitions import Batch, Transition


@dataclass(kw_only=True, eq=False)
class DDPG(Agent):
    spaces: Spaces
    seeds: Seeds
    clock: Clock
    network: NetworkFactory
    replay: Replay
    exploration: Exploration
    target_update: TargetRule
    optimizer: OptimizerFactory
    gamma: Fraction
    loss: Penalty
    batch_size: Count
    learning_starts: Natural
    train_every: Count
    gradient_steps: Count
    max_grad_norm: Positive | None
    anneal_lr: bool

    def __post_init__(self) -> None:
        shape, size = self.spaces.observations.input_shape, self.spaces.continuous_actions()
        require(self.exploration, continuous=True)
        self.policy = self.actor = self.network("policy", shape, size)
        self.q = self.network("q", (prod(shape) + size,), 1)
        self.targets = Targets(self.target_update)
        self.target_actor, self.target_q = map(self.targets.track, (self.actor, self.q))
        self.learners = self.actor_learner, self.q_learner = [
            Learner(network, self.optimizer, self.clock, self.max_grad_norm, self.anneal_lr)
            for network in (self.actor, self.q)
        ]
        self.draws = Draws(self.seeds, "warm-up")

    def head(self, outputs: Tensor) -> Tensor:
        return outputs.tanh()

    def greedy(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.spaces.array(self.head(self.actor.infer(self.spaces.features(obs))))

    def value(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        x = self.spaces.features(obs)
        return self.spaces.array(_value(self.q.infer, x, self.head(self.actor.infer(x))))

    def act(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        if self.clock.steps < self.learning_starts:
            return any_action(self.spaces, obs, mask, self.draws)
        return self.exploration(self.greedy(obs, mask)).clip(-1, 1).astype(np.float32)

    def learn(self, step: Transition) -> Metrics:
        self.replay.add(step, self.gamma)
        if hasattr(self.exploration, "end_episodes"):
            self.exploration.end_episodes(step.ended)
        metrics: Metrics = {}
        for _ in range(
            self.clock.due(self.train_every, self.learning_starts) * self.gradient_steps
        ):
            metrics = self.update(self.replay.sample(self.batch_size))
            self.targets.after_update()
        self.targets.after_step()
        return metrics

    def update(self, batch: Batch) -> Metrics:
        next_value = _value(
            self.target_q, batch.next_obs, self.head(self.target_actor(batch.next_obs))
        )
        q = _value(self.q, batch.obs, batch.action)
        loss = td_loss(
            q, td_target(batch.reward, batch.discount, next_value), batch.weight, self.loss
        )
        self.q_learner.step(loss)

        actor_loss = -_value(self.q.infer, batch.obs, self.head(self.actor(batch.obs))).mean(-1)
        self.actor_learner.step(actor_loss)
        self.updates += 1
        return {"loss": loss, "actor_loss": actor_loss, "q": q.detach().mean(-1)}


def _value(q: Target, obs: Tensor, action: Tensor) -> Tensor:
    return q(torch.cat([obs.flatten(2), action], dim=-1)).squeeze(-1)
