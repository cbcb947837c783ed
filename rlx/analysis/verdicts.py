"""Tests each arm against its baseline, and says in words what the seeds can support."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlx.analysis import statistics
from rlx.analysis.arms import Arm, parts
from rlx.errors import UsageError, suggest

METRICS = {"return": "eval_return", "overestimation": "overestimation"}


def test_arms(arms: Sequence[Arm], baseline: str | None) -> list[dict[str, Any]]:
    """A row for each arm and metric. Holm's correction covers all the rows."""
    pairs = [(a, b, metric) for a, b in _pair_up(arms, baseline) for metric in METRICS]
    pairs = [(a, b, m) for a, b, m in pairs if a.scores(METRICS[m]) and b.scores(METRICS[m])]
    rows: list[dict[str, Any]] = []
    tests = []
    for arm, base, metric in pairs:
        ours, theirs = arm.sample(METRICS[metric]), base.sample(METRICS[metric])
        paired = arm.scores(METRICS[metric]).keys() == base.scores(METRICS[metric]).keys()
        value, low, high = statistics.difference(ours, theirs, paired)
        tests.append(statistics.permutation_test(ours, theirs, paired))
        rows.append(
            {
                "arm": arm.label,
                "baseline": base.label,
                "metric": metric,
                "difference": value,
                "difference_low": low,
                "difference_high": high,
                "probability_higher": statistics.probability_of_improvement(ours, theirs),
                "paired": paired,
                "p": tests[-1].p,
            }
        )
    adjusted = statistics.holm([test.p for test in tests])
    for row, test, p, (arm, base, _) in zip(rows, tests, adjusted, pairs, strict=True):
        if p <= statistics.ALPHA:
            verdict = "higher" if row["difference"] > 0 else "lower"
        elif test.least_p * len(tests) > statistics.ALPHA:
            verdict = "too few seeds to tell"
        else:
            verdict = "no difference shown"
        if failed := len(arm.failed) + len(base.failed):
            verdict += f", leaving out {failed} failed"
        row.update(p_holm=p, verdict=verdict)
    return rows


def _pair_up(arms: Sequence[Arm], baseline: str | None) -> list[tuple[Arm, Arm]]:
    """Each arm with the baseline on its env whose label is most like its own.

    With no baseline named, it is the first arm on that env.
    """
    if baseline is None:
        bases = list({arm.env: arm for arm in reversed(arms) if arm.finished}.values())
    else:
        bases = [arm for arm in arms if arm.label == baseline]
        bases = bases or [arm for arm in arms if set(parts(baseline)) <= _names(arm)]
        if not bases:
            labels = [arm.label for arm in arms]
            hint = suggest(baseline, labels) or f"; the arms are {'  '.join(labels)}"
            raise UsageError(f"--baseline {baseline} is not an arm{hint}")
    pairs = []
    for arm in arms:
        near = [base for base in bases if base.env == arm.env]
        if near and arm not in bases:
            likeness = [len(set(parts(arm.label)) & set(parts(base.label))) for base in near]
            pairs.append((arm, near[int(np.argmax(likeness))]))
    return pairs


def _names(arm: Arm) -> set[str]:
    """What picks out an arm: `agent=dqn`, or just `dqn`."""
    return {name for part in parts(arm.label) for name in (part, part.partition("=")[2])}
