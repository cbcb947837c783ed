"""Whether two samples differ, and how many seeds it takes to tell.

Two tests are made. One compares means, and is the stronger on bell-shaped scores. The other
compares ranks, and is the stronger on skewed or clustered ones. The better of the two counts, at a
p-value that allows for having had two tries. For few seeds it is held to a count of all
permutations. Nothing is drawn at random, so it can be as small as the seeds warrant.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, ndtri, owens_t, stdtr

from rlx.analysis.statistics import ALPHA

MIN_SEEDS = 5  # in each arm. With fewer, the t-test errs too often on scores that are not normal.
EXACT_UP_TO = 40  # values. The sums of more ranks are as good as normal.
MAX_SPLITS = 13_000  # as many as two samples of 8 have
WORTH_COUNTING = 0.15  # a p above this stays far from a verdict, however it is worked out
MARGIN = 1.1  # on p-values that are not exact, which are a little too small for clustered scores
STEADIER = 4  # the ratio of standard deviations from which a sample is far steadier
TINY = 1e-200  # stands in for a variance of 0
PAIRING_LEVEL = 0.001  # a correlation this unlikely by chance makes a test paired
MAX_SEEDS = 50_000  # an arm, in the largest sweep
POWER = 0.8  # the chance of a verdict that `seeds_needed` aims at


class Test(NamedTuple):
    p: float  # two-sided
    sign: (
        int  # of the difference, first sample less second; or 0 if the tests contradict each other
    )
    paired: bool = False


def test(a: np.ndarray, b: np.ndarray, same_seeds: bool) -> Test:
    """With `same_seeds`, a[i] and b[i] come from one seed.

    Runs of one seed seldom have much in common by their end, and pairing unrelated scores costs
    power. So they are paired only where they are seen to be correlated.
    """
    if min(len(a), len(b)) < MIN_SEEDS:
        return Test(1.0, 0)
    correlation = _evident_correlation(a, b) if same_seeds else 0
    if correlation < 0:  # the unpaired test would take the difference for surer than it is
        return _paired(a - b)
    return min(_paired(a - b), _unpaired(a, b)) if correlation else _unpaired(a, b)


def least_p(first: int, second: int) -> float:
    """The smallest p-value that samples of these sizes can have.

    It is the greatest chance that one coin gives all of one sample heads and all of the other
    tails. A t-test would call that certain.
    """
    if min(first, second) < MIN_SEEDS:
        return 1.0
    heads = first / (first + second)
    return 2 * heads**first * (1 - heads) ** second


def least_seeds(tests: int) -> int:
    """The fewest seeds an arm with which one of this many tests can end in a verdict."""
    return next(n for n in range(MIN_SEEDS, 100) if least_p(n, n) * tests <= ALPHA)


def seeds_needed(p: float, sizes: tuple[int, int], tests: int) -> float:
    """About how many seeds an arm would settle a difference that has this p-value now.

    NaN if it is so slight that no sweep could.
    """
    seeds = 2 / (1 / sizes[0] + 1 / sizes[1])
    seen, needed = -ndtri(p / 2), -ndtri(ALPHA / tests / 2) + ndtri(POWER)
    if seeds * needed**2 > MAX_SEEDS * seen**2:
        return math.nan
    return max(math.ceil(seeds * (needed / seen) ** 2), least_seeds(tests))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false verdict among them is at most α (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted.tolist()


def without_rounding(a: np.ndarray, b: np.ndarray, tolerance: float) -> list[np.ndarray]:
    """The samples, with values that lie within `tolerance` of each other made equal."""
    values, places = np.unique(np.concatenate([a, b]), return_inverse=True)
    for index in np.flatnonzero(np.diff(values) <= tolerance).tolist():
        if values[index + 1] - values[index] <= tolerance:  # still, if that one has just moved
            values[index + 1] = values[index]
    return np.split(values[places], [len(a)])


def _unpaired(a: np.ndarray, b: np.ndarray) -> Test:
    pooled, n = np.concatenate([a, b]), len(a)
    if np.ptp(pooled) == 0:
        return Test(1.0, 0)
    scores, ranks = _centred(pooled), _ranks(pooled)
    by_means = Test(
        float(_t_test(scores, _splits(n, len(b), every=False))[0]), _sign(scores[:n].sum())
    )
    excess = ranks[:n].sum() - n * ranks.mean()
    # Where one sample is more spread out, the rank test alone would take spread for height.
    unequal = max(_brunner_munzel(a, b, ranks), _sign_test(a, b))
    by_ranks = Test(max(float(_rank_sum_p(ranks, n, excess)), unequal), _sign(excess))
    p, sign, _ = _better(by_means, by_ranks, _cosine(scores, _centred(ranks)))
    if p < WORTH_COUNTING and math.comb(len(pooled), n) <= MAX_SPLITS:
        p = float(np.clip(p, *_counted(scores, ranks, n)))
    return Test(max(p, min(by_means.p, unequal), least_p(n, len(b))), sign)


def _counted(scores: np.ndarray, ranks: np.ndarray, n: int) -> tuple[float, float]:
    """Bounds on p, from making both tests on every way to split the scores into two samples.

    It is the share of splits that look more different than the real one, and half of those that
    look just as different (Lancaster's mid-p). The bounds leave open how the real one counts.
    """
    splits = _splits(n, len(scores) - n, every=True)
    p = np.minimum(_t_test(scores, splits), _rank_sum_p(ranks, n, splits @ _centred(ranks)))
    beyond, as_far = np.mean(p < p[0] * (1 - 1e-9)), np.mean(p <= p[0] * (1 + 1e-9))
    middle, own = (beyond + as_far) / 2, (2 if 2 * n == len(scores) else 1) / len(splits)
    return middle if beyond else 0.0, MARGIN * (middle + own / 2)


@lru_cache(32)
def _splits(n: int, m: int, every: bool) -> np.ndarray:
    """[splits, n + m], with 1 for the members of the first sample. The real split comes first."""
    members = list(combinations(range(n + m), n)) if every else [range(n)]
    splits = np.zeros((len(members), n + m))
    np.put_along_axis(splits, np.array(members), 1, axis=1)
    return splits


def _paired(differences: np.ndarray) -> Test:
    """The t-test of the differences, and Wilcoxon's signed-rank test."""
    n, d = len(differences), differences[differences != 0]
    if not len(d):
        return Test(1.0, 0, True)
    by_means = Test(float(_t(d.sum() / n, differences.var(ddof=1) / n, n - 1)), _sign(d.sum()))
    ranks = _ranks(np.abs(d))
    excess = ranks @ np.sign(d) / 2
    by_ranks = Test(float(_rank_sum_p(ranks, None, excess)), _sign(excess))
    p, sign, _ = _better(by_means, by_ranks, _cosine(np.abs(d), ranks))
    least = 2 * 0.5 ** len(d)  # the chance that all differences have one sign
    return Test(least if abs(np.sign(d).sum()) == len(d) else max(p, least), sign, True)


def _t_test(scores: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """Welch's p for each split. Where the sizes differ, a small sample that happens to be even
    would fool that test, so Student's must agree."""
    sides = np.stack([splits, 1 - splits])
    sizes = sides[:, :1].sum(-1)
    means = sides @ scores / sizes
    squares = (sides @ scores**2 - sizes * means**2).clip(min=0)
    gap, errors = means[0] - means[1], squares / (sizes * (sizes - 1))
    p = _t(gap, errors.sum(0), _freedom(errors, sizes))
    if sizes[0] == sizes[1]:
        return p
    freedom = len(scores) - 2
    return np.maximum(p, _t(gap, squares.sum(0) / freedom * (1 / sizes).sum(), freedom))


def _brunner_munzel(a: np.ndarray, b: np.ndarray, ranks: np.ndarray) -> float:
    """The p of their rank test (2000), which allows for unequal spreads in large samples."""
    sizes = np.array([len(a), len(b)])
    beaten = (ranks[: len(a)] - _ranks(a), ranks[len(a) :] - _ranks(b))
    errors = sizes * np.array([counts.var(ddof=1) for counts in beaten])
    return float(_t(beaten[0].sum() - sizes.prod() / 2, errors.sum(), _freedom(errors, sizes)))


def _sign_test(a: np.ndarray, b: np.ndarray) -> float:
    """If one sample is far steadier, ranks only tell on which side of it the other's scores fall,
    as a coin could. 0 if neither is, or if it is steady because it lies at a ceiling or floor."""
    steady, wide = sorted((a, b), key=np.std)
    if wide.std() < STEADIER * steady.std():
        return 0.0
    centre = np.median(steady)
    if centre in (min(a.min(), b.min()), max(a.max(), b.max())):
        return 0.0
    below, above = np.sum(wide < centre), np.sum(wide > centre)
    return min(1.0, 2 * float(bdtr(min(below, above), below + above, 0.5)))


def _freedom(errors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Welch's degrees of freedom, from two samples' squared standard errors."""
    shares = (errors + TINY) / (errors + TINY).sum(0)
    return 1 / (shares**2 / (sizes - 1)).sum(0)


def _better(by_means: Test, by_ranks: Test, correlation: float) -> Test:
    """The smaller p, made the chance that either of two correlated normal scores gets as far."""
    p, sign, _ = min(by_means._replace(p=MARGIN * by_means.p), by_ranks)
    if by_means.sign != by_ranks.sign and max(by_means.p, by_ranks.p) <= ALPHA:
        sign = 0
    slope = math.sqrt(max(1 - correlation, 0) / (1 + correlation))
    return Test(min(1.0, p + 4 * float(owens_t(ndtri(p / 2), slope))), sign)


def _t(gap: Any, variance: Any, freedom: Any) -> np.ndarray:
    """The two-sided p of a gap, by Student's distribution."""
    return 2 * stdtr(freedom, -np.abs(gap) / np.sqrt(variance + TINY))


def _rank_sum_p(ranks: np.ndarray, size: int | None, excess: Any) -> np.ndarray:
    """The chance that `size` of the ranks, or any subset, add up to this far off their mean."""
    if (count := len(ranks)) > EXACT_UP_TO:
        variance = ranks.var(ddof=1) * size * (1 - size / count) if size else ranks @ ranks / 4
        return _t(excess, variance, math.inf)
    distances, tails = _tails(tuple(np.sort(2 * ranks).astype(int).tolist()), size)
    return tails[distances.searchsorted(2 * np.abs(excess) - 1e-6)]


@lru_cache(1024)
def _tails(numbers: tuple[int, ...], size: int | None) -> tuple[np.ndarray, np.ndarray]:
    """How far the sum of a random subset can be from its mean, and the chance of at least that."""
    counts = np.zeros((len(numbers) + 1, sum(numbers) + 1))  # by the subset's size and its sum
    counts[0, 0] = 1
    for number in numbers:
        counts[1:, number:] += counts[:-1, :-number].copy()
    found = counts.sum(0) if size is None else counts[size]
    sums, chances = np.arange(len(found)), found / found.sum()
    order = np.argsort(distances := np.abs(sums - sums @ chances))
    return distances[order], chances[order][::-1].cumsum()[::-1].clip(max=1)


def _evident_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """The weaker of Pearson's, which one outlier can make, and Spearman's. 0 if chance could
    explain it, as it always could among a few distinct values."""
    if min(len(np.unique(a)), len(np.unique(b))) < MIN_SEEDS:
        return 0.0
    pairs, freedom = ((a, b), (_ranks(a), _ranks(b))), len(a) - 2
    r = min((_cosine(_centred(x), _centred(y)) for x, y in pairs), key=abs)
    return r if _t(r, max(1 - r**2, 0) / freedom, freedom) <= PAIRING_LEVEL else 0.0


def _sign(value: float) -> int:
    return int(np.sign(value))


def _centred(values: np.ndarray) -> np.ndarray:
    """Exactly 0 if all are equal, which less a rounded mean they would not be."""
    shifted = values - values[0]
    return shifted - shifted.mean()


def _cosine(x: np.ndarray, y: np.ndarray) -> float:
    return float(x @ y / (np.linalg.norm(x) * np.linalg.norm(y) or 1))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 1 up. Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2
