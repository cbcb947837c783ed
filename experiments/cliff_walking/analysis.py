"""What each agent earns while it explores, beside what its greedy path is worth."""

from pathlib import Path

import numpy as np

from rlx.analysis.arms import load_arms
from rlx.analysis.figures import figure, styles
from rlx.analysis.report_folder import report_folder
from rlx.analysis.statistics import estimate
from rlx.analysis.terminal import print_table
from rlx.analysis.wording import interval

SMOOTHING = 10  # episodes


def main(out: Path) -> None:
    arms, rows = load_arms([out]), []
    looks = styles([arm.label for arm in arms])
    with figure(report_folder(out) / "study") as ((axes,),):
        for arm in arms:
            returns = np.array([[score for _, score, _ in run.episodes()] for run in arm.finished])
            smooth = np.convolve(returns.mean(0), np.ones(SMOOTHING) / SMOOTHING, "valid")
            axes.plot(np.arange(len(smooth)) + SMOOTHING, smooth, **looks[arm.label])
            online = estimate(returns[:, -100:].mean(1), trim=0)
            greedy = np.unique(arm.sample("eval_return"), return_counts=True)
            paths = ", ".join(f"{score:.0f} ({runs})" for score, runs in zip(*greedy, strict=True))
            rows.append(
                {"arm": arm.label, "last 100 episodes": interval(*online), "greedy (runs)": paths}
            )
        axes.set(xlabel="episode", ylabel="mean return while exploring", ylim=(-100, 0))
    print_table("Return", rows)
