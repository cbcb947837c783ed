"""How far apart the seeds of one recipe end up."""

from pathlib import Path

import numpy as np

from rlx.analysis.arms import load_arms
from rlx.analysis.figures import draw_scores
from rlx.analysis.report_folder import report_folder
from rlx.analysis.terminal import print_table


def main(out: Path) -> None:
    arms, rows = load_arms([out]), []
    for arm in arms:
        scores = arm.sample("eval_return")
        figures = {
            "mean": scores.mean(),
            "worst seed": scores.min(),
            "median": np.median(scores),
            "best seed": scores.max(),
            "deviation over episodes": np.mean([c["eval/return_std"][1][-1] for c in arm.curves]),
        }
        rows.append({"arm": arm.label, **{name: f"{x:.1f}" for name, x in figures.items()}})
    print_table("The spread of the final return", rows)
    draw_scores(report_folder(out) / "study", arms)
