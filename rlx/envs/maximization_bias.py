"""Example 6.7 of Sutton and Barto (2018): a task on which taking the max misleads."""

from typing import Any

import gymnasium as gym
import numpy as np

A, B = 0, 1
LEFT, RIGHT = 0, 1
MEAN_REWARD = -0.1


class MaximizationBias(gym.Env):
    """From A, right ends the episode and left leads to B, both for nothing. Each of B's actions
    ends it with a reward from N(-0.1, 1). So left is a mistake, but some action in B looks good."""

    def __init__(self, actions_in_b: int = 10) -> None:
        self.observation_space = gym.spaces.Discrete(2)
        self.action_space = gym.spaces.Discrete(actions := max(2, actions_in_b))
        self.masks = (np.arange(actions) < np.array([[2], [actions_in_b]])).astype(np.int8)
        self.initial_state_distrib = np.array([1.0, 0.0])
        # As in Gymnasium's toy-text envs: [(probability, next state, mean reward, terminated)]
        self.P = {
            A: {a: [(1.0, B, 0.0, a != LEFT)] for a in range(actions)},
            B: {a: [(1.0, B, MEAN_REWARD, True)] for a in range(actions)},
        }
        self.state = A

    def action_mask(self, state: int) -> np.ndarray:
        return self.masks[state]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = A
        return A, {"action_mask": self.action_mask(A)}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        noise = self.np_random.standard_normal() if self.state == B else 0.0
        ((_, self.state, reward, terminated),) = self.P[self.state][action]
        return self.state, reward + noise, terminated, False, {"action_mask": self.action_mask(B)}
