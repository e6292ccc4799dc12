"""A table of plain strings, and its form on a terminal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from svdcnn.base.terminal import printable

_FIGURE = re.compile(r"[-+−]?\d|[-–]?$")


@dataclass(frozen=True)
class Table:
    """Cells hold users' text as it is. Each output form escapes them in its own way."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    def is_numeric(self, column: int) -> bool:
        return column > 0 and all(_FIGURE.match(row[column]) for row in self.rows)


def print_table(table: Table) -> None:
    from rich import box, console, text
    from rich import table as grid

    def plain(cell: str) -> text.Text:
        return text.Text(printable(cell))

    screen = console.Console()
    if not screen.is_terminal:
        screen.width = 10_000  # a log is not wrapped
    drawn = grid.Table(box=box.SIMPLE_HEAD, show_header=any(table.columns), show_edge=False, pad_edge=False)
    for index, name in enumerate(table.columns):
        drawn.add_column(plain(name), justify="right" if table.is_numeric(index) else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(plain, row))
    if table.title:
        screen.print(plain(table.title), style="bold")
    with screen.capture() as captured:
        screen.print(drawn)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")
    if table.caption:
        screen.print(plain(table.caption), style="dim")
    screen.print()


def print_facts(title: str, facts: dict[str, str]) -> None:
    print_table(Table(title, ("", ""), list(facts.items())))
