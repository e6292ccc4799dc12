"""CSV and its relatives: finding the dialect, and splitting lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import limits
from svdcnn.corpus.columns import Column, Wanted, named_header
from svdcnn.corpus.decoding import TextFile
from svdcnn.corpus.table import Record, SampleRow, Sheet, Tally, row_error

# Rarest in prose first, which is the order that settles a tie.
_DELIMITERS = "\t;|,"
_DECLARATION = re.compile(r'"?sep=([^\w"\n])"?[,;\t]*\s*', re.IGNORECASE)
_STRAY_QUOTES = "dropped quotes that close before the end of their cell in {}"


@dataclass(frozen=True, slots=True)
class Dialect:
    delimiter: str
    spaced: bool = False  # a space follows each delimiter
    quoted: bool = True

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> Iterator[list[str]]:
        # The limit is the whole process's, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=strict,
        )


def delimited_table(file: TextFile, head: list[str], wanted: Wanted, *, certain: bool) -> Sheet | None:
    """None where the file's name does not make it `certain` to be a table, and its lines do not either."""
    declared = _DECLARATION.fullmatch(head[0])
    dialects = [_with_spacing(head, delimiter) for delimiter in (declared[1] if declared else _DELIMITERS)]
    samples = {dialect: _split(head[bool(declared) :], dialect) for dialect in dialects}
    dialect = max(dialects, key=lambda dialect: _fit(samples[dialect], wanted))
    if not (certain or declared or _is_table(samples[dialect], dialect, wanted)):
        return None
    named, split, _ = _fit(samples[dialect], wanted)
    if not (declared or named or split > 0.5):
        dialect = Dialect("\t" if file.suffix == ".tsv" else ",")
    if dialect.delimiter == "\t" and not _quotes_are_markup(file, dialect):
        dialect = replace(dialect, quoted=False)

    def records(tally: Tally) -> Iterator[Record]:
        # A spreadsheet does not show the line that declares the delimiter.
        for record, _ in _records(file, dialect, tally, first=0 if declared else 1):
            if record.number:
                yield record

    return Sheet(records, separator=dialect.delimiter + " " * dialect.spaced)


def _split(head: list[str], dialect: Dialect) -> list[SampleRow]:
    """A row that this dialect cannot parse counts as one cell."""
    reader = dialect.reader(head)
    rows: list[SampleRow] = []
    for number in range(1, len(head) + 1):
        try:
            cells = next(reader, [])
        except csv.Error:
            cells = ['"']
        rows.append(SampleRow(number, [cell.strip() for cell in cells[: limits.COLUMNS]]))
    return [row for row in rows if row.filled]


def _with_spacing(head: list[str], delimiter: str) -> Dialect:
    # Always skipping spaces would change the texts that begin with one, and those split at a comma.
    rows = [cells for cells in Dialect(delimiter).reader(head, strict=False) if len(cells) > 1]
    spaced = sum(cells[1].startswith(" ") and cells[-1][:1] in (" ", "") for cells in rows)
    return Dialect(delimiter, spaced=spaced > 0.6 * len(rows))


def _fit(rows: list[SampleRow], wanted: Wanted) -> tuple[bool, float, float]:
    """Whether it gives a header, the share of rows that it splits, and the share that it splits alike."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return False, 0, 0
    header = named_header(rows, wanted)
    named = header is not None and len(rows[header].cells) > 1
    return named, round(widths.total() / len(rows), 1), max(widths.values()) / len(rows)


def _is_table(rows: list[SampleRow], dialect: Dialect, wanted: Wanted) -> bool:
    """Prose has commas too, so a .txt needs more than delimiters to be a table."""
    named, split, alike = _fit(rows, wanted)
    if split == 0:
        return False
    if dialect.delimiter == "\t":
        return named or sum(row.filled > 1 for row in rows) >= 0.7 * len(rows)
    if named:
        return split >= 0.7 and not dialect.spaced
    ends = (Column([row.cells[end] for row in rows]) for end in (0, -1))
    return alike >= 0.9 and not dialect.spaced and any(end.repeats and not end.prose for end in ends)


def _quotes_are_markup(file: TextFile, dialect: Dialect) -> bool:
    """Many TSVs have no quoting, so a text may begin with a quote. Any row of the file can show which."""
    tally = Tally()
    all_quoted = False
    try:
        for (number, cells, _), lines in _records(file, dialect, tally):
            if number == 1:
                all_quoted = lines[0].count('"\t"') == len(cells) - 1 > 0
            swallowed = len(lines) > 1 and all(line.count("\t") == len(cells) - 1 > 0 for line in lines)
            if all_quoted or swallowed or tally.counts:
                return all_quoted
    except SvdcnnError:  # a fault that has nothing to do with quotes comes up again on reading
        return False
    return True


def _records(
    file: TextFile, dialect: Dialect, tally: Tally, first: int = 1
) -> Iterator[tuple[Record, list[str]]]:
    """Each record, with the lines that it came from."""
    lines: list[str] = []
    number, start = first, 1
    size = 0
    ended = False
    remedy = 'close it, and write a quote inside a text as ""'

    def feed() -> Iterator[str]:
        nonlocal size, ended
        for line in file.lines():
            size += len(line)
            if size > limits.ROW_CHARACTERS:
                cause = f"a quote is still open after {limits.ROW_CHARACTERS:,} characters"
                raise row_error(file.path, number, f"{cause}; {remedy}", start)
            lines.append(line)
            yield line
        ended = True

    reader = dialect.reader(feed())
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # Within one line, a misplaced quote cannot have cost a row.
            if ended or len(lines) > 1:
                raise row_error(
                    file.path, number, f"a quote is not closed properly; {remedy}", start
                ) from error
            cells = next(dialect.reader(lines, strict=False))
            tally.add(_STRAY_QUOTES, number, line=start)
        yield Record(number, cells, None if start == number else start), lines
        number += 1
        start += len(lines)
        lines, size = [], 0
