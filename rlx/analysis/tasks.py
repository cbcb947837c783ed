"""What an arm is scored on. Returns mean the same only within one task."""

from collections.abc import Sequence

from rlx.settings import Config

# Keys of the env that change how an agent learns, and not what an episode pays.
TRAINING_ONLY = ("env.num_envs", "env.normalize_obs", "env.subprocess", "env.clip_rewards")


def task_of(config: Config, reward_wrappers: Sequence[int] | None) -> Config:
    """The keys of a flattened config that may change the rewards. Of the wrappers, only those at
    the given places may; if that is not known, all do."""
    task = {k: v for k, v in config.items() if k.startswith("env.") and k not in TRAINING_ONLY}
    if reward_wrappers is not None and isinstance(wrappers := task.get("env.wrappers"), list):
        task["env.wrappers"] = [w for place, w in enumerate(wrappers) if place in reward_wrappers]
    return {key: value for key, value in task.items() if value not in ({}, [])}
