"""Read a user's rows, and hold some out, so that no text is scored by a model that learnt it.

Texts are compared as the model reads them: normalised, cut to its length, and in its alphabet.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Corpus, Row, describe_row
from svdcnn.corpus.augment import redact, redaction_notes
from svdcnn.evaluation.held_out import Scored
from svdcnn.evaluation.samples import sample_rows
from svdcnn.evaluation.scoring import GroundTruth, LabelMatcher
from svdcnn.models.checkpoint import Hashes, text_hashes
from svdcnn.models.config import Config
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.manifest import MAX_LENGTH
from svdcnn.runtime.task import MAX_LABELS, NO_CLASS, Classes

FEWEST_ROWS, MAX_ROWS, MAX_CHARACTERS, MAX_LABELS_A_ROW = 20, 10_000_000, 2_000_000_000, 100
MAX_UNLABELLED, MAX_TEST_ROWS, MAX_OFF_TOPIC = 1_000_000, 50_000, 20_000  # a larger file is sampled
_HELD_OUT, _MOST_HELD_OUT = 0.1, 1000
_MOST_SCORES = 10_000_000  # held-out texts times labels


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str]
    classes: Classes
    soft_labels: sparse.csr_array | None = None  # [texts, labels]: a teacher's probabilities

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def first_classes(self) -> Classes:
        return self.classes if self.classes.ndim == 1 else self.classes[:, 0]

    def members(self, labels: int) -> sparse.csr_array:
        """Return [texts, labels], with 1 where the text has the label."""
        classes = np.column_stack([self.classes])
        rows, places = (classes != NO_CLASS).nonzero()
        ones = np.ones(len(rows), np.float32)
        return sparse.csr_array((ones, (rows, classes[rows, places])), (len(self), labels))

    def targets(self, labels: int) -> sparse.csr_array:
        return self.members(labels) if self.soft_labels is None else self.soft_labels

    def usual_length(self, most: int) -> float:
        return float(np.mean([min(len(text), most) for text in self.texts[:10_000]]))

    def take(self, indices: ArrayLike) -> "Examples":
        chosen = np.asarray(indices, np.int64)
        soft_labels = None if self.soft_labels is None else self.soft_labels[chosen]
        return Examples([self.texts[index] for index in chosen.tolist()], self.classes[chosen], soft_labels)

    def like(self, texts: Sequence[str], firsts: ArrayLike) -> "Examples":
        """Return other examples with one class each, in the shape that these classes have."""
        classes = np.full((len(texts), np.column_stack([self.classes]).shape[1]), NO_CLASS)
        classes[:, 0] = firsts
        return Examples(texts, classes if self.classes.ndim > 1 else classes[:, 0])

    def first(self, characters: float, length: int = MAX_LENGTH) -> "Examples":
        """Return the first examples, with about this many characters once each is cut to `length`."""
        count = max(2, int(characters / self.usual_length(length)))
        return self if count >= len(self) else self.take(range(count))

    def scored(self, split: str = "validation") -> Scored:
        others = self.classes[:, 1:].tolist() if self.classes.ndim > 1 else []
        more = [tuple(label for label in row if label != NO_CLASS) for row in others]
        firsts = [None if label == NO_CLASS else label for label in self.first_classes.tolist()]
        return Scored(split, self.texts, GroundTruth(firsts, more_classes=more))


def joined(parts: Sequence[Examples], labels: int) -> Examples:
    is_soft = any(part.soft_labels is not None for part in parts)
    soft_labels = sparse.vstack([part.targets(labels) for part in parts], "csr") if is_soft else None
    texts = [text for part in parts for text in part.texts]
    return Examples(texts, np.concatenate([part.classes for part in parts]), soft_labels)


@dataclass(frozen=True)
class Dataset:
    """As it is read, every row is in `train`. A `Splitter` holds some out."""

    labels: tuple[str, ...]
    train: Examples  # shuffled, so the first rows are a fair sample
    validation: Examples
    notes: tuple[str, ...] = ()
    unlabelled: Sequence[str] = ()
    test: Scored | None = None
    off_topic: Sequence[str] = ()
    numbers: Sequence[int] = ()  # each training row's number in the file
    lines: Mapping[int, int] = field(default_factory=dict)  # by number, where the file's line differs
    hashes: Hashes = field(default_factory=lambda: np.zeros(0, np.int64))  # of a split's rows, unredacted

    def sizes(self) -> Floats:
        """Return each label's number of training rows."""
        return np.asarray(self.train.members(len(self.labels)).sum(0))


def read_dataset(
    corpus: Corpus,
    seed: int,
    *,
    known: Sequence[str] = (),
    test: Corpus | None = None,
    unlabelled: Corpus | None = None,
    off_topic: Corpus | None = None,
) -> Dataset:
    """Read and shuffle the rows. The `known` labels are a checkpoint's: they stay first, rows or none."""
    if not corpus.labelled:
        raise SvdcnnError(f"{corpus.name} has no labels to learn from: name their column with --label")
    texts, numbers, lines, characters = [], [], {}, 0
    found: list[tuple[int, ...]] = []
    met: dict[str, int] = {}
    for row in corpus:
        if len(own := row.labels) > MAX_LABELS_A_ROW:
            place = describe_row(row.number, row.line)
            raise SvdcnnError(f"{corpus.name}, row {place}: it has over {MAX_LABELS_A_ROW} labels")
        if own or corpus.multi_label:
            texts.append(text := row.text[:MAX_LENGTH])
            numbers.append(row.number)
            found.append(tuple([met.setdefault(label, len(met)) for label in own]))
            characters += len(text)
            if row.line:
                lines[row.number] = row.line
        if len(texts) > MAX_ROWS or characters > MAX_CHARACTERS or len(met) > MAX_LABELS:
            raise SvdcnnError(
                f"{corpus.name} is past the limit of {MAX_ROWS:,} rows, {MAX_CHARACTERS:,} characters "
                f"or {MAX_LABELS:,} labels"
            )
    match = LabelMatcher(known, [Row("", label, 0) for label in met], corpus.path) if known else None
    old = {label: at for label in met if match and (at := match(label)) is not None}
    new = sorted(met.keys() - old.keys(), key=lambda label: (len(label) if label.isdigit() else 0, label))
    labels, untagged = (*(match.names if match else ()), *new), found.count(())
    if len(labels) == 1:
        raise SvdcnnError(f"every row of {corpus.name} has the label {labels[0]!r}: it takes at least two")
    if (count := len(texts) - untagged) < FEWEST_ROWS:
        raise SvdcnnError(f"{corpus.name} has {count} labelled rows: training takes at least {FEWEST_ROWS}")
    if 2 * len(met) > sum(map(len, found)):
        cause = f"{corpus.name} has {len(labels):,} labels in {count:,} rows"
        raise SvdcnnError(f"{cause}: name the right column with --label")

    classes_of, most = old | {label: at for at, label in enumerate(new, len(known))}, max(map(len, found))
    renumbered = np.array([*map(classes_of.__getitem__, met), NO_CLASS])
    classes = renumbered[np.array([own + (NO_CLASS,) * (most - len(own)) for own in found])]
    order = np.random.default_rng(seed).permutation(len(texts))
    rows = Examples(texts, classes if corpus.multi_label else classes[:, 0]).take(order)
    extra = [row.text for row in sample_rows(unlabelled, MAX_UNLABELLED)] if unlabelled else []
    others = [row.text for row in sample_rows(off_topic, MAX_OFF_TOPIC)] if off_topic else []
    notes = [note for file in (corpus, unlabelled, off_topic) if file for note in file.notes]
    if untagged:
        notes.append("a row with no label is learnt as having none: leave out rows that are not labelled yet")
    numbers = np.array(numbers)[order].tolist()
    dataset = Dataset(labels, rows, rows.take([]), tuple(notes), extra, None, others, numbers, lines)
    return with_test(dataset, test)


def with_test(dataset: Dataset, test: Corpus | None) -> Dataset:
    if test is None:
        return dataset
    rows = sample_rows(test, MAX_TEST_ROWS)
    truth = GroundTruth.of(rows, dataset.labels, test.path)
    if not truth.known:
        raise SvdcnnError(f"{test.name} has none of the training labels, such as {dataset.labels[0]!r}")
    scored = Scored("test", [row.text for row in rows], truth)
    return replace(dataset, test=scored, notes=(*dataset.notes, *test.notes, *truth.notes))


class Splitter:
    """Holds rows out, and redacts the rest. A text's copies stay together, and are scored once."""

    def __init__(self, whole: Dataset, config: Config, redacts: bool = True) -> None:
        self.whole, self._config, self.hashes = whole, config, text_hashes(config, whole.train.texts)
        self._redacts = redacts
        _, self._firsts, self._group, self._copies = np.unique(self.hashes, True, True, True)
        # A row with several labels belongs to no one of them.
        self._strata = whole.train.first_classes[self._firsts] * (not config.multi_label)

    @cached_property
    def everything(self) -> Dataset:
        """The rows to learn when none is held out."""
        return self._redacted(replace(self.whole, hashes=self.hashes))

    @property
    def notes(self) -> list[str]:
        return redaction_notes(self.whole.train.texts, self.everything.train.texts)

    def holdout(self) -> Dataset:
        """Hold out a tenth of each label, up to about 1,000 texts in all."""
        share = min(_HELD_OUT, max(_MOST_HELD_OUT, 10 * len(self.whole.labels)) / len(self.hashes))
        texts = np.bincount(self._strata)
        wanted = np.minimum(texts - 1, np.maximum(1, np.round(share * texts)))[self._strata]
        # A text that is much of its label goes last, since its copies would all be lost to training.
        common = self._copies > np.maximum(1, share * np.bincount(self._strata, self._copies))[self._strata]
        order = np.lexsort((self._firsts, common, self._strata))
        turn = np.arange(len(order)) - np.searchsorted(self._strata[order], self._strata[order])
        chosen = order[turn < wanted[order]]
        most = max(_MOST_HELD_OUT, _MOST_SCORES // len(self.whole.labels))
        return self._split(chosen[self._firsts[chosen].argsort()[:most]])

    def folds(self, count: int) -> list[Dataset]:
        """Deal each label's texts evenly among the folds. Unlike in scikit-learn, a label may have few."""
        order = np.lexsort((self._firsts, self._strata))
        count = min(count, len(order))
        return [self._split(order[fold::count]) for fold in range(count)]

    def _split(self, groups: NDArray[np.int64]) -> Dataset:
        whole = self.whole
        train = whole.train.take(places := np.flatnonzero(~np.isin(self._group, groups)))
        validation = whole.train.take(np.sort(self._firsts[groups]))
        if not len(validation) or not len(train) or np.bincount(self._strata).max() < 2:
            raise SvdcnnError("the data has too few different texts to hold any out: add more for each label")
        seen = np.isin(text_hashes(self._config, whole.unlabelled), self.hashes[self._firsts[groups]])
        unlabelled = [text for text, held in zip(whole.unlabelled, seen, strict=True) if not held]
        split = replace(whole, train=train, validation=validation, unlabelled=unlabelled)
        numbers = np.take(whole.numbers, places).tolist()
        return self._redacted(replace(split, numbers=numbers, hashes=self.hashes[places]), places.tolist())

    def _redacted(self, dataset: Dataset, places: Sequence[int] = ()) -> Dataset:
        if not self._redacts:
            return dataset
        train, others = replace(dataset.train, texts=redact(dataset.train.texts, places)), dataset.off_topic
        return replace(dataset, train=train, unlabelled=redact(dataset.unlabelled), off_topic=redact(others))
