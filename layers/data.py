"""A user's file, in the classes of a checkpoint."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Corpus, Row
from svdcnn.evaluation.scoring import GroundTruth
from svdcnn.models import Checkpoint, Config
from svdcnn.runtime.task import NO_CLASS
from svdcnn.training.dataset import Dataset, Examples, read_dataset
from svdcnn.training.splits import Splitter, fingerprints, learnt_by, overlap


def dataset_for(config: Config, corpus: Corpus, seed: int, *, add_new: bool = False) -> Dataset:
    """With a tenth held out. Rows with other labels are left out, or their labels are added."""
    if corpus.multi_label != config.multi_label:
        raise SvdcnnError("the data was read as multi-label, and the checkpoint gives one label a text")
    dataset, labels = Splitter(read_dataset(corpus, seed), config).holdout(), config.labels
    matched = GroundTruth.of([Row("", label, 0) for label in dataset.labels], labels, corpus.path).classes
    known = [None if index is None or index >= len(labels) else index for index in matched]
    new = [label for label, index in zip(dataset.labels, known, strict=True) if index is None]
    shown = ", ".join(map(repr, new[:5])) + (", ..." if len(new) > 5 else "")
    unnamed = list(labels) == [str(number + 1) for number in range(len(labels))]
    if len(new) == len(known) and (unnamed or not add_new):
        raise SvdcnnError(f"the checkpoint has no label {shown}: name its classes with --labels")
    names = (*labels, *new) if add_new else tuple(labels)
    spare = iter(range(len(labels), len(names)))
    classes = np.array([*(next(spare, NO_CLASS) if index is None else index for index in known), NO_CLASS])

    def renumbered(examples: Examples) -> Examples:
        own = classes[examples.classes]
        found = Examples(examples.texts, -np.sort(-own, 1) if own.ndim > 1 else own)
        return found.take(
            np.flatnonzero((found.first_classes != NO_CLASS) | (examples.first_classes == NO_CLASS))
        )

    train, validation = renumbered(dataset.train), renumbered(dataset.validation)
    if not len(train) or not len(validation):
        raise SvdcnnError(f"{corpus.name} has too few rows with the checkpoint's labels")
    notes = dataset.notes
    if new:
        outcome = "the new model adds each" if add_new else "those rows are left out"
        notes += (f"the checkpoint has no label {shown}, so {outcome}",)
    return replace(dataset, labels=names, train=train, validation=validation, notes=notes)


def overlaps(checkpoint: Checkpoint, dataset: Dataset, scored: Sequence[str]) -> tuple[str, ...]:
    """Notes, where the checkpoint has learnt the `scored` texts, or is about to learn the test file's."""
    notes = () if checkpoint.learnt is None else learnt_by(checkpoint, scored)
    if not dataset.test:
        return notes
    config = checkpoint.model.config
    prints = fingerprints(config, (dataset.train + dataset.validation).texts)
    return *notes, *overlap(prints, config, dataset.test.texts)


def held_out_first(dataset: Dataset, count: int) -> Examples:
    """For a file that is all there to be scored on. A network with no table may not have learnt the first."""
    first, rest = dataset.validation, dataset.train
    classes = np.concatenate([first.classes, rest.classes[:count]])
    return Examples([*first.texts, *rest.texts[:count]][:count], classes[:count])
