"""A table of plain strings, and its form on a terminal."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from svdcnn.base.terminal import printable

# What a column of figures holds where there is no figure.
MISSING, FAILED, UNTRAINED = "–", "failed", "untrained"

_FIGURE = re.compile(rf"[-+−]?\d|(-|{MISSING}|{FAILED}|{UNTRAINED})?$")
_PROSE_WIDTH, _UNLIMITED = 110, 10_000


@dataclass(frozen=True)
class Table:
    """Cells hold users' text as it is. Each output form escapes them in its own way.

    With no column names it has no header, and with one such column it is a list.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    def is_numeric(self, column: int) -> bool:
        return column > 0 and all(_FIGURE.match(row[column]) for row in self.rows)

    @property
    def is_list(self) -> bool:
        return list(self.columns) == [""]

    def groups(self) -> list[list[Sequence[str]]]:
        """The rows, in runs that share a first cell. Where no two do, they are all one group."""
        runs = [list(run) for _, run in groupby(self.rows, key=lambda row: row[0])]
        return runs if len(runs) < len(self.rows) else [list(self.rows)]

    def without_empty_columns(self) -> "Table":
        kept = [
            index
            for index in range(len(self.columns))
            if any(row[index] not in ("", MISSING) for row in self.rows)
        ]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)


def print_table(table: Table) -> None:
    from rich import box, console, text
    from rich import table as grid

    def plain(cell: str) -> text.Text:
        return text.Text(printable(cell))

    screen = console.Console()
    if not screen.is_terminal:
        screen.width = _UNLIMITED  # a log is not wrapped
    drawn = grid.Table(box=box.SIMPLE_HEAD, show_header=any(table.columns), show_edge=False, pad_edge=False)
    for index, name in enumerate(table.columns):
        drawn.add_column(plain(name), justify="right" if table.is_numeric(index) else "left", overflow="fold")
    for group in table.groups():
        for row in group:
            drawn.add_row(*map(plain, row))
        drawn.add_section()
    if screen.measure(drawn, options=screen.options.update_width(_UNLIMITED)).maximum > screen.width:
        drawn.padding = 0, 0, 0, 0  # close columns read better than folded figures
    if table.title:
        screen.print(plain(table.title), style="bold")
    with screen.capture() as captured:
        screen.print(drawn)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")
    if table.caption:
        for line in textwrap.wrap(printable(table.caption), min(screen.width, _PROSE_WIDTH)):
            screen.print(plain(line), style="dim")
    screen.print()


def print_facts(title: str, facts: dict[str, str]) -> None:
    print_table(Table(title, ("", ""), list(facts.items())))
