"""report.html: one file with no script, and nothing to fetch."""

import base64
import html
from collections.abc import Sequence
from pathlib import Path

from rlx.analysis.tables import Table, as_html

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rlx comparison</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin-top: 2rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3rem .7rem; border-bottom: 1px solid #ddd }
td { white-space: nowrap }
img { display: block; width: 100%; max-width: 56rem; margin-top: 1.5rem }
li { color: #8a3b00 }
</style>
<h1>rlx comparison</h1>
"""
FOOT = """<p>A run's score is the mean return of its final greedy policy.
IQM is the mean of the middle half of the seeds.
Overestimation is the predicted value less the discounted return that followed.
“No difference shown” does not mean that there is none: read the interval.</p>
</html>
"""


def render(tables: Sequence[Table], notes: Sequence[str], figures: Sequence[Path]) -> str:
    sections = [f"<h2>{html.escape(t.title)}</h2>\n<div>{as_html(t.cells)}</div>" for t in tables]
    items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
    images = [_image(file) for file in figures]
    body = [sections[0], f"<ul>{items}</ul>" if items else "", *images, *sections[1:]]
    return HEAD + "\n".join(body) + "\n" + FOOT


def _image(file: Path) -> str:
    data = base64.b64encode(file.read_bytes()).decode()
    return f'<img alt="{file.stem}" src="data:image/png;base64,{data}">'
