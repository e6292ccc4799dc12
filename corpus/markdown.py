"""The Markdown around data that was pasted from a chat or a README."""

import re
from collections.abc import Iterator
from dataclasses import replace

from svdcnn.corpus.table import Record, Table, Tally

FENCES = "ignored a Markdown code fence in {}"
_RULES = "ignored the rule of a Markdown table in {}"
_FENCE = re.compile(r"```\w*\s*")
_RULE = re.compile(r"[:| ]*-[-:| ]*")


def is_fence(cell: object) -> bool:
    return isinstance(cell, str) and _FENCE.fullmatch(cell) is not None


def without_markdown(table: Table) -> Table:
    """Records are dropped, not lines, because a quoted text may have a fence of its own."""
    piped = (table.separator or "").startswith("|")

    def records(tally: Tally) -> Iterator[Record]:
        for record in table.records(tally):
            if record.cells and is_fence(record.cells[0]) and not any(record.cells[1:]):
                tally.add(FENCES, record.number)
            elif piped and _RULE.fullmatch("|".join(map(str, record.cells))):
                tally.add(_RULES, record.number)
            else:
                yield record

    return replace(table, records=records)
