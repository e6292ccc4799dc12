"""A user's file, in the classes of a checkpoint."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Corpus
from svdcnn.evaluation.scoring import some
from svdcnn.models import Checkpoint, Config
from svdcnn.models.checkpoint import learnt_by, overlap, text_hashes
from svdcnn.runtime.task import NO_CLASS
from svdcnn.training.dataset import Dataset, Examples, Splitter, read_dataset


def open_corpora(
    checkpoint: Path, data: Path, test: Path | None = None, **options: str | None
) -> tuple[Corpus, Corpus | None]:
    """Open the data and any test file as the checkpoint's training data was read, but for the `options`."""
    reading = {**options, **Checkpoint.load(checkpoint).reading}
    return Corpus(data, **reading), Corpus(test, **reading) if test else None


def splitter_for(
    config: Config, corpus: Corpus, seed: int, *, add_new: bool = False, redact: bool = True
) -> Splitter:
    """Read the rows to be split. Rows with other labels are left out, or their labels are added."""
    if corpus.multi_label != config.multi_label:
        raise SvdcnnError("the data was read as multi-label, and the checkpoint gives one label a text")
    dataset, labels = read_dataset(corpus, seed, known=config.labels), config.labels
    new, sizes = dataset.labels[len(labels) :], dataset.sizes()
    unnamed = list(labels) == [str(number + 1) for number in range(len(labels))]
    # Class numbers from 0 against a snapshot's from 1 would match in part, and all be wrong.
    if (unnamed and new == ("0",)) or (not sizes[: len(labels)].any() and (unnamed or not add_new)):
        raise SvdcnnError(f"the checkpoint has no label {some(new)}: name its classes with --labels")
    if new:
        outcome = "the new model adds each" if add_new else "those rows are left out"
        dataset = replace(
            dataset, notes=(*dataset.notes, f"the checkpoint has no label {some(new)}, so {outcome}")
        )
    if not add_new:
        rows, new = dataset.train, ()
        own = np.where(rows.classes < len(labels), rows.classes, NO_CLASS)
        known = Examples(rows.texts, -np.sort(-own, 1) if own.ndim > 1 else own)
        kept = np.flatnonzero((known.first_classes != NO_CLASS) | (rows.first_classes == NO_CLASS))
        dataset = replace(dataset, train=known.take(kept), numbers=np.take(dataset.numbers, kept).tolist())
    return Splitter(replace(dataset, labels=(*labels, *new)), config, redact)


def overlaps(checkpoint: Checkpoint, dataset: Dataset, scored: Sequence[str]) -> list[str]:
    """Return notes if the checkpoint has learnt the `scored` texts, or is about to learn the test file's."""
    notes = [] if checkpoint.learnt is None else learnt_by(checkpoint, scored)
    if not dataset.test:
        return notes
    config = checkpoint.config
    hashes = np.append(dataset.hashes, text_hashes(config, dataset.validation.texts))
    return notes + overlap(hashes, config, dataset.test.texts)


def held_out_first(dataset: Dataset, count: int) -> Examples:
    """Return rows to score on. The held-out ones come first, as convs alone may not have learnt them."""
    first, rest = dataset.validation, dataset.train
    classes = np.concatenate([first.classes, rest.classes[:count]])
    return Examples([*first.texts, *rest.texts[:count]][:count], classes[:count])
