"""Shipped defaults, on seeds that they were not tuned on. Prints the table in docs/agents.md."""

import gymnasium as gym
import numpy as np
import pytest

import rlx
from rlx.analysis.statistics import estimate
from rlx.analysis.tables import interval
from rlx.envs.optimal import solve

pytestmark = pytest.mark.slow


def best_taxi_return():
    env = gym.make("Taxi-v4")
    best = solve(env, gamma=1)
    values = np.where(best.allowed, best.q, -np.inf).max(-1)
    return float(values @ env.unwrapped.initial_state_distrib[best.states])


@pytest.mark.parametrize(
    ("agent", "env", "goal"),
    [
        *((agent, "cartpole", 475) for agent in ("dqn", "ddqn", "reinforce", "a2c", "a3c")),
        ("ddpg", "pendulum", -170),
        ("q_learning", "cliff_walking", -13),
        ("double_q_learning", "cliff_walking", -13),
        ("sarsa", "cliff_walking", -17),
        *(
            (a, "taxi", best_taxi_return() - 0.5)
            for a in ("q_learning", "double_q_learning", "sarsa")
        ),
    ],
)
def test_the_defaults_learn(capsys, agent, env, goal):
    episodes = {"cliff_walking": 1, "taxi": 200}.get(env, 30)
    overrides = [f"agent={agent}", f"env={env}", "eval.every=null", f"eval.episodes={episodes}"]
    runs = rlx.train([*overrides, "seed=range(10)"])
    score = estimate([run.result["eval_return"] for run in runs])
    capsys.readouterr()
    with capsys.disabled():
        print(f"\n| `{agent}` | `{env}` | {runs[0].config['total_steps']:,} | {interval(*score)} |")
    assert score.value >= goal
    if (agent, env) == ("sarsa", "cliff_walking"):
        assert score.value < -13  # it keeps away from the edge
