"""The reader that every command uses."""

import os
from collections.abc import Iterator
from pathlib import Path

from svdcnn.corpus.formats import open_table
from svdcnn.corpus.header import Wanted
from svdcnn.corpus.layout import find_layout, no_rows
from svdcnn.corpus.rows import NO_TEXT, Pass, Row


class Corpus:
    """A file of texts, labelled or not, read as a stream any number of times.

    `text` and `label` name columns, in any case, or number them from 1. The layout is found at once, from
    the start of the file; a fault further on raises `SvdcnnError` when the pass reaches it.

    After a pass, `skipped` counts its rows with no text, and `notes` holds sentences for the user about
    anything that was guessed, mended or left out.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        text: str | None = None,
        label: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.path = Path(path)
        wanted = Wanted(text, label)
        self._text, self._encoding = text, encoding
        self._table = open_table(self.path, wanted, encoding)
        self._layout = find_layout(self.path, self._table, wanted)
        self.labelled = self._layout.label is not None
        self.skipped = 0
        self.notes = [*self._table.notes, *self._layout.notes]

    def __iter__(self) -> Iterator[Row]:
        rows = Pass(self.path, self._table, self._layout)
        empty = True
        try:
            for row in rows:
                empty = False
                yield row
        finally:
            self.skipped = rows.tally.counts[NO_TEXT]
            self.notes = [*self._table.notes, *self._layout.notes, *rows.tally.notes()]
        if empty:
            raise no_rows(self.path)


Data = str | os.PathLike[str] | Corpus


def as_corpus(data: Data) -> Corpus:
    return data if isinstance(data, Corpus) else Corpus(data)


def labelled_by(corpus: Corpus, column: str) -> Corpus:
    """The same rows, with another of the file's columns in place of their labels."""
    return Corpus(corpus.path, text=corpus._text, label=column, encoding=corpus._encoding)
