"""What a column's values say about it."""

import re
from collections.abc import Callable, Iterable

from svdcnn.corpus.table import Line

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_WORDLESS = re.compile(r"[-+]?\d[-+\d.,:/ eETZ]*")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def whole_number(cell: str) -> int | None:
    """Also as "3.0", which is how pandas writes a column of integers that has a gap."""
    value = float(cell.replace(",", ".")) if is_number(cell) else -1.0
    return int(value) if value >= 0 and value.is_integer() else None


class Column:
    def __init__(self, cells: Iterable[str]) -> None:
        self.values = [cell for cell in cells if cell]
        self.distinct = len(set(self.values))

    def _share(self, test: Callable[[str], bool]) -> float:
        return sum(map(test, self.values)) / max(len(self.values), 1)

    @property
    def prose(self) -> bool:
        # Chinese and Japanese have no spaces, but take three bytes a character.
        return self._share(lambda cell: " " in cell or len(cell.encode(errors="replace")) > 30) >= 0.5

    @property
    def repeats(self) -> bool:
        return 0 < self.distinct <= 0.7 * len(self.values)

    @property
    def numeric(self) -> bool:
        return self._share(is_number) == 1

    @property
    def wordless(self) -> bool:
        """Numbers, dates or times."""
        return self._share(lambda cell: _WORDLESS.fullmatch(cell) is not None) == 1

    @property
    def class_numbers(self) -> bool:
        # A stray row must not hide the layout; it is reported when it is read.
        return self._share(lambda cell: whole_number(cell) is not None) >= 0.75

    @property
    def counter(self) -> bool:
        return self.numeric and self.distinct == len(self.values)

    @property
    def label_like(self) -> bool:
        # A handful of rows need not repeat a label.
        return self.repeats or (0 < len(self.values) <= 20 and not self.prose)

    @property
    def flags(self) -> bool:
        return self._share(lambda cell: cell in ("0", "1", "0.0", "1.0")) == 1


def columns_of(rows: list[Line], width: int) -> list[Column]:
    return [Column(row.cells[index] for row in rows if index < len(row.cells)) for index in range(width)]


def usual_length(rows: list[Line]) -> int:
    """How many cells a row has when no comma in its text has split it further."""
    lengths = sorted(len(row.cells) for row in rows if len(row.cells) > 1)
    return lengths[len(lengths) // 10] if len(lengths) > 0.6 * len(rows) else 1


def used_width(rows: list[Line], length: int) -> int:
    """`length`, less the columns at the end that are all but empty."""
    used = [len(column.values) > 0.1 * len(rows) for column in columns_of(rows, length)]
    return max((index + 1 for index in range(length) if used[index]), default=1)
