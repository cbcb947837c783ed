"""Scores over several envs: normalised, aggregated, and as profiles (Agarwal et al. 2021)."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from rlx.analysis import statistics
from rlx.analysis.arms import Arm

THRESHOLDS = np.linspace(0, 1, 41)

Scores = dict[str, list[np.ndarray]]  # for each method, its runs' scores on each env


def normalised_scores(arms: Sequence[Arm]) -> Scores:
    """On each env the worst run is 0 and the best 1. Only methods that ran on every env count."""
    by_env: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for arm in arms:
        if arm.finished:
            by_env[arm.env][arm.method] = arm.sample("eval_return")
    if len(by_env) < 2:
        return {}
    scores: Scores = defaultdict(list)
    for samples in by_env.values():
        pooled = np.concatenate(list(samples.values()))
        for method, sample in samples.items():
            scores[method].append((sample - pooled.min()) / (np.ptp(pooled) or 1))
    return {method: found for method, found in scores.items() if len(found) == len(by_env)}


def aggregate(scores: Scores) -> list[dict[str, Any]]:
    rows = []
    for method, samples in scores.items():
        value, low, high = statistics.stratified(samples, statistics.iqm)
        counts = {"envs": len(samples), "runs": sum(map(len, samples))}
        rows.append(
            {"method": method, **counts, "score_iqm": value, "score_low": low, "score_high": high}
        )
    return rows


def profile(samples: list[np.ndarray]) -> np.ndarray:
    """[thresholds, 3]: the share of runs that score above each threshold, with its interval."""
    return np.array([statistics.stratified(samples, partial(_above, t)) for t in THRESHOLDS])


def _above(threshold: float, scores: np.ndarray) -> np.ndarray:
    return (scores > threshold).mean(-1)
