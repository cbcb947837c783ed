"""One suite of envs with known values, for every agent that learns."""

import numpy as np
import pytest
from probes import OBSERVATION_SPACES, A, B, Tell

from rlx.recording.folder import RunFolder

DEEP = "preset=none network.hidden=[16] agent.optimizer.lr=0.02 agent.anneal_lr=true"
OFF_POLICY = f"{DEEP} agent.learning_starts=30 agent.train_every=1 agent.batch_size=32"
DQN = f"{OFF_POLICY} target_update.every=5 exploration.end=0.5"
A2C = f"{DEEP} agent.train_every=4 agent.optimizer.lr=0.03 agent.max_grad_norm=10"
TABULAR = "+env.kwargs.tabular=true agent.optimizer.lr=0.5"
CONTINUOUS = "+env.kwargs.continuous=true"

WITH_VALUES = {
    "dqn": f"agent=dqn {DQN}",
    "ddqn, dueling": f"agent=ddqn agent.dueling=true {DQN}",
    "dqn, bare": f"replay=none target_update=none exploration=boltzmann {OFF_POLICY}",
    "q_learning": f"agent=q_learning {TABULAR}",
    "double_q_learning": f"agent=double_q_learning {TABULAR} exploration.end=0.5",
    "sarsa": f"agent=sarsa {TABULAR}",
    "a2c": f"agent=a2c {A2C}",
    "a2c, continuous": f"agent=a2c {A2C} {CONTINUOUS} agent.train_every=8",
    "a3c": f"agent=a3c {A2C}",
    "ddpg": f"agent=ddpg {OFF_POLICY} {CONTINUOUS} target_update.tau=0.3 exploration.start=0.5",
}
LEARNERS = {
    **WITH_VALUES,
    "reinforce": f"agent=reinforce {DEEP} agent.episodes_per_update=10",
    "reinforce, continuous": f"agent=reinforce {DEEP} {CONTINUOUS} agent.episodes_per_update=10",
}
DISCRETE = [name for name, overrides in LEARNERS.items() if CONTINUOUS not in overrides]


@pytest.fixture
def curves():
    return lambda run: RunFolder(run.folder).curves()


def states(name):
    return (0, 1) if TABULAR in LEARNERS[name] else (A, B)


def budget(name, steps):
    on_policy = "train_every=1 " not in LEARNERS[name] and TABULAR not in LEARNERS[name]
    return f"total_steps={steps * (3 if on_policy else 1)}"


def predicted(run, curves):
    """The value of the start state, as the last evaluation saw it."""
    return curves(run)["eval/value"][1][-1]


@pytest.mark.parametrize("envs", [1, 4])
@pytest.mark.parametrize("name", WITH_VALUES)
def test_truncation_is_not_termination_and_no_step_spans_two_episodes(train, curves, name, envs):
    (run,) = train(
        f"{WITH_VALUES[name]} env.id=probes.Chain agent.gamma=0.9 env.num_envs={envs} "
        f"eval.value_states=1 {budget(name, 800)}"
    )
    assert predicted(run, curves) == pytest.approx(9, abs=0.4)
    assert abs(run.result["overestimation"]) < 0.4
    assert {(score, length) for _, score, length in RunFolder(run.folder).episodes()} == {(2, 3)}


def test_the_same_steps_are_worth_less_if_they_terminate(train):
    overrides = f"{WITH_VALUES['dqn']} env.id=probes.Chain agent.gamma=0.9 total_steps=800"
    (truncated,), (terminated,) = train(overrides), train(f"{overrides} +env.kwargs.terminate=true")
    assert truncated.q_values(B) == pytest.approx([10, 10], abs=0.3)
    assert terminated.q_values(B) == pytest.approx([1.8, 1.8], abs=0.3)


@pytest.mark.parametrize("name", WITH_VALUES)
def test_terminated_and_truncated_together_is_terminal(train, curves, name):
    (run,) = train(f"{WITH_VALUES[name]} env.id=probes.OneStep {budget(name, 200)}")
    assert predicted(run, curves) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", LEARNERS)
def test_the_action_follows_the_observation_within_the_spaces_own_range(train, name):
    (run,) = train(f"{LEARNERS[name]} env.id=probes.Match {budget(name, 700)}")
    actions = np.ravel([run.act(obs) for obs in states(name)])
    assert actions == pytest.approx([5, 6] if name in DISCRETE else [3, 7], abs=0.9)


@pytest.mark.parametrize("name", DISCRETE)
def test_masks_bind_acting_exploring_and_targets(train, curves, name):
    overrides = f"env.id=probes.Masked agent.gamma=1 eval.value_states=1 {budget(name, 500)}"
    (run,) = train(f"{LEARNERS[name]} {overrides}")
    assert run.result["eval_return"] == 6
    if name in WITH_VALUES:
        assert predicted(run, curves) == pytest.approx(6, abs=0.6)


@pytest.mark.parametrize("name", ["dqn", "a2c", "ddpg", "reinforce"])
def test_an_env_may_reuse_its_observation_array(train, name):
    overrides = f"{LEARNERS[name]} env.id=probes.Chain total_steps=100"
    runs = train(overrides) + train(f"{overrides} +env.kwargs.reuse=true")
    assert len({(run.folder / "policy.safetensors").read_bytes() for run in runs}) == 1


@pytest.mark.parametrize("space", OBSERVATION_SPACES)
def test_every_kind_of_observation_trains(train, space):
    (run,) = train(f"{DQN} env.id=probes.Tell +env.kwargs.space={space} total_steps=200")
    assert [run.act(obs) for obs in Tell(space).shown] == [0, 1]
