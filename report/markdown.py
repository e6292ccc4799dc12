"""Tables as GitHub's Markdown."""

import re
from collections.abc import Iterable

from svdcnn.base.terminal import printable
from svdcnn.report.table import Table

# Inline markup, and what GitHub makes into mathematics, emoji and links. Other marks stay, to read well raw.
_INLINE = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
# What opens a list or a rule at the start of a line.
_OPENING = re.compile(r"^(\d+(?=[.)](?!\S))|(?=[-+=]))")


def escape(text: str) -> str:
    """One line that Markdown shows as it is, even at the start of a paragraph."""
    return _OPENING.sub(r"\1\\", _inline(text))


def markdown_table(table: Table) -> str:
    if table.is_list:
        lines = [f"- {escape(row[0])}" for row in table.rows]
    else:
        rules = ("---:" if table.is_numeric(index) else "---" for index in range(len(table.columns)))
        lines = [_row(table.columns), f"|{'|'.join(rules)}|", *map(_row, table.rows)]
    parts = (table.title and f"## {_inline(table.title)}", "\n".join(lines), escape(table.caption))
    return "\n\n".join(filter(None, parts)) + "\n"


def _inline(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", printable(text).strip())


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_inline, cells))} |"
