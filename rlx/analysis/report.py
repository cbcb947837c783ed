"""`rlx compare`: prints a comparison, and writes it to report/ in every format."""

import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from rlx.analysis import page, tables
from rlx.analysis.across_envs import normalised_scores
from rlx.analysis.arms import Arm
from rlx.analysis.comparison import Band, Comparison, band, compare
from rlx.analysis.terminal import print_table

TERMINAL_COLUMNS = {
    "summary": ("arm", "runs", "return", "overestimation"),
    "tests": ("arm", "baseline", "metric", "difference", "verdict"),
    "across_envs": ("method", "envs", "runs", "score"),
}
OPTIONAL = ("tests", "across_envs", "differences", "profiles")


def report(directories: Sequence[Path], baseline: str | None = None) -> Comparison:
    comparison = compare(directories, baseline)
    found = tables.tables_of(comparison)
    _print(comparison, found)
    folder = directories[0] / "report"
    _write(comparison, found, folder)
    print(f"Report: {folder / 'report.html'}")
    return comparison


def _print(comparison: Comparison, found: list[tables.Table]) -> None:
    for table in found:
        if columns := TERMINAL_COLUMNS.get(table.name):
            print_table(table.title, [{name: row[name] for name in columns} for row in table.cells])
    print()
    if keys := [row["key"] for row in comparison.differences]:
        print(textwrap.fill(f"Config keys that differ: {', '.join(keys)}", 100))
    print(*comparison.notes, sep="\n", end="\n" * bool(comparison.notes), flush=True)


def _write(comparison: Comparison, found: list[tables.Table], folder: Path) -> None:
    from rlx.analysis import figures  # after the tables are shown, as matplotlib is slow to import

    folder.mkdir(exist_ok=True)
    for name in OPTIONAL:  # an earlier report's may not be overwritten
        for suffix in ("csv", "md", "tex", "png", "pdf"):
            (folder / f"{name}.{suffix}").unlink(missing_ok=True)
    for table in found:
        (folder / f"{table.name}.csv").write_text(tables.as_csv(table.data), "utf-8")
        (folder / f"{table.name}.md").write_text(tables.as_markdown(table.cells), "utf-8")
        (folder / f"{table.name}.tex").write_text(tables.as_latex(table.cells), "utf-8")

    bands = {
        metric: {arm: curve for arm in comparison.arms if (curve := band(arm, f"eval/{metric}"))}
        for metric in ("return", "overestimation")
    }
    images = []
    if bands["return"]:
        figures.draw_curves(folder / "curves", bands)
        images.append(folder / "curves.png")
    if scores := normalised_scores(comparison.arms):
        figures.draw_profiles(folder / "profiles", scores)
        images.append(folder / "profiles.png")
    (folder / "report.html").write_text(page.render(found, comparison.notes, images), "utf-8")
    _write_events(folder / "arms", bands)


def _write_events(folder: Path, bands: dict[str, dict[Arm, Band]]) -> None:
    """A TensorBoard run for each arm, with its IQM curves and their bands."""
    from rlx.recording import events

    shutil.rmtree(folder, ignore_errors=True)
    for index, arm in enumerate(bands["return"]):
        if not next(iter(arm.finished)).config()["log"]["tensorboard"]:
            continue
        records = [events.header(), events.bands([f"iqm/{metric}" for metric in bands])]
        for metric, curves in bands.items():
            for step, *values in zip(*curves.get(arm, ()), strict=True):
                tags = (f"iqm/{metric}", f"iqm/{metric}_low", f"iqm/{metric}_high")
                records.append(events.scalars(int(step), dict(zip(tags, values, strict=True))))
        name = quote(arm.label, safe="=,[] ")
        run = folder / (name if len(name) < 200 and name.strip(".") else f"{name[:200]}~{index}")
        run.mkdir(parents=True, exist_ok=True)
        (run / f"{events.PREFIX}{events.file_number()}").write_bytes(b"".join(records))
