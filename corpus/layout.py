"""Step 3: decide which rows are data, and what their columns hold."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus.choosing import Chooser
from svdcnn.corpus.columns import (
    FLAGS,
    Wanted,
    columns_of,
    is_number,
    is_unknown_header,
    is_unsplit_header,
    named_header,
    used_width,
    usual_length,
)
from svdcnn.corpus.labels import read_labels
from svdcnn.corpus.names import ANNOTATION, fold
from svdcnn.corpus.table import SampleRow, Sheet, Tally, describe_row, quote, row_error, spell, take_sample


@dataclass(frozen=True, slots=True)
class Layout:
    start: int  # the number of the first row that may be data
    header: list[str] | None  # as a row of the file, to know it if it comes again
    width: int  # the columns in use
    length: int  # the cells in an ordinary row, with any empty ones at its end
    text: tuple[int, ...]
    label: tuple[int, ...]
    text_names: tuple[str, ...]  # empty where the data does not name them
    label_names: tuple[str, ...]
    flags: tuple[str, ...]  # what a 1 means in each label column, or in each place of a list of 0s and 1s
    label_cells: tuple[str, ...]  # those of the sample that are not lists, the commonest first
    listed_labels: tuple[str, ...]  # the items of those that are
    task: int | None  # the column of ids, where a text has a row for each person who labelled it
    numbered: bool  # most labels are class numbers
    classes: tuple[str, ...] | None  # the names of class numbers
    notes: tuple[str, ...]


def find_layout(path: Path | str, table: Sheet, wanted: Wanted) -> Layout:
    rows = take_sample(path, table.records(Tally()))
    notes: list[str] = []
    header = None
    start = 1
    if table.names is None and rows:
        above, header, rows = _split_off_header(path, rows, wanted, notes)
        if above:
            span = (
                f"row {describe_row(above[0].number, above[0].line)}"
                if len(above) == 1
                else f"rows {above[0].number}-{describe_row(above[-1].number, above[-1].line)}"
            )
            notes.append(f"ignored {span}, above the {'header' if header else 'table'}")
        if header or above:
            start = header.number + 1 if header else rows[0].number
    if not rows:
        raise no_rows(path)

    names = _column_names(header, rows) if header else table.names
    length = usual_length(rows) if table.separator else max(len(row.cells) for row in rows)
    width = used_width(rows, length) if names is None else len(names)
    length = max(length, width)
    # A row with a cell too many, even an empty one, may have a piece of its text where the label belongs.
    whole = [row for row in rows if len(row.cells) <= length and not any(row.cells[width:])]
    columns = columns_of(whole or rows, width)

    classes_file = Path(path).parent / "classes.txt"
    has_classes = names is None and classes_file.is_file()
    chooser = Chooser(path, names, columns, notes, table.label_names)
    text, label = chooser.choose(wanted, has_classes=has_classes)
    numbered = len(label) == 1 and columns[label[0]].class_numbers
    values = [row.values[index] for row in whole for index in label if index < len(row.values)]
    if len(label) > 1 and all(columns[index].flags or not columns[index].values for index in label):
        flags = tuple(names[index] if names else str(index + 1) for index in label)
    else:
        flags = _indicator_names(values) if len(label) == 1 else ()
    cells = Counter(spell(value).strip() for value in values if not isinstance(value, list))
    listed = Counter(spell(item) for value in values if isinstance(value, list) for item in value)
    folded = [fold(name) for name in names or ()]
    return Layout(
        start=start,
        header=header.cells if header else None,
        width=width,
        length=length,
        text=text,
        label=label,
        text_names=() if table.our_names else chooser.names_of(text),
        label_names=() if table.our_names else chooser.names_of(label),
        flags=flags,
        label_cells=tuple(cell for cell, _ in cells.most_common() if cell),
        listed_labels=tuple(item for item, _ in listed.most_common() if item),
        task=folded.index("id") if {"id", *ANNOTATION} <= {*folded} else None,
        numbered=numbered,
        classes=read_labels(classes_file) if has_classes and numbered and label == (0,) else None,
        notes=tuple(notes),
    )


def _indicator_names(values: list[object]) -> tuple[str, ...]:
    """scikit-learn gives a row's labels as a 0 or a 1 for each class, and numbers the classes from 0."""
    lists = [value for value in values if isinstance(value, list)]
    lengths = {len(value) for value in lists}
    if len(lists) < len(values) or len(lengths) != 1 or lengths < {0, 1}:
        return ()
    flags = all(spell(item).lower() in FLAGS for value in lists for item in value)
    return tuple(map(str, range(lengths.pop()))) if flags else ()


def no_rows(path: Path | str) -> SvdcnnError:
    return SvdcnnError(f"{path} has no rows with text: add some, or name the right column with --text")


def _column_names(header: SampleRow, rows: list[SampleRow]) -> list[str]:
    names = header.cells
    if (
        all(len(row.cells) == len(names) + 1 and row.cells[-1] for row in rows)
        and columns_of(rows, 1)[0].counter
    ):
        names = ["", *names]  # R writes row names with no heading
    named = max(index + 1 for index, name in enumerate(names) if name)
    return names[: max(named, used_width(rows, len(names)))]


def _split_off_header(
    path: Path | str, rows: list[SampleRow], wanted: Wanted, notes: list[str]
) -> tuple[list[SampleRow], SampleRow | None, list[SampleRow]]:
    """The rows above the table, its header if it has one, and its data."""
    index = named_header(rows, wanted)
    if index is not None:
        return rows[:index], rows[index], rows[index + 1 :]

    if is_unsplit_header(rows[0]) and all(row.filled == 1 for row in rows):
        cause = f"the header {quote(rows[0].cells[0])} is all in one cell"
        raise row_error(
            path, rows[0].number, f"{cause}; split the rows with Text to Columns and save again", rows[0].line
        )

    index = _title_rows(rows)
    above, first, rest = rows[:index], rows[index], rows[index + 1 :]
    verdict = is_unknown_header(first, columns_of(rest, len(first.cells)))
    shown = ", ".join(quote(cell) for cell in first.cells[:8] if cell)
    if verdict:
        notes.append(f"took row {describe_row(first.number, first.line)} ({shown}) as the header")
        return above, first, rest
    if verdict is None:
        if not wanted.given and len(first.cells) > 1:
            raise row_error(
                path,
                first.number,
                f"cannot tell whether {shown} is a header; pass --text and --label with names from it if it "
                "is, or with column numbers if it is data",
                first.line,
            )
        notes.append(
            f"read row {describe_row(first.number, first.line)} ({shown}) as data; "
            "if it is a header, give columns by name"
        )
    return above, None, rows[index:]


def _title_rows(rows: list[SampleRow]) -> int:
    """How many lone cells stand above a wider table, set off by a blank row or by having no separators."""
    if 2 * sum(row.filled > 1 for row in rows) <= len(rows):
        return 0
    count = 0
    for index, row in enumerate(rows[:-1]):
        if row.filled > 1 or not row.cells[0] or is_number(row.cells[0]):
            break
        if len(row.cells) == 1 or rows[index + 1].number > row.number + 1:
            count = index + 1
    return count
