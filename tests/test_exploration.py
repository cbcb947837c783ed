import numpy as np
import pytest
from conftest import components
from hypothesis import given
from hypothesis import strategies as st

from rlx.clock import Clock
from rlx.exploration import Boltzmann, EpsilonGreedy, Gaussian, OrnsteinUhlenbeck
from rlx.seeding import Draws, Seeds

SEEDS, MANY = Seeds((0,)), 20_000


def frequencies(exploration, q):
    actions = exploration(np.tile(np.array(q, np.float32), (1, MANY, 1)))
    return np.bincount(actions[0], minlength=len(q)) / MANY


def test_epsilon_greedy_explores_evenly_and_obeys_the_mask():
    exploration = EpsilonGreedy(SEEDS, Clock(1, 1, 10), start=0.3, end=0.3, fraction=1)
    found = frequencies(exploration, [-np.inf, 1, -np.inf, 5, 4])
    assert found == pytest.approx([0, 0.1, 0, 0.8, 0.1], abs=0.01) and found[0] == found[2] == 0


@pytest.mark.parametrize("agent", ["q_learning", "double_q_learning", "sarsa"])
def test_tables_break_ties_at_random(agent):
    agent = components(f"agent={agent} env=frozen_lake exploration=greedy").agent
    agent.q.values[..., 1] = -1e-30
    actions = agent.act(np.zeros((1, MANY, 1), int), None)
    assert np.bincount(actions[0]) / MANY == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.01)


def test_boltzmann_follows_the_softmax():
    exploration = Boltzmann(SEEDS, Clock(1, 1, 10), start=2, end=2, fraction=1)
    found = frequencies(exploration, [1000, 1000 + 2 * np.log(3), -np.inf])
    assert found == pytest.approx([0.25, 0.75, 0], abs=0.01) and found[2] == 0


def test_gaussian_noise_has_its_deviation():
    actions = Gaussian(SEEDS, Clock(1, MANY, 10), 0.3, 0.3, 1)(np.full((1, MANY, 2), 0.5))
    assert (actions.mean(), actions.std()) == pytest.approx((0.5, 0.3), abs=0.01)


def test_ornstein_uhlenbeck_noise_remembers_until_the_episode_ends():
    exploration = OrnsteinUhlenbeck(SEEDS, Clock(1, MANY, 10), 0.2, 0.2, 1, theta=0.25)
    first = exploration(np.zeros((1, MANY, 1))).ravel()
    ended = np.arange(MANY) < MANY // 2
    exploration.end_episodes(ended[None])
    second = exploration(np.zeros((1, MANY, 1))).ravel()
    slopes = [np.polyfit(first[where], second[where], 1)[0] for where in (ended, ~ended)]
    assert slopes == pytest.approx([0, 0.75], abs=0.03)


def test_a_schedule_is_linear_and_then_holds():
    clock = Clock(1, 10, 100)
    schedule, values = clock.schedule(1.0, 0.2, fraction=0.4), []
    for _ in range(6):
        values.append(schedule())
        clock.tick()
    assert values == pytest.approx([1, 0.8, 0.6, 0.4, 0.2, 0.2])


def test_on_a_budget_of_episodes_each_run_has_its_own_place_in_a_schedule():
    clock = Clock(2, 1, 10, counts_episodes=True)
    clock.episodes[:] = 5, 10
    assert clock.schedule(1.0, 0.0)().tolist() == [[0.5], [0.0]]
    assert clock.spent() == [1]


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=6))
def test_draws_are_the_generators_own_stream_however_they_are_taken(sizes):
    draws = Draws(Seeds((3, 7)), "test")
    taken = np.concatenate([draws(size)[1] for size in sizes])
    assert (taken == Seeds((7,)).generators("test")[0].random(sum(sizes))).all()
