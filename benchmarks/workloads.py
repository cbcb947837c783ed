"""The workloads, in terms that both libraries are set up from."""

from dataclasses import dataclass

WARM_UP = 2048  # env steps that are not timed; learning starts at 1,000


@dataclass(frozen=True)
class Workload:
    agent: str
    hidden: list[int]
    train_every: int
    timed_steps: int  # a multiple of WARM_UP
    batch_size: int = 0
    gradient_steps: int = 1
    env: str = "CartPole-v1"


WORKLOADS = {
    "textbook": Workload("dqn", [64, 64], 1, 2 * WARM_UP, batch_size=32),
    "sparse": Workload("dqn", [120, 84], 10, 4 * WARM_UP, batch_size=128),
    "wide": Workload("dqn", [256, 256], 256, WARM_UP, batch_size=64, gradient_steps=128),
    "a2c": Workload("a2c", [64, 64], 5, 2 * WARM_UP),
    "ddpg": Workload("ddpg", [64, 64], 1, WARM_UP, batch_size=64, env="Pendulum-v1"),
    "ddpg-256": Workload("ddpg", [64, 64], 1, WARM_UP, batch_size=256, env="Pendulum-v1"),
}
