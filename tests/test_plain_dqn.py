"""The stacked DQN against a plain one for one seed, update for update on the same batches."""

import copy

import pytest
import torch
from conftest import components
from torch import nn

from rlx.envs.collector import Collector


class PlainDQN:
    def __init__(self, weights, double):
        self.online = nn.Sequential(
            nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2)
        )
        self.online.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
        self.target = copy.deepcopy(self.online)
        self.optimizer = torch.optim.Adam(self.online.parameters(), lr=1e-3)
        self.double = double

    def update(self, obs, action, reward, discount, next_obs):
        rows = torch.arange(len(obs))
        with torch.no_grad():
            best = (self.online if self.double else self.target)(next_obs).argmax(1)
            target = reward + discount * self.target(next_obs)[rows, best]
        loss = nn.functional.mse_loss(self.online(obs)[rows, action], target)
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.online.parameters(), 1.0)
        self.optimizer.step()
        return loss.item()

    def copy_target(self):
        self.target.load_state_dict(self.online.state_dict())


@pytest.mark.parametrize("name", ["dqn", "ddqn"])
def test_the_stack_learns_what_plain_dqn_learns(name):
    parts = components(
        f"agent={name} preset=none network.layer_norm=false agent.optimizer.lr=1e-3 "
        "agent.anneal_lr=false agent.max_grad_norm=1 agent.learning_starts=50 agent.train_every=1 "
        "target_update.every=20",
        seeds=(0, 1, 2),
    )
    agent, batches = parts.agent, []
    plain = [PlainDQN(agent.policy.export(row), name == "ddqn") for row in range(3)]
    sample = agent.replay.sample
    agent.replay.sample = lambda size: batches.append(sample(size)) or batches[-1]
    collector = Collector(parts.env, parts.spaces, parts.seeds, parts.clock)

    for step in range(1, 131):
        metrics = agent.learn(collector.step(agent.act(collector.envs.obs, None))[0])
        for row, twin in enumerate(plain):
            if step > 50:
                loss = twin.update(*(field[row] for field in batches[-1][:5]))
                assert metrics["loss"][row].item() == pytest.approx(loss, rel=1e-3)
            if step % 20 == 0:
                twin.copy_target()
            for key, value in twin.online.state_dict().items():
                assert abs(agent.policy.export(row)[key] - value.numpy()).max() < 1e-4
    assert len(batches) == 80
