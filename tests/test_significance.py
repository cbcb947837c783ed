import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlx.analysis import significance

LEVEL = 0.05 / 4  # for the first of the four tests on two arms
SAMPLES = st.lists(st.integers(-9, 9), min_size=5, max_size=25).map(lambda x: np.array(x, float))
SHAPES = {
    "normal": lambda rng, size, gain: rng.normal(size=size) + gain,
    "skewed": lambda rng, size, gain: rng.exponential(size=size) + gain,
    "capped": lambda rng, size, gain: np.minimum(rng.normal(size=size) + gain, 0),
}


def p_values(first, second, same_seeds=True):
    pairs = zip(first, second, strict=True)
    return np.array([significance.test(a, b, same_seeds).p for a, b in pairs])


@given(SAMPLES, SAMPLES)
def test_the_order_and_the_units_of_the_scores_change_nothing(a, b):
    found, swapped = significance.test(a, b, False), significance.test(b, a, False)
    assert 0 < found.p <= 1 and swapped.p == pytest.approx(found.p)
    assert found.p > 0.5 or swapped.sign == -found.sign
    assert significance.test(1024 * a + 7, 1024 * b + 7, False).p == pytest.approx(found.p)


@pytest.mark.parametrize(("first", "second"), [(12, 12), (10, 25), (60, 60)])
def test_p_is_a_little_above_the_smaller_of_welchs_and_the_rank_tests(first, second):
    rng = np.random.default_rng(first)
    a, b = rng.normal(size=first) + 4 / math.sqrt(first), rng.normal(size=second)
    welch, student = (stats.ttest_ind(a, b, equal_var=pooled).pvalue for pooled in (False, True))
    better = min(max(welch, student), stats.mannwhitneyu(a, b, method="exact").pvalue)
    assert better < significance.test(a, b, False).p < 1.6 * better


@pytest.mark.parametrize("seeds", [5, 10])
@pytest.mark.parametrize("shape", SHAPES)
def test_false_verdicts_are_rare_and_true_ones_as_common_as_with_the_usual_tests(shape, seeds):
    rng = np.random.default_rng(seeds)
    assert np.mean(p_values(*SHAPES[shape](rng, (2, 800, seeds), 0)) <= 0.05) <= 0.06
    a, b = (SHAPES[shape](rng, (200, seeds), side * 2.7 / math.sqrt(seeds)) for side in (1, -1))
    with warnings.catch_warnings(action="ignore"):  # about samples that are constant
        usual = [stats.mannwhitneyu(a, b, axis=1), stats.ttest_ind(a, b, axis=1, equal_var=False)]
    best = max(np.mean(found.pvalue <= LEVEL) for found in usual)
    assert best > 0.3 and np.mean(p_values(a, b) <= LEVEL) > best - 0.1


@pytest.mark.parametrize("seeds", [5, 8, 16, 50])
@pytest.mark.parametrize(
    "scores",
    [
        lambda x: (0 * x - 13.1, 0 * x - 17.3),
        lambda x: (0 * x + 500, 9 + x),
        lambda x: (np.exp(9 * x) + 1, -np.exp(9 * x[::-1])),
    ],
    ids=["constant", "at the ceiling", "long tails"],
)
def test_arms_that_never_overlap_get_a_verdict(seeds, scores):
    a, b = scores(np.random.default_rng(0).normal(size=seeds))
    found = significance.test(a, b, same_seeds=True)
    assert found.p <= LEVEL and found.sign == 1


def test_p_can_be_as_small_as_any_number_of_arms_needs():
    a, b = np.random.default_rng(0).normal([[100], [0]], size=(2, 500))
    assert significance.test(a, b, True).p < 0.05 / (4 * 100_000)


def test_no_p_is_smaller_than_a_coin_could_explain():
    assert significance.test(np.ones(5), np.zeros(5), False).p == 2 * 0.5**10
    assert significance.test(np.ones(4), np.zeros(4), False).p == 1
    assert [significance.least_seeds(tests) for tests in (4, 25, 26, 404)] == [5, 5, 6, 7]


def test_correlated_seeds_are_paired_whichever_way_they_lean():
    rng = np.random.default_rng(0)
    shared, own = rng.normal(size=(2, 400, 12))
    assert np.mean(p_values(shared + own / 10 + 0.3, shared) <= LEVEL) > 0.9
    assert np.mean(p_values(shared + own / 10 + 0.3, shared, same_seeds=False) <= LEVEL) < 0.1
    assert np.mean(p_values(own / 10 - shared, shared) <= 0.05) <= 0.06
    assert np.mean(p_values(own / 10 - shared, shared, same_seeds=False) <= 0.05) > 0.1


def test_a_few_seeds_against_many_lopsided_ones_raise_no_false_alarms():
    scores = np.random.default_rng(0).normal(size=(800, 55)).clip(max=0)
    assert np.mean(p_values(scores[:, :5], scores[:, 5:], False) <= LEVEL) <= 0.02


@pytest.mark.parametrize("seeds", [5, 10])
def test_a_wider_spread_is_not_taken_for_a_higher_score(seeds):
    spread, steady = np.random.default_rng(0).normal(size=(2, 800, seeds))
    assert np.mean(p_values(spread, steady / 20, False) <= LEVEL) <= 0.02


def test_one_odd_seed_in_both_arms_does_not_make_them_paired():
    a, b = np.array([[-13.0] * 5 + [-15], [-19] * 5 + [-17]])
    assert significance.test(a, b, same_seeds=True).p <= LEVEL


def test_values_are_merged_only_within_the_tolerance():
    merged = significance.without_rounding(np.arange(0.0, 6, 2), np.arange(1.0, 6, 2), 1.5)
    assert [sample.tolist() for sample in merged] == [[0, 2, 4]] * 2


def test_the_seeds_needed_are_those_of_the_textbook_and_do_settle_it():
    p = 2 * stats.norm.sf(0.5 * math.sqrt(16 / 2))  # half a deviation, seen in 16 seeds an arm
    assert significance.seeds_needed(p, (16, 16), tests=1) == 63
    needed = significance.seeds_needed(p, (16, 16), tests=4)
    a, b = np.random.default_rng(0).normal([[[0.5]], [[0]]], size=(2, 300, needed))
    assert np.mean(p_values(a, b) <= LEVEL) == pytest.approx(0.8, abs=0.08)
    assert math.isnan(significance.seeds_needed(1.0, (16, 16), tests=1))


def test_holms_correction():
    assert significance.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
