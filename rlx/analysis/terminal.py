"""Tables on the terminal."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

PIPED_WIDTH = 1000  # a file has no edge, so a row stays on one line


def print_table(title: str, cells: Sequence[Mapping[str, str]]) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    columns = [Column(Text(name), overflow="fold") for name in cells[0]]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells:
        table.add_row(*map(Text, row.values()))
    console.print(Text(f"\n{title}", "bold"), table)


def print_paragraph(text: str) -> None:
    """In bold and after a gap on a terminal. Elsewhere it is one plain line."""
    if (console := Console()).is_terminal:
        console.print(Text(f"\n{text}", "bold"), width=min(console.width, 100))
    else:
        print(text)
