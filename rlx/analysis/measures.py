"""One number a run, for each metric that arms are compared on."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from rlx.analysis.arms import Arm
from rlx.recording.folder import Result


class Metric(NamedTuple):
    logged: str  # the curve under `eval/` that it comes from
    whole_run: bool  # the curve's mean, or else its last value


METRICS = {
    "return": Metric("return", False),
    "overestimation": Metric("overestimation", False),
    "curve_area": Metric("return", True),
    "mean_overestimation": Metric("overestimation", True),
}
FINAL = {"return": "eval_return", "overestimation": "overestimation"}  # in result.json

# A run's evaluations. The key is the step at which one was due, which lets those of different
# runs be matched, and the value the step at which it was made, with what it found.
Evaluations = dict[float, tuple[int, float]]


def measure(arm: Arm, metric: str, due: Collection[float] | None = None) -> dict[int, float]:
    """By seed, over all evaluations or over those `due`. Empty unless every run has the metric."""
    logged, whole_run = METRICS[metric]
    scores: dict[int, float | None] = {}
    if due is None and not whole_run:
        counted = [r for r in arm.finished.values() if _counts(arm, logged, r, r["env_steps"])]
        scores = {result["seed"]: result[FINAL[logged]] for result in counted}
    elif wanted := sorted(shared_steps(arm) if due is None else due)[0 if whole_run else -1 :]:
        for result, run in evaluations(arm, logged):
            if _counts(arm, logged, result, wanted[0]):
                points = [run[step] for step in wanted] if run.keys() >= {*wanted} else []
                scores[result["seed"]] = _mean(points) if len(points) > whole_run else None
    known = {seed: s for seed, s in sorted(scores.items()) if s is not None and math.isfinite(s)}
    return known if len(known) == len(scores) else {}


def sample(arm: Arm, metric: str) -> np.ndarray:
    return np.array(list(measure(arm, metric).values()))


def evaluations(arm: Arm, logged: str) -> Iterator[tuple[Result, Evaluations]]:
    config = arm.config
    every, envs = config["eval.every"] or 1, config.get("env.num_envs", 1)
    lateness = math.inf if config.get("agent.workers", 1) != 1 else envs  # A3C's workers run ahead
    for curves, result in zip(arm.curves, arm.finished.values(), strict=True):
        run: Evaluations = {}
        for step, value in zip(*curves.get(f"eval/{logged}", ([], [])), strict=True):
            due: float = step - step % every if step % every < lateness else step
            if step == result["env_steps"]:
                due = config["total_steps"] or math.inf
            if _counts(arm, logged, result, step):
                run.setdefault(due, (step, value))
        yield result, run


def shared_steps(arm: Arm) -> set[float]:
    """When every run of the arm was due an evaluation."""
    runs = [set(run) for _, run in evaluations(arm, "return")]
    return set.intersection(*runs) if runs else set()


def is_biased(arm: Arm) -> bool:
    """Whether all its overestimations come from a release before 0.3.0, whose mean over episodes
    favoured the short ones."""
    return not any(_is_unbiased(result, result["env_steps"]) for result in arm.finished.values())


def size(arm: Arm, metric: str) -> float:
    """How large the numbers are that a metric was worked out from, which sets their rounding."""
    names = ["eval/return"] if METRICS[metric].logged == "return" else ["eval/value"]
    last = [abs(curves[name][1][-1]) for curves in arm.curves for name in names if name in curves]
    return float(np.median(last)) if last else 0.0


def _counts(arm: Arm, logged: str, result: Result, step: float) -> bool:
    """Old measures of overestimation count only in an arm that has no new ones."""
    return logged != "overestimation" or _is_unbiased(result, step) or is_biased(arm)


def _is_unbiased(result: Result, step: float) -> bool:
    return step > result.get("unbiased_after", math.inf)


def _mean(points: list[tuple[int, float]]) -> float:
    """The area under a curve, divided by its length."""
    steps, values = np.array(points).T
    return float(np.trapezoid(values, steps) / np.ptp(steps) if len(points) > 1 else values[0])
