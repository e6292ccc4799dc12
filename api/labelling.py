"""`label_file`: a user's rows, written out again with a model's answers beside them."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.base.outputs import LABELLED_CSV, LABELLED_XLSX, check_output
from svdcnn.base.terminal import counted
from svdcnn.corpus.files import needs
from svdcnn.corpus.labels import SEPARATORS
from svdcnn.corpus.reader import Data
from svdcnn.corpus.records import ReadOptions
from svdcnn.corpus.sheet import Sheet, SheetRow
from svdcnn.corpus.writing import XLSX_ROWS, Rows, too_large, write_csv, write_xlsx
from svdcnn.least_sure import MOST_ROWS, IsLearnt, LeastSure
from svdcnn.loading import is_exported, load_classifier
from svdcnn.runtime.classifier import Classifier, Prediction

_KINDS = {kind.suffixes[0]: kind for kind in (LABELLED_CSV, LABELLED_XLSX)}
_BATCH, _BATCH_CHARACTERS = 1024, 4_000_000


@dataclass(frozen=True)
class Labelling:
    path: Path
    rows: int  # those of the data that have a text
    written: int  # of them
    unsure: int  # of those that were written
    label_column: str  # the one that training reads, and so the one to correct
    notes: tuple[str, ...]


def label_file(
    model: str | os.PathLike[str] | Classifier | None,
    data: Data,
    output: str | os.PathLike[str],
    *,
    least_sure: int | None = None,
    text: str | None = None,
    label: str | None = None,
    encoding: str | None = None,
    threshold: float | None = None,
    engine: str | None = None,
    threads: int = 1,
) -> Labelling:
    """Write the data's rows and columns to a .csv or .xlsx file, with a label, a score and unsure added.

    `model` is a `Classifier`, an exported file, a checkpoint or, for None, the built-in model. With
    `least_sure`, only that many rows are written: those that are most worth labelling.
    """
    path = Path(output)
    if (kind := _KINDS.get(path.suffix.lower())) is None:
        raise SvdcnnError(f"cannot write {path}: end the name in .csv or .xlsx")
    if least_sure is not None:
        require_int("--least-sure", least_sure, 1, MOST_ROWS)
    source = data if isinstance(data, str | os.PathLike) else getattr(data, "path", None)
    check_output(path, kind, [each for each in (model, source) if isinstance(each, str | os.PathLike)])
    if kind is LABELLED_XLSX:
        with needs("openpyxl", path):
            import openpyxl  # noqa: F401
    if isinstance(model, Classifier):
        if (threshold, engine, threads) != (None, None, 1):
            raise SvdcnnError("a Classifier already has its threshold, engine and threads: give its file")
        classifier = model
    elif model is None or isinstance(model, str | os.PathLike):
        model = None if model is None else Path(model)
        classifier = load_classifier(
            model, engine=engine, threads=threads, threshold=threshold, prefer_core=True
        )
    else:
        raise SvdcnnError(f"the model is of type {type(model).__name__}: give a Classifier, or a file's path")
    manifest = classifier.manifest
    options = ReadOptions(text, label, True, manifest.text_columns, manifest.label_column, encoding)
    sheet = Sheet(data, options, classifier.labels)
    labeller = _Labeller(classifier, sheet)
    if least_sure is None:
        if kind is LABELLED_XLSX and sheet.is_longer_than(XLSX_ROWS):
            raise too_large(path, f"{XLSX_ROWS:,} rows")
        rows = labeller.every_row()
    else:
        rows = labeller.least_sure(least_sure, _learnt_test(model, labeller.notes))
    if kind is LABELLED_XLSX:
        write_xlsx(path, rows)
    else:
        write_csv(path, rows, delimiter=sheet.delimiter, bom=sheet.wants_bom)
    notes = (*sheet.notes, *labeller.notes)
    return Labelling(path, labeller.read, labeller.written, labeller.unsure, sheet.label_column, notes)


class _Labeller:
    """Makes the output's rows, and counts them as it goes."""

    def __init__(self, classifier: Classifier, sheet: Sheet) -> None:
        self._classifier, self._sheet = classifier, sheet
        splits = (separator.search(label) for separator in SEPARATORS for label in classifier.labels)
        self._as_list = classifier.manifest.multi_label and any(splits)  # or the reader would cut a name
        self.read = self.written = self.unsure = 0
        self.notes: list[str] = []

    def every_row(self) -> Rows:
        for batch in self._batches():
            answers = iter(self._classifier.predict_many([row.text for row in batch if row.text]))
            for cells, text in batch:
                if text is None:
                    yield cells
                else:
                    yield self._sheet.beside(
                        cells, self._added(next(answers)) if text else (None, None, True)
                    )

    def least_sure(self, count: int, is_learnt: IsLearnt | None) -> Rows:
        chooser = LeastSure[SheetRow](self._classifier, count, is_learnt)
        for batch in self._batches():
            if rows := [row for row in batch if row.text]:
                chooser.add([row.text or "" for row in rows], rows)
        if not (chosen := chooser.rows()):
            raise SvdcnnError(
                f"the model has already learnt every text of {self._sheet.name}: give new texts"
            )
        if len(chosen) < count:
            self.notes.append(
                f"found only {counted(len(chosen), 'row')}, after leaving out near-copies and learnt rows"
            )
        added = (self._added(self._classifier.predict(row.text or "")) for row in chosen)
        return self._sheet.for_training(zip(chosen, added, strict=True))

    def _batches(self) -> Iterator[list[SheetRow]]:
        batch: list[SheetRow] = []
        size = 0
        for row in self._sheet:
            batch.append(row)
            self.read += bool(row.text)
            size += sum(len(cell) for cell in row.cells if isinstance(cell, str))
            if len(batch) == _BATCH or size > _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
        yield batch

    def _added(self, answer: Prediction) -> tuple[str, float, bool]:
        self.written += 1
        self.unsure += answer.unsure
        labels = answer.labels or (answer.label,)
        cell = json.dumps(labels, ensure_ascii=False) if self._as_list else "|".join(labels)
        return cell, round(answer.score, 4), answer.unsure


def _learnt_test(model: Classifier | Path | None, notes: list[str]) -> IsLearnt | None:
    """Return what says which of some texts the model learnt. If the model does not know, add a note."""
    if isinstance(model, Classifier) or (model and is_exported(model)):
        notes.append(
            "an exported model does not know the rows that it learnt: its checkpoint leaves them out"
        )
        return None
    from svdcnn.models.checkpoint import Checkpoint, learnt_test

    if not (is_learnt := learnt_test(Checkpoint.load(model))):
        notes.append("the checkpoint does not say which rows it learnt, so they are not left out")
    return is_learnt
