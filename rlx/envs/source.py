"""What the `env` config group builds: a recipe for copies of one env."""

import copy
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rlx.errors import UsageError, describe, missing_extra, suggest
from rlx.quantities import Count
from rlx.seeding import global_fingerprint, global_generators, seed_global_generators
from rlx.spaces import DiscreteActions, Spaces, actions_of, observations_of

gym.register("rlx/MaximizationBias-v0", "rlx.envs.maximization_bias:MaximizationBias")


class Survey(NamedTuple):
    """What trying an env has shown."""

    env: "GymEnv"
    spaces: Spaces
    stackable: bool  # False if it draws from a global generator, which seeds would share
    reward_threshold: float | None


@dataclass(frozen=True)
class GymEnv:
    """A registered env (`Id` or `module:Id`), or an env class (`module.Class`)."""

    id: str
    num_envs: Count = 1
    max_episode_steps: Count | None = None
    kwargs: dict[str, Any] = field(default_factory=dict)
    wrappers: Sequence[Callable[[gym.Env], gym.Env]] = ()
    normalize_obs: bool = False
    subprocess: bool = False

    def make(self) -> gym.Env:
        env = gym.make(
            _find(self.id),
            max_episode_steps=self.max_episode_steps,
            disable_env_checker=True,
            **copy.deepcopy(self.kwargs),
        )
        for wrapper in self.wrappers:
            env = wrapper(env)
        return env

    def survey(self) -> Survey:
        """Make one copy and try it, so that a faulty env is refused before training."""
        try:
            with global_generators(0), self.make() as env:
                untouched = global_fingerprint()
                spaces = _try(env)
                stackable = global_fingerprint() == untouched
                threshold = getattr(env.unwrapped.spec, "reward_threshold", None)
        except gym.error.NameNotFound as error:
            hint = suggest(self.id, gym.registry)
            raise UsageError(f"env.id={self.id} is not a registered env{hint}") from error
        except Exception as error:
            reason = missing_extra("box2d") if "Box2D is not" in str(error) else describe(error)
            raise UsageError(f"env.id={self.id}: {reason}") from error
        recipe = self if stackable else replace(self, wrappers=(*self.wrappers, SeedGlobals))
        return Survey(recipe, spaces, stackable, threshold and float(threshold))


class SeedGlobals(gym.Wrapper):
    """Makes an env that draws from `np.random` or `random` follow the seed of its episode."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            seed_global_generators(seed)
        return super().reset(seed=seed, options=options)


def _find(name: str) -> str | EnvSpec:
    if name in gym.registry:
        return name
    module, _, attribute = name.rpartition(":" if ":" in name else ".")
    if module and attribute.isidentifier():
        entry_point = getattr(importlib.import_module(module), attribute, None)
        if callable(entry_point) and attribute not in gym.registry:
            return EnvSpec(attribute, entry_point)
    return name


def _try(env: gym.Env) -> Spaces:
    observations, actions = observations_of(env.observation_space), actions_of(env.action_space)
    masked = False
    for seed in range(3):
        obs, info = env.reset(seed=seed)
        example = np.array(observations.encode(obs), observations.dtype)
        if example.shape != observations.shape:
            raise UsageError(f"an observation does not fit the space {env.observation_space}")
        masked = isinstance(actions, DiscreteActions) and "action_mask" in info
        env.action_space.seed(seed)
        mask = np.asarray(info["action_mask"], np.int8) if masked else None
        _obs, _reward, _terminated, _truncated, _info = env.step(env.action_space.sample(mask))
    return Spaces(observations, actions, example, masked)
