"""The reader that every command uses."""

import os
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from svdcnn.corpus.formats import open_table
from svdcnn.corpus.layout import find_layout, no_rows
from svdcnn.corpus.records import ReadOptions
from svdcnn.corpus.rows import NO_TEXT, Row, RowReader


class Corpus:
    """Texts, labelled or not, read as a stream any number of times.

    The path is a file, a folder or a zip archive, in any of the layouts of docs/data.md.

    In place of a path it takes data in memory: a DataFrame or a mapping of columns, `(texts, labels)`, or a
    sequence of texts, `(text, label)` pairs, dicts or `Row`s. Then `path` is None. `name` is for messages.

    `text` and `label` name columns, in any case, or number them from 1. The layout is found at once, from
    the start of the file; a fault further on raises `SvdcnnError` when the pass reaches it.

    With `multi_label`, a row may have several labels; without it, a pass refuses such a row.

    With `keep_empty`, there is a `Row` for every row of the table, so that answers can be pasted beside it.
    A row that would be left out has the text "". Blank rows at the end of a file are still left out.

    `text_columns` and `label_column` are the names that a model remembers. They are used where the data has
    them, unless `text` or `label` says otherwise. The attributes of those names hold the columns that were
    used, and are empty where the data does not name them.

    After a pass, `skipped` counts its rows with no text, and `notes` holds sentences for the user about
    anything that was guessed, mended or left out.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Iterable[Any],
        *,
        text: str | None = None,
        label: str | None = None,
        encoding: str | None = None,
        multi_label: bool = False,
        text_columns: Sequence[str] = (),
        label_column: str = "",
        keep_empty: bool = False,
    ) -> None:
        self.path = Path(path) if isinstance(path, str | os.PathLike) else None
        self.name = str(self.path or "the data")
        if self.path is None:
            from svdcnn.corpus.formats.memory import memory_table

            self._table = memory_table(path)
        self._open(
            ReadOptions(text, label, multi_label, tuple(text_columns), label_column, encoding, keep_empty)
        )

    def _open(self, options: ReadOptions) -> None:
        if self.path:
            self._table = open_table(self.path, options)
        self._options = options
        self._layout = find_layout(self.name, self._table, options)
        self.labelled = bool(self._layout.label)
        self.multi_label = options.multi_label
        self.text_columns = self._layout.text_names
        self.label_column = ",".join(self._layout.label_names)
        self.skipped = 0
        self.notes = [*self._table.notes, *self._layout.notes]

    def _reopened(self, options: ReadOptions) -> "Corpus":
        other = copy(self)
        other._open(options)
        return other

    def __iter__(self) -> Iterator[Row]:
        rows = RowReader(self.name, self._table, self._layout, self._options)
        empty = True
        try:
            for row in rows:
                empty = empty and not row.text
                yield row
        finally:
            self.skipped = rows.tally.counts[NO_TEXT]
            self.notes = [*self._table.notes, *self._layout.notes, *rows.tally.notes()]
        if empty:
            raise no_rows(self.name)


Data = str | os.PathLike[str] | Corpus | Iterable[Any]


def as_corpus(
    data: Data, *, multi_label: bool = False, text_columns: Sequence[str] = (), label_column: str = ""
) -> Corpus:
    """Return the data as a `Corpus`. One that is given is read again only if these add to its options."""
    if not isinstance(data, Corpus):
        return Corpus(data, multi_label=multi_label, text_columns=text_columns, label_column=label_column)
    own = data._options
    options = replace(
        own,
        multi_label=own.multi_label or multi_label,
        text_columns=tuple(text_columns) or own.text_columns,
        label_column=label_column or own.label_column,
    )
    return data if options == own else data._reopened(options)


def labelled_by(corpus: Corpus, column: str) -> Corpus:
    """Return the same rows, with another of the file's columns in place of their labels."""
    return corpus._reopened(replace(corpus._options, label=column, multi_label=False))
