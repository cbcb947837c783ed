import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlx.analysis import statistics

SAMPLES = st.lists(st.integers(-500, 500), min_size=2, max_size=30).map(np.array)


@given(SAMPLES)
def test_the_iqm_is_scipys_trimmed_mean_and_lies_in_its_interval(sample):
    value, low, high = statistics.estimate(sample)
    assert value == pytest.approx(stats.trim_mean(sample, 0.25))
    assert low <= value <= high or (len(sample) < 6 and np.ptp(sample) == 0)
    np.testing.assert_equal(statistics.estimate(sample[::-1]), (value, low, high))


def test_few_seeds_get_students_interval_or_none():
    sample = [1.0, 2.0, 6.0]
    expected = stats.t.interval(0.95, 2, np.mean(sample), stats.sem(sample))
    assert statistics.estimate(sample)[1:] == pytest.approx(expected)
    for sample, trim in (([1.0], 0.25), ([500.0] * 3, 0.25), ([1.0, 2.0, 6.0], 0)):
        assert np.isnan(statistics.estimate(sample, trim)[1:]).all()


@given(SAMPLES, SAMPLES)
def test_the_probability_of_improvement_is_mann_and_whitneys(a, b):
    expected = stats.mannwhitneyu(a, b).statistic / (len(a) * len(b))
    assert statistics.probability_of_improvement(a, b) == pytest.approx(expected)


def test_pairing_takes_out_what_the_seeds_share():
    shared = np.random.default_rng(0).normal(size=12) * 100
    assert statistics.difference(shared + 1, shared, paired=True) == pytest.approx((1, 1, 1))
    assert statistics.difference(shared + 1, shared, paired=False).low < -10


def test_a_stratified_interval_holds_each_envs_share_fixed():
    assert statistics.stratified([np.zeros(8), np.ones(8)], statistics.iqm) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize(("cap", "truth"), [(np.inf, 0), (0, -0.162)])
def test_intervals_cover_about_what_they_claim(seeds, cap, truth):
    samples = np.random.default_rng(seeds).normal(size=(500, seeds)).clip(max=cap)
    intervals = [found for found in map(statistics.estimate, samples) if not np.isnan(found.low)]
    assert len(intervals) > 400
    assert 0.92 <= np.mean([low <= truth <= high for _, low, high in intervals]) <= 0.99


@pytest.mark.parametrize("seeds", [8, 16])
def test_the_means_interval_covers_on_lopsided_scores_too(seeds):
    samples = np.random.default_rng(seeds).normal(size=(500, seeds)).clip(max=0)
    intervals = [statistics.estimate(sample, trim=0) for sample in samples]
    assert np.mean([low <= -0.3989 <= high for _, low, high in intervals]) >= 0.93


def test_five_seeds_rule_out_some_difference():
    pairs = np.random.default_rng(0).normal([[1], [0]], size=(300, 2, 5))
    intervals = [statistics.difference(a, b, paired=False) for a, b in pairs]
    assert np.mean([low <= 1 <= high for _, low, high in intervals]) >= 0.95
    assert np.median([high - low for _, low, high in intervals]) < 7
