"""Wrappers that rlx's studies use."""

import gymnasium as gym

from rlx.quantities import Count


class DuplicateActions(gym.ActionWrapper):
    """Offers each discrete action `copies` times. The task stays; the max is over more."""

    def __init__(self, env: gym.Env, copies: Count) -> None:
        super().__init__(env)
        if not isinstance(space := env.action_space, gym.spaces.Discrete):
            raise TypeError(f"DuplicateActions needs Discrete actions, not {space}")
        self.first, self.count = int(space.start), int(space.n)
        self.action_space = gym.spaces.Discrete(self.count * copies)

    def action(self, action: int) -> int:
        return self.first + action % self.count
