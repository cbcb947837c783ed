"""The numbers of a comparison. Seeds are the unit, and a run is scored by its final policy."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlx.analysis import across_envs, statistics
from rlx.analysis.arms import Arm, differing_keys, load_arms, shown
from rlx.analysis.verdicts import test_arms
from rlx.errors import UsageError

Row = dict[str, Any]
MAX_POINTS = 100  # on a curve


class Band(NamedTuple):
    """An arm's IQM at each step, with its interval."""

    steps: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """Each table is a list of dicts, ready for `pandas.DataFrame`. NaN marks what is not known."""

    arms: list[Arm]
    summary: list[Row]  # a row an arm
    tests: list[Row]  # a row for each arm and metric, against the baseline
    across_envs: list[Row]  # a row a method, if there are several envs
    differences: list[Row]  # a row for each config key that differs, with a column an arm
    notes: list[str]  # what was left out, and why


def compare(directories: Iterable[str | Path], baseline: str | None = None) -> Comparison:
    arms = load_arms(directories)
    if not any(arm.finished for arm in arms):
        raise UsageError("no run has finished, so there is nothing to compare; see rlx status")
    return Comparison(
        arms=arms,
        summary=[_summarise(arm) for arm in arms],
        tests=test_arms(arms, baseline),
        across_envs=across_envs.aggregate(across_envs.normalised_scores(arms)),
        differences=[
            {"key": key, **{arm.label: shown(arm, key) for arm in arms}}
            for key in differing_keys(arms)
        ],
        notes=[note for arm in arms for note in _notes(arm)],
    )


def band(arm: Arm, metric: str) -> Band | None:
    """The curve over the evaluations in which every run has the metric.

    A3C's runs evaluate at slightly different steps, and runs on a budget of episodes end apart, so
    evaluations are matched by their interval, and a point stands at their mean step.
    """
    every, runs = arm.config["eval.every"] or 1, []
    for curves, result in zip(arm.curves, arm.finished.values(), strict=True):
        points = zip(*curves.get(metric, ([], [])), strict=True)
        runs.append(
            {math.inf if s == result["env_steps"] else s // every: (s, v) for s, v in points}
        )
    shared = sorted(set.intersection(*map(set, runs))) if runs else []
    if not shared:
        return None
    shared = shared[:: -math.ceil(len(shared) / MAX_POINTS)][::-1]
    steps, values = np.array([[run[key] for run in runs] for key in shared]).transpose(2, 0, 1)
    return Band(steps.mean(1), *np.array([statistics.estimate(found) for found in values]).T)


def _summarise(arm: Arm) -> Row:
    returns = statistics.estimate(arm.sample("eval_return"))
    mean = statistics.estimate(arm.sample("eval_return"), trim=0)
    bias = statistics.estimate(arm.sample("overestimation"))
    curves = [np.array(curves["eval/return"]) for curves in arm.curves if "eval/return" in curves]
    areas = [np.trapezoid(y, x) / np.ptp(x) for x, y in curves if len(x) > 1]
    threshold = next((result["reward_threshold"] for result in arm.finished.values()), None)
    solved_at = (
        [] if threshold is None else [x[y >= threshold].min(initial=np.inf) for x, y in curves]
    )
    median = float(np.median(solved_at)) if solved_at else math.nan
    return {
        "arm": arm.label,
        "runs": len(arm.finished),
        "failed": len(arm.failed),
        "unfinished": len(arm.unfinished),
        "duplicates": len(arm.duplicates),
        **dict(zip(("return_iqm", "return_low", "return_high"), returns, strict=True)),
        **dict(zip(("return_mean", "return_mean_low", "return_mean_high"), mean, strict=True)),
        **dict(
            zip(
                ("overestimation_iqm", "overestimation_low", "overestimation_high"),
                bias,
                strict=True,
            )
        ),
        "curve_area_iqm": float(statistics.iqm(np.array(areas))) if areas else math.nan,
        "reached_threshold": int(np.isfinite(solved_at).sum()) if solved_at else math.nan,
        "steps_to_threshold": median if math.isfinite(median) else math.nan,
        "seconds": statistics.estimate(arm.sample("seconds"), trim=0).value,
    }


def _notes(arm: Arm) -> list[str]:
    left_out = {"failed": arm.failed, "unfinished": arm.unfinished, "duplicate": arm.duplicates}
    counts = [f"{len(folders)} {kind}" for kind, folders in left_out.items() if folders]
    notes = [f"{arm.label}: left out {', '.join(counts)}"] if counts else []
    results = arm.finished.values()
    if capped := sum(result["capped_episodes"] for result in results):
        notes.append(f"{arm.label}: eval.max_steps cut {capped} evaluation episodes short")
    if 0 < (known := sum(r["overestimation"] is not None for r in results)) < len(results):
        notes.append(f"{arm.label}: only {known} runs have an overestimation, so none is given")
    return notes
