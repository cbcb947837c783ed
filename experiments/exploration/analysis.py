"""The final return of every seed. The verdicts are in the report's tests."""

from pathlib import Path

from rlx.analysis.arms import load_arms
from rlx.analysis.figures import draw_scores
from rlx.analysis.report_folder import report_folder


def main(out: Path) -> None:
    draw_scores(report_folder(out) / "study", load_arms([out]))
