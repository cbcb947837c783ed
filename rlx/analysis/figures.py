"""Figures fit for a paper. Lines differ in dashes, and in colours safe for the colour-blind."""

import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlx.analysis import across_envs
from rlx.analysis.arms import Arm
from rlx.analysis.comparison import Band
from rlx.analysis.statistics import estimate

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe-Ito
DASHES = ("-", "--", "-.", ":")
MAX_LINES = 12
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, which publishers ask for
    "text.parse_math": False,  # a label with $ in it is still text
}

Bands = Mapping[str, Mapping[Arm, Band]]  # by metric, then by arm


@contextmanager
def figure(file: Path, rows: int = 1, columns: int = 1) -> Iterator[np.ndarray]:
    """A grid of axes, saved as `file` in PNG and PDF with one legend for all that is labelled."""
    with matplotlib.rc_context(STYLE):
        page = Figure(figsize=(max(3.6 * columns, 5), 2.7 * rows), layout="constrained")
        grid = page.subplots(rows, columns, squeeze=False)
        yield grid
        artists = [artist for axes in grid.flat for artist in axes.lines]
        lines = {
            str(a.get_label()): a for a in artists if not str(a.get_label()).startswith("_child")
        }
        if lines:
            labels = [textwrap.fill(label, 70) for label in lines]
            across = max(1, int(page.get_figwidth() * 14 // (max(map(len, labels)) + 8)))
            page.legend(lines.values(), labels, loc="outside lower center", ncols=across)
            page.set_figheight(page.get_figheight() + 0.2 * -(-len(labels) // across))
        file.parent.mkdir(parents=True, exist_ok=True)
        page.savefig(file.with_suffix(".png"), dpi=200)
        page.savefig(file.with_suffix(".pdf"), metadata={"CreationDate": None})


def styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    looks = zip(names, itertools.cycle(COLOURS), itertools.cycle(DASHES))
    return {name: {"label": name, "color": c, "linestyle": d} for name, c, d in looks}


def draw_band(axes: Axes, band: Band, style: Mapping[str, Any]) -> None:
    if len(band.steps) == 1:
        axes.vlines(band.steps, band.low, band.high, color=style["color"], alpha=0.5)
        style = {**style, "marker": "o"}
    axes.plot(band.steps, band.value, **style)
    axes.fill_between(band.steps, band.low, band.high, color=style["color"], alpha=0.18, lw=0)


def draw_curves(file: Path, bands: Bands) -> None:
    """A row for each env and a column for each metric."""
    bands = {metric: found for metric, found in bands.items() if found}
    envs = list(dict.fromkeys(arm.setting for arm in bands["return"]))
    methods = list(dict.fromkeys(arm.method for arm in bands["return"]))
    looks = styles(methods[:MAX_LINES])
    with figure(file, len(envs), len(bands)) as grid:
        for row, env in zip(grid, envs, strict=True):
            for axes, (metric, found) in zip(row, bands.items(), strict=True):
                for arm, band in found.items():
                    if arm.setting == env and arm.method in looks:
                        draw_band(axes, band, looks[arm.method])
                if metric == "overestimation":
                    axes.axhline(0, color="grey", linewidth=0.8)
                axes.set(title=_wrapped(env), xlabel="env steps", ylabel=f"{metric} (IQM)")
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if len(methods) > MAX_LINES:
            grid[0, 0].figure.suptitle(f"The first {MAX_LINES} of {len(methods)} arms")


def draw_scores(file: Path, arms: Sequence[Arm]) -> None:
    """A panel for each env: every seed's final return as a dot, and the IQM with its interval."""
    envs = list(dict.fromkeys(arm.setting for arm in arms))
    methods = list(dict.fromkeys(arm.method for arm in arms))
    with figure(file, columns=len(envs)) as (row,):
        for arm in arms:
            axes, place = row[envs.index(arm.setting)], methods.index(arm.method)
            scores = arm.sample("eval_return")
            value, low, high = estimate(scores)
            spread = place + np.linspace(-0.25, 0.25, len(scores))
            axes.scatter(scores, spread, s=7, color=COLOURS[0], alpha=0.6, linewidths=0)
            axes.hlines(place, low, high, color=COLOURS[1])
            axes.plot(value, place, "D", color=COLOURS[1], markersize=4, label="IQM, 95% interval")
        for axes, env in zip(row, envs, strict=True):
            names = [m.replace(",", ", ") if axes is row[0] else "" for m in methods]
            axes.set_yticks(range(len(methods)), names, fontsize=8)
            axes.set(title=_wrapped(env), xlabel="final return", ylim=(len(methods) - 0.5, -0.5))


def draw_profiles(file: Path, scores: across_envs.Scores) -> None:
    with figure(file) as ((axes,),):
        for method, style in styles(list(scores)[:MAX_LINES]).items():
            shares = across_envs.profile(scores[method])
            draw_band(axes, Band(across_envs.THRESHOLDS, *shares.T), style)
        axes.set(xlabel="normalised score", ylabel="share of runs above it")


def _wrapped(title: str) -> str:
    return textwrap.fill(title, 42, max_lines=3, placeholder="…")
