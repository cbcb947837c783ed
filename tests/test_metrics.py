"""What agents log, and what their parts are told."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from conftest import components

from rlx.agents.dqn import DQN
from rlx.envs.collector import Collector
from rlx.recording.folder import RunFolder


@dataclass(kw_only=True, eq=False)
class Talkative(DQN):
    def learn(self, step):
        return {**super().learn(step), "explained_variance": np.nan, 'q(s,"a")\nb': 2.0}


def test_a_metric_may_be_nan_and_have_any_name(train):
    (run,) = train("agent._target_=test_metrics.Talkative agent.learning_starts=50 total_steps=100")
    curves = RunFolder(run.folder).curves()
    assert (
        run.result["status"] == "finished" and np.isnan(curves["train/explained_variance"][1]).all()
    )
    assert curves['train/q(s,"a")\nb'] == ([100], [2])


@pytest.mark.parametrize(
    ("overrides", "method"),
    [
        ("agent=ppo agent.train_every=16 agent.batch_size=8 agent.epochs=2", "improve"),
        ("agent=pqn agent.train_every=16 agent.batch_size=8 agent.epochs=2", "update"),
        ("agent=dqn agent.learning_starts=8 agent.gradient_steps=4", "update"),
    ],
)
def test_the_logged_loss_is_the_mean_over_a_steps_updates(overrides, method):
    parts, losses = components(overrides), []
    update = getattr(parts.agent, method)

    def noted(batch):
        result = update(batch)
        losses.append((result if isinstance(result, dict) else result[0])["loss"].item())
        return result

    setattr(parts.agent, method, noted)
    collector = Collector(parts.env, parts.spaces, parts.seeds, parts.clock)
    while not losses:
        metrics = parts.agent.learn(collector.step(parts.agent.act(collector.envs.obs, None))[0])
    assert len(set(losses)) == 4 and metrics["loss"].item() == pytest.approx(np.mean(losses))


class Counting:
    told: ClassVar = []

    def __init__(self, continuous=False):
        self.continuous = continuous

    def __call__(self, output):
        return output if self.continuous else output.argmax(-1)

    def end_episodes(self, ended):
        self.told.append(int(ended.sum()))


@pytest.mark.parametrize(
    "overrides",
    [
        "agent=dqn",
        "agent=pqn env.num_envs=1",
        *(f"agent={name} +env.kwargs.tabular=true" for name in ("q_learning", "sarsa")),
        "agent=ddpg +env.kwargs.continuous=true +exploration.continuous=true",
    ],
)
def test_every_agents_exploration_hears_of_each_episodes_end_once(train, monkeypatch, overrides):
    monkeypatch.setattr(Counting, "told", [])
    rule = "exploration=greedy exploration._target_=test_metrics.Counting"
    train(f"{overrides} {rule} env.id=probes.Chain total_steps=6")
    assert Counting.told == [0, 0, 1, 0, 0, 1]
