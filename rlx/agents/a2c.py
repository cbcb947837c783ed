"""Advantage actor-critic (Mnih et al. 2016), with λ-returns.

With more than one worker it is A3C: `rlx.asynchronous` runs this agent in each of them.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rlx.agents.interface import Agent, Metrics
from rlx.clock import Clock
from rlx.losses import policy_gradient_loss, td_loss
from rlx.policies import stochastic_policy
from rlx.quantities import Count, Fraction, NonNegative, Positive
from rlx.returns import lambda_returns, standardised
from rlx.seeding import Seeds
from rlx.spaces import Spaces
from rlx.stacking import Learner, NetworkFactory, OptimizerFactory
from rlx.target_updates import TargetRule, Targets
from rlx.transitions import Transition, join


@dataclass(kw_only=True, eq=False)
class A2C(Agent):
    spaces: Spaces
    seeds: Seeds
    clock: Clock
    network: NetworkFactory
    target_update: TargetRule
    optimizer: OptimizerFactory
    gamma: Fraction
    gae_lambda: Fraction
    train_every: Count
    entropy_weight: NonNegative
    normalize_advantage: bool
    max_grad_norm: Positive | None
    anneal_lr: bool
    workers: Count

    def __post_init__(self) -> None:
        self.actor = stochastic_policy(self.network, self.spaces, self.seeds)
        self.policy = self.actor.network
        self.v = self.network("v", self.spaces.observations.input_shape, 1)
        self.targets = Targets(self.target_update)
        self.target_v = self.targets.track(self.v)
        self.learners = [
            Learner(network, self.optimizer, self.clock, self.max_grad_norm, self.anneal_lr)
            for network in (self.actor.network, self.v)
        ]
        self.rollout: list[Transition] = []

    def head(self, outputs: Tensor) -> Tensor:
        return self.actor.head(outputs)

    def act(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.actor.sample(obs, mask)

    def greedy(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.actor.mode(obs, mask)

    def value(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return self.spaces.array(self.v.infer(self.spaces.features(obs)))[..., 0]

    def learn(self, step: Transition) -> Metrics:
        self.rollout.append(step)
        metrics: Metrics = {}
        if len(self.rollout) * self.clock.num_envs >= self.train_every:
            metrics, self.rollout = self.update(join(self.rollout)), []
            self.targets.after_update()
        self.targets.after_step()
        return metrics

    def update(self, steps: Transition) -> Metrics:
        """`steps` is [S, T × N, ...]."""
        tensor, features = self.spaces.tensor, self.spaces.features
        by_time = (len(self.seeds), -1, self.clock.num_envs)
        returns = lambda_returns(
            reward=tensor(steps.reward).float().view(by_time),
            discount=tensor(steps.discount(self.gamma)).float().view(by_time),
            next_value=self.target_v(features(steps.next_obs)).view(by_time),
            ended=tensor(steps.ended).view(by_time),
            lam=self.gae_lambda,
        ).flatten(1)
        value = self.v(features(steps.obs)).squeeze(-1)
        advantage = (returns - value).detach()
        if self.normalize_advantage:
            advantage = standardised(advantage)
        log_prob, entropy = self.actor.assess(steps.obs, steps.mask, steps.action)
        entropy = entropy.mean(-1)

        actor_loss = policy_gradient_loss(log_prob, advantage) - self.entropy_weight * entropy
        critic_loss = td_loss(value, returns, torch.ones_like(value))
        for learner, loss in zip(self.learners, (actor_loss, critic_loss), strict=True):
            learner.step(loss)
        self.updates += 1
        return {
            "loss": critic_loss,
            "actor_loss": actor_loss,
            "entropy": entropy,
            "v": value.mean(-1),
        }

    def abandon_episodes(self, where: np.ndarray) -> None:
        if self.rollout:
            last = self.rollout[-1]
            self.rollout[-1] = last._replace(truncated=last.truncated | where)
