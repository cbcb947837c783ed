"""Estimates, 95% intervals and tests. The last axis of every sample runs over seeds."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

ALPHA = 0.05
BOOTSTRAP_FROM = 6  # seeds. Fewer cannot span a 95% interval, however they are resampled.
RESAMPLES = 5_000
MAX_DRAWS = 1_000_000  # large samples get fewer resamples, down to 1,000


class Estimate(NamedTuple):
    """`low` and `high` are NaN where there are too few seeds for an interval."""

    value: float
    low: float = math.nan
    high: float = math.nan


class Test(NamedTuple):
    p: float
    least_p: float  # the smallest that any outcome with this many seeds could give


def iqm(sample: np.ndarray) -> np.ndarray:
    """The interquartile mean: the mean of the middle half (Agarwal et al. 2021)."""
    return trimmed_mean(sample, 0.25)


def trimmed_mean(sample: np.ndarray, trim: float) -> np.ndarray:
    size = sample.shape[-1]
    cut = int(trim * size)
    return np.sort(sample)[..., cut : size - cut].mean(-1)


def estimate(sample: Sequence[float] | np.ndarray, trim: float = 0.25) -> Estimate:
    """The IQM, or with `trim=0` the mean, and its interval."""
    values = np.sort(sample)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    centre = float(trimmed_mean(values, trim))
    if len(values) >= BOOTSTRAP_FROM:
        resampled = trimmed_mean(values[_resample(len(values))[0]], trim)
        return Estimate(centre, *_percentiles(resampled, len(values)))
    if trim == 0 or values[0] == values[-1]:
        return Estimate(centre)  # so few say little of a tail, and nothing if all hit a ceiling
    # Student's interval on the winsorised variance (Tukey and McLaughlin 1963), widened to hold
    # every seed: on its own it is far too narrow where scores are capped.
    cut = int(trim * len(values))
    kept = len(values) - 2 * cut
    squares = len(values) * values.clip(values[cut], values[-cut - 1]).var()
    margin = float(stdtrit(kept - 1, 1 - ALPHA / 2) * math.sqrt(squares / (kept * (kept - 1))))
    return Estimate(
        centre, min(centre - margin, float(values[0])), max(centre + margin, float(values[-1]))
    )


def difference(a: np.ndarray, b: np.ndarray, paired: bool) -> Estimate:
    """IQM(a) - IQM(b). Paired samples are resampled together."""
    value, fewest = float(iqm(a) - iqm(b)), min(len(a), len(b))
    if fewest < BOOTSTRAP_FROM:
        return Estimate(value)
    first, second = _resample(len(a)) * 2 if paired else _resample(len(a), len(b))
    return Estimate(value, *_percentiles(iqm(a[first]) - iqm(b[second]), fewest))


def stratified(
    samples: Sequence[np.ndarray], statistic: Callable[[np.ndarray], np.ndarray]
) -> Estimate:
    """A statistic of several envs' runs together, with each env's seeds resampled on their own."""
    value, sizes = float(statistic(np.concatenate(samples))), [len(s) for s in samples]
    if min(sizes) < BOOTSTRAP_FROM:
        return Estimate(value)
    resampled = [sample[rows] for sample, rows in zip(samples, _resample(*sizes), strict=True)]
    return Estimate(value, *_percentiles(statistic(np.concatenate(resampled, -1)), min(sizes)))


def probability_of_improvement(a: np.ndarray, b: np.ndarray) -> float:
    """The chance that a run of `a` scores above one of `b`. A tie counts half."""
    ordered = np.sort(b)
    beaten = np.searchsorted(ordered, a, "left") + np.searchsorted(ordered, a, "right")
    return float(beaten.mean() / (2 * len(b)))


def permutation_test(a: np.ndarray, b: np.ndarray, paired: bool) -> Test:
    """The two-sided test of IQM(a) - IQM(b), exact where the permutations are few enough."""
    n, pooled = len(a), np.concatenate([a, b])
    count = 2**n if paired else math.comb(len(pooled), n)
    draws = _resamples(len(pooled)) * 4
    exact, rng = count <= draws, np.random.default_rng(0)
    if paired:
        swap = (
            np.arange(count)[:, None] >> np.arange(n) & 1
            if exact
            else rng.integers(2, size=(draws, n))
        )
        first, second = np.where(swap, b, a), np.where(swap, a, b)
    else:
        if exact:
            chosen = np.zeros((count, len(pooled)), bool)
            np.put_along_axis(
                chosen, np.array([*itertools.combinations(range(len(pooled)), n)]), True, 1
            )
        else:
            chosen = rng.permuted(np.tile(np.arange(len(pooled)) < n, (draws, 1)), axis=1)
        everything = np.broadcast_to(pooled, chosen.shape)
        first, second = (everything[side].reshape(len(chosen), -1) for side in (chosen, ~chosen))
    tolerance = 1e-12 * np.abs(pooled).max()
    as_extreme = np.abs(iqm(first) - iqm(second)) >= abs(iqm(a) - iqm(b)) - tolerance
    if exact:
        return Test(float(as_extreme.mean()), (2 if n == len(b) else 1) / count)
    return Test(float(as_extreme.sum() + 1) / (draws + 1), 1 / (draws + 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false verdict among them is at most α (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted.tolist()


def _resamples(size: int) -> int:
    return max(1_000, min(RESAMPLES, MAX_DRAWS // size))


def _resample(*sizes: int) -> list[np.ndarray]:
    """Indices to resample each sample with. They are always the same, and so is a report."""
    rng = np.random.default_rng(0)
    return [rng.integers(size, size=(_resamples(sum(sizes)), size)) for size in sizes]


def _percentiles(resampled: np.ndarray, seeds: int) -> list[float]:
    """The expanded percentile interval (Hesterberg 2015). The plain one is too narrow."""
    tail = ndtr(math.sqrt(seeds / (seeds - 1)) * stdtrit(seeds - 1, ALPHA / 2))
    return np.quantile(resampled, [tail, 1 - tail]).tolist()
