"""A user's rows as examples to learn and to be scored on."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Corpus
from svdcnn.evaluation.samples import sample_rows
from svdcnn.evaluation.scoring import GroundTruth
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.manifest import MAX_LABELS, MAX_LENGTH
from svdcnn.runtime.task import NO_CLASS, Classes, MultiLabel, SingleLabel, Task
from svdcnn.training.augment import mistyped

FEWEST_ROWS, MAX_ROWS = 20, 10_000_000
MAX_CHARACTERS = 2_000_000_000
MAX_LABELS_A_ROW = 100
MAX_UNLABELLED = 1_000_000  # a larger file is sampled
MAX_TEST_ROWS = 50_000  # as is this
MAX_OFF_TOPIC = 20_000  # and this


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str]
    classes: Classes
    targets: NDArray[np.float16] | None = None  # [texts, classes]: a teacher's probabilities, to learn

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def first_classes(self) -> Classes:
        return self.classes if self.classes.ndim == 1 else self.classes[:, 0]

    def members(self, labels: int) -> sparse.csr_array:
        """[texts, labels]: 1 where the text has the label."""
        classes = np.column_stack([self.classes])
        rows, places = (classes != NO_CLASS).nonzero()
        return sparse.csr_array(
            (np.ones(len(rows), np.float32), (rows, classes[rows, places])), (len(self), labels)
        )

    def usual_length(self, most: int) -> float:
        return float(np.mean([min(len(text), most) for text in self.texts[:10_000]]))

    def take(self, indices: Sequence[int] | NDArray[np.int64]) -> "Examples":
        return Examples([self.texts[index] for index in indices], self.classes[np.asarray(indices, np.int64)])

    def spread(self, characters: float, length: int) -> "Examples":
        """Evenly spaced ones, with about this many characters at most once each is cut to `length`."""
        count = min(len(self), int(characters / self.usual_length(length)))
        return self.take(np.linspace(0, len(self) - 1, count, dtype=int))

    def __add__(self, other: "Examples") -> "Examples":
        both = (
            None
            if self.targets is None or other.targets is None
            else np.vstack([self.targets, other.targets])
        )
        return Examples([*self.texts, *other.texts], np.concatenate([self.classes, other.classes]), both)


@dataclass(frozen=True)
class Scored:
    """The texts that a result is scored on. A test file's may have no label, or one that the model lacks."""

    split: str  # validation, cross-validation or test
    texts: Sequence[str]
    truth: GroundTruth
    variance: float = 1.0  # of a score on them, as a multiple of what so many separate texts would give

    @classmethod
    def of(cls, split: str, examples: Examples) -> "Scored":
        others = examples.classes[:, 1:].tolist() if examples.classes.ndim > 1 else []
        more = [tuple(each for each in row if each != NO_CLASS) for row in others]
        firsts = [None if each == NO_CLASS else each for each in examples.first_classes.tolist()]
        return cls(split, examples.texts, GroundTruth(firsts, more_classes=more))

    @cached_property
    def mistyped(self) -> list[str]:
        generator = random.Random(0)
        return [mistyped(text, generator) for text in self.texts]

    def accuracy(self, classifier: Classifier) -> float:
        return self.truth.accuracy(classifier.task.decide(classifier.logits_many(self.texts)).tolist()) or 0.0


@dataclass(frozen=True)
class Dataset:
    """As it is read, every row is in `train`. `splits.py` holds some out."""

    labels: tuple[str, ...]
    train: Examples  # shuffled, so any prefix is a fair sample
    validation: Examples
    digest: str = ""  # of the rows and their split, to tell whether a saved run was on this data
    notes: tuple[str, ...] = ()
    unlabelled: Sequence[str] = ()
    test: Scored | None = None
    off_topic: Sequence[str] = ()
    numbers: Sequence[int] = ()  # each row's place in the file, until some are held out

    @property
    def task(self) -> Task:
        return MultiLabel(self.labels) if self.train.classes.ndim > 1 else SingleLabel(self.labels)

    @property
    def scored(self) -> Scored:
        return self.test or Scored.of("validation", self.validation)


def read_dataset(
    corpus: Corpus, seed: int, spare: Corpus | None = None, off_topic: Corpus | None = None
) -> Dataset:
    if not corpus.labelled:
        raise SvdcnnError(f"{corpus.name} has no labels to learn from: name their column with --label")
    texts, numbers = [], []
    found: list[tuple[int, ...]] = []
    met: dict[str, int] = {}
    digest, characters = hashlib.sha256(b"multi-label" * corpus.multi_label), 0
    for row in corpus:
        if row.label or corpus.multi_label:
            texts.append(text := row.text[:MAX_LENGTH])
            numbers.append(row.number)
            found.append(tuple(met.setdefault(label, len(met)) for label in row.labels))
            digest.update("\0".join([*row.labels, text, "\0"]).encode(errors="replace"))
            characters += len(text)
        if len(row.labels) > MAX_LABELS_A_ROW:
            raise SvdcnnError(f"{corpus.name}, row {row.number}: it has over {MAX_LABELS_A_ROW} labels")
        if len(texts) > MAX_ROWS or characters > MAX_CHARACTERS or len(met) > MAX_LABELS:
            raise SvdcnnError(
                f"{corpus.name} is past the limit of {MAX_ROWS:,} rows, {MAX_CHARACTERS:,} characters "
                f"or {MAX_LABELS:,} labels"
            )
    labels = tuple(sorted(met, key=lambda label: (len(label) if label.isdigit() else 0, label)))
    untagged = found.count(())
    _require_enough(corpus, labels, len(texts) - untagged, sum(map(len, found)))

    most = max(map(len, found))
    renumbered = np.append(np.argsort([met[label] for label in labels]), NO_CLASS)
    classes = renumbered[np.array([each + (NO_CLASS,) * (most - len(each)) for each in found])]
    order = np.random.default_rng(seed).permutation(len(texts))
    rows = Examples(texts, classes if corpus.multi_label else classes[:, 0]).take(order)
    unlabelled, strangers = (
        [row.text for row in sample_rows(each or (), limit)]
        for each, limit in ((spare, MAX_UNLABELLED), (off_topic, MAX_OFF_TOPIC))
    )
    notes = [note for each in (corpus, spare, off_topic) if each for note in each.notes]
    if untagged:
        notes.append("a row with no label is learnt as having none: leave out rows that are not labelled yet")
    return Dataset(
        labels,
        rows,
        rows.take([]),
        digest.hexdigest(),
        tuple(notes),
        unlabelled,
        off_topic=strangers,
        numbers=np.array(numbers)[order].tolist(),
    )


def with_test(dataset: Dataset, test: Corpus | None) -> Dataset:
    if test is None:
        return dataset
    rows = sample_rows(test, MAX_TEST_ROWS)
    truth = GroundTruth.of(rows, dataset.labels, test.path)
    if not truth.known:
        raise SvdcnnError(f"{test.name} has none of the training labels, such as {dataset.labels[0]!r}")
    scored = Scored("test", [row.text for row in rows], truth)
    return replace(dataset, test=scored, notes=(*dataset.notes, *test.notes, *truth.notes))


def _require_enough(corpus: Corpus, labels: Sequence[str], rows: int, uses: int) -> None:
    if len(labels) == 1:
        raise SvdcnnError(f"every row of {corpus.name} has the label {labels[0]!r}: it takes at least two")
    if rows < FEWEST_ROWS:
        raise SvdcnnError(
            f"{corpus.name} has {rows} labelled rows, and training takes at least {FEWEST_ROWS}"
        )
    if len(labels) > uses / 2:
        raise SvdcnnError(
            f"{corpus.name} has {len(labels):,} labels in {rows:,} rows: name the right column with --label"
        )
