import pytest
import torch
from conftest import components

from rlx.envs.collector import Collector
from rlx.stacking import StackedNetwork

EARLY = "preset=none agent.learning_starts=0 network.hidden=[8] agent.batch_size=4"


def run_for(parts, steps):
    collector = Collector(parts.env, parts.spaces, parts.seeds, parts.clock)
    while parts.clock.steps < steps:
        parts.agent.learn(collector.step(parts.agent.act(collector.envs.obs, None))[0])


@pytest.fixture
def moves(monkeypatch):
    rates, move = [], StackedNetwork.move_towards

    def record(self, other, rate):
        rates.append(rate)
        move(self, other, rate)

    monkeypatch.setattr(StackedNetwork, "move_towards", record)
    return rates


@pytest.mark.parametrize(
    ("every", "envs", "steps", "copies"),
    [(501, 1, 5010, 10), (100, 1, 1200, 12), (100, 3, 1200, 12), (100, 8, 1200, 12)],
)
def test_copies_and_updates_count_env_steps(moves, every, envs, steps, copies):
    parts = components(
        f"{EARLY} agent.train_every=10 target_update.every={every} env.num_envs={envs}"
    )
    run_for(parts, steps)
    assert moves == [1] * copies
    assert parts.agent.updates == steps // 10


def test_copies_keep_their_rhythm_across_a_resume(moves, train):
    import rlx

    (run,) = train(f"{EARLY} target_update.every=100 agent.anneal_lr=false total_steps=550")
    rlx.resume(run.folder, ["total_steps=1200"])
    assert len(moves) == 12


def test_a_soft_update_moves_by_tau():
    parts = components(f"{EARLY} agent.train_every=1 target_update=soft target_update.tau=0.25")
    before = parts.agent.online.weights.clone()
    run_for(parts, 1)
    after = parts.agent.online.weights
    assert not torch.equal(before, after)
    torch.testing.assert_close(parts.agent.target.weights, 0.75 * before + 0.25 * after)


@pytest.mark.parametrize(("rule", "slope"), [("none", 1.0), ("residual", 1 - 0.9)])
def test_only_the_residual_gradient_flows_through_the_target(rule, slope):
    """With Q = bias, the TD error is Q - (1 + 0.9 Q). Its slope in the bias shows both sides."""
    agent = components(
        f"preset=none env.id=probes.Chain network.hidden=[] target_update={rule} agent.gamma=0.9 "
        "agent.max_grad_norm=null"
    ).agent
    from rlx.transitions import Batch

    agent.online.weights.zero_()
    zeros, ones = torch.zeros(1, 1, 2), torch.ones(1, 1)
    agent.update(Batch(zeros, 0 * ones.long(), ones, 0.9 * ones, zeros, None, ones))
    assert agent.learner.gradient.sum().item() == pytest.approx(-2 * slope)
