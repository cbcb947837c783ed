"""The share of runs that go left in each episode. Such an episode has two steps, not one."""

from pathlib import Path

import numpy as np

from rlx.analysis.arms import load_arms
from rlx.analysis.figures import figure, styles
from rlx.analysis.report_folder import report_folder
from rlx.analysis.terminal import print_table


def main(out: Path) -> None:
    left = {
        arm.label: 100 * np.mean([[n == 2 for *_, n in run.episodes()] for run in arm.finished], 0)
        for arm in load_arms([out])
    }
    rows = [
        {
            "arm": label,
            "peak": f"{share.max():.1f}% in episode {share.argmax() + 1}",
            "episode 22": f"{share[21:22].mean():.1f}%",
            "last 10 episodes": f"{share[-10:].mean():.1f}%",
        }
        for label, share in left.items()
    ]
    print_table("Runs that go left", rows)
    with figure(report_folder(out) / "study") as ((axes,),):
        for label, style in styles(list(left)).items():
            axes.plot(np.arange(len(left[label])) + 1, left[label], **style)
        axes.axhline(5, color="grey", linewidth=0.8, label="the least that ε allows")
        axes.set(xlabel="episode", ylabel="% of runs that go left", ylim=(0, 100))
