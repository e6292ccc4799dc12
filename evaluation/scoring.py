"""Score a model's answers against a file's labels. Every command counts with `LabelMatcher` and `Tally`."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import counted
from svdcnn.corpus import Row, read_labels

# How many texts had each pair of: their own classes, and the classes that they were given.
Outcomes = Mapping[tuple[tuple[int, ...], tuple[int, ...]], int]
Interval = tuple[float, float]
Key = TypeVar("Key", str, tuple[str, str])

MISSING_LABELS = 10_000  # that are told apart; the rest count as one
LABEL_CHARACTERS = 1_000  # that are kept of a label that the model lacks
OUTCOME_LABELS = 1_000_000  # in the distinct outcomes, which several labels a row can make endless

_Z = NormalDist().inv_cdf(0.975)
_FURTHER_LABELS = "(further labels)"
_NAMED = 5  # labels in one message
_ALIKE = 0.85  # difflib's ratio for one slip in seven letters
_OPTION = "--off-topic-label (off_topic_labels in Python or a budget)"


def interval(share: float, count: int) -> Interval:
    """Return Wilson's 95% interval for a share of `count` texts. It has a width even at 100%."""
    low, high = _wilson(share, count)
    return max(0.0, min(share, float(low))), min(1.0, max(share, float(high)))


def _wilson(share: Any, count: Any) -> tuple[Any, Any]:
    """Take numbers or arrays."""
    spread = _Z**2 / count
    middle, half = share + spread / 2, _Z * np.sqrt((share * (1 - share) + spread / 4) / count)
    return (middle - half) / (1 + spread), (middle + half) / (1 + spread)


class MacroF1:
    """The mean F1 of the classes that some text has, or was given."""

    def __init__(self, outcomes: Outcomes) -> None:
        ordered = sorted(outcomes)  # so that rounding does not depend on the order of the rows
        self._counts = np.array([outcomes[outcome] for outcome in ordered])
        # A class's F1 is the share of its mentions, as true or as given, that are hits.
        mentions = []
        for at, (true, given) in enumerate(ordered):
            hits = {*true} & {*given}
            mentions += [(at, label, label in hits) for label in (*true, *given)]
        self._outcome, classes, self._is_hit = np.array(mentions, np.int64).reshape(-1, 3).T
        self._class = np.unique(classes, return_inverse=True)[1]
        weights = self._counts[self._outcome]
        self._mentions = np.bincount(self._class, weights)
        self._hits = np.bincount(self._class, weights * self._is_hit) / 2
        self._f1 = 2 * self._hits / self._mentions
        self.value = float(self._f1.mean()) if mentions else 0.0

    def interval(self) -> Interval:
        """Return a 95% interval. Each end is the widest of three, which fail in different places."""
        classes = len(self._f1)
        if not classes:
            return 0.0, 1.0
        # 1. For rare classes. F1 = 2J / (1 + J), and the Jaccard index J is a share of the texts that have
        # or were given the class. So each class has a Wilson interval, here with a continuity correction,
        # and their arms add in quadrature (the method of variance estimates recovery).
        texts = self._mentions - self._hits
        low = _wilson(np.maximum(self._hits - 0.25, 0) / texts, texts)[0]
        high = _wilson(np.minimum(self._hits + 0.25, texts) / texts, texts)[1]
        below, above = (np.linalg.norm(2 * end / (1 + end) - self._f1) / classes for end in (low, high))

        # 2. The delta method, which knows that one mistake lowers two classes. Each F1 is drawn towards
        # the mean, since a class with one text would otherwise seem not to vary.
        shrunk = (2 * self._hits + 2 * self.value) / (self._mentions + 2)
        residuals = (self._is_hit - shrunk[self._class]) / self._mentions[self._class]
        influence = np.bincount(self._outcome, residuals, len(self._counts)) / classes
        arm = _Z * np.sqrt(self._counts @ influence**2)
        # F1 is concave in J, so few texts score low on average, and more classes do not average that out.
        # This is the second-order term, and half as much again for the higher ones.
        jaccard = shrunk / (2 - shrunk)
        bias = 1.5 * np.mean(2 * jaccard * (1 - jaccard) / (texts * (1 + jaccard) ** 3))

        # 3. For a few classes with hardly a mistake, where macro-F1 is nearly the accuracy.
        least = interval(self.value, int(self._counts.sum()))
        return (
            max(0.0, min(float(self.value - max(below, arm)), least[0])),
            min(1.0, max(float(self.value + bias + max(above, arm)), least[1])),
        )


class LabelMatcher:
    """Finds the model's class for a file's label: by its name, or else by its name in another case.

    A label that the model lacks gets a class past the model's, which no answer can match.
    """

    def __init__(
        self, labels: Sequence[str], rows: Iterable[Row], data: Path | None, off_topic: Iterable[str] = ()
    ) -> None:
        """Count the labels of `rows`. `off_topic` names those whose rows the model should not answer."""
        self._off_topic = {name.casefold(): name for name in label_names(off_topic)}
        self.names = self._names_in_data(tuple(labels), rows, data)
        self._exact = {name: at for at, name in enumerate(self.names)}
        self._folded = {name.casefold(): at for at, name in enumerate(self.names)}
        self._missing: dict[str, int] = {}
        self.class_names = list(self.names)  # and then those that the model lacks
        # A model may have a class for off-topic texts. To give it is to turn the text away.
        self.off_topic_classes = {at for at, name in enumerate(self.names) if self._is_off_topic(name)}

        self.labelled = self.unlabelled = self.on_topic = self.answerable = 0  # rows
        self.missing_labels: Counter[str] = Counter()
        self.off_topic_labels: Counter[str] = Counter()  # of the rows that have no other
        self._unseen = dict(self._off_topic)
        for row in rows:
            self._count(row)

    def _names_in_data(
        self, names: tuple[str, ...], rows: Iterable[Row], data: Path | None
    ) -> tuple[str, ...]:
        """A snapshot's classes are numbers, which the file's reader has named from the list beside it."""
        numbered = names == tuple(str(number + 1) for number in range(len(names)))
        if numbered and data and (listed := data.with_name("classes.txt")).is_file():
            named = read_labels(listed)
            found = (label for row in rows for label in row.labels if not self._is_off_topic(label))
            if len(named) == len(names) and all(label in named for label in found):
                return tuple(named)
        return names

    def _count(self, row: Row) -> None:
        classes = self.classes(row)
        self.labelled += classes != ()
        self.unlabelled += classes == ()
        for label in row.labels:
            self._unseen.pop(label.casefold(), None)
        if classes is None:
            self.off_topic_labels.update(row.labels)
        elif classes:
            self.on_topic += 1
            self.answerable += classes[0] < len(self.names)
            self.missing_labels.update(self.class_names[at] for at in classes if at >= len(self.names))

    def __call__(self, label: str) -> int | None:
        """Return the model's class, or None if it lacks the label."""
        return self._exact.get(label, self._folded.get(label.casefold()))

    def _is_off_topic(self, label: str) -> bool:
        return label.casefold() in self._off_topic

    def classes(self, row: Row) -> tuple[int, ...] | None:
        """Return the row's classes, the model's own first, or None if all its labels are off-topic."""
        labels = [label for label in row.labels if label]
        found = dict.fromkeys(self._class_of(label) for label in labels if not self._is_off_topic(label))
        if labels and not found:
            return None
        return tuple(sorted(found, key=lambda at: at >= len(self.names)))

    def _class_of(self, label: str) -> int:
        if (known := self(label)) is not None:
            return known
        label = label[:LABEL_CHARACTERS]
        if label.casefold() not in self._missing and len(self._missing) >= MISSING_LABELS:
            label = _FURTHER_LABELS
        if label.casefold() not in self._missing:
            self._missing[label.casefold()] = len(self.class_names)
            self.class_names.append(label)
        return self._missing[label.casefold()]

    @property
    def mismatch(self) -> str | None:
        """Why a score would mean nothing: the model and the data name their classes differently."""
        missing = [name for name, _ in ranked(self.missing_labels)]
        # Class numbers from 0 against a snapshot's from 1 would match in part, and all be wrong.
        if self.names[0] == "1" and missing == ["0"]:
            cause = "the model's classes are numbered from 1, and the data's from 0"
        elif missing and not self.answerable:
            cause = f"no row has one of the model's labels ({some(self.names)}): the data has {some(missing)}"
        else:
            return None
        return f"{cause}. Give a checkpoint the data's names with --labels"

    def warnings(self) -> Iterator[str]:
        """Yield what the user should know of the labels, in a command that takes off-topic labels."""
        missing = [name for name, _ in ranked(self.missing_labels)]
        if self.mismatch:
            yield f"{self.mismatch}, or name the labels of off-topic rows with {_OPTION}"
        elif missing:
            wrong = self.on_topic - self.answerable
            effect = f"{counted(wrong, 'row')} of {self.on_topic:,} {'counts' if wrong == 1 else 'count'}"
            effect = f"{effect} as wrong" if wrong else "it cannot give some rows all their labels"
            yield (
                f"the model has no label {some(missing)}, so {effect}. "
                f"If a label marks off-topic rows, name it with {_OPTION}"
            )
        usual = {name.casefold(): name for name in self.names} | self._off_topic
        alike = [
            f"{name!r:.60} for {usual[close]!r:.60}"
            for name in missing[: 10 * _NAMED]
            for close in difflib.get_close_matches(name.casefold(), usual, 1, _ALIKE)
        ]
        if alike:
            yield f"check the spelling: the data has {some(alike, quoted=False)}"
        if self._unseen:
            yield f"no row has the off-topic label {some([*self._unseen.values()])}"


def label_names(names: Any) -> list[str]:
    """Return one off-topic label or several as a list. A number becomes a string, as in a file."""
    several = isinstance(names, Iterable) and not isinstance(names, str | bytes)
    listed = list(names) if several else [] if names is None else [names]
    for name in listed:
        if not isinstance(name, str | int | np.integer) or not str(name).strip():
            raise SvdcnnError(f"an off-topic label must be a label's name, not {name!r:.40}")
    return [str(name).strip() for name in listed]


def _right_class(classes: Sequence[int], best: int) -> int:
    """Where one answer is asked for, any of a row's classes will do."""
    return best if best in classes else classes[0]


class Tally:
    """Counts answers, one row at a time. Each score is None until a row with a label is added."""

    def __init__(self, off_topic_classes: Collection[int] = ()) -> None:
        self.rows = self.right = self.exact = 0
        # By class: the rows that should be given it, that were, and both.
        self.support: Counter[int] = Counter()
        self.given: Counter[int] = Counter()
        self.hits: Counter[int] = Counter()
        self._having: Counter[int] = Counter()  # more than `support`, where any one of several labels will do
        self._outcomes: Counter[tuple[tuple[int, ...], tuple[int, ...]]] = Counter()
        self._outcome_labels = 0
        self._off_topic_classes = off_topic_classes

    def add(
        self, classes: Sequence[int] | None, best: int, given: Iterable[int] | None = None, *, rows: int = 1
    ) -> Sequence[int]:
        """Count a row, or several alike, and return the classes that it should be given.

        `classes` is as `LabelMatcher.classes` gives it. `given` is every class that a multi-label model
        gave; such a model should give none to a row with no label.
        """
        if classes is None or (given is None and not classes):
            return ()
        true = (_right_class(classes, best),) if given is None else tuple(sorted(classes))
        answers = tuple(sorted({*([best] if given is None else given)}.difference(self._off_topic_classes)))
        self.rows += rows * bool(true)
        self.right += rows * (best in true)
        self.exact += rows * (bool(true) and true == answers)
        for counts, found in (
            (self._having, classes),
            (self.support, true),
            (self.given, answers),
            (self.hits, {*true} & {*answers}),
        ):
            for at in found:
                counts[at] += rows
        if self._outcome_labels <= OUTCOME_LABELS:
            self._outcome_labels += 0 if (true, answers) in self._outcomes else len(true) + len(answers)
            self._outcomes[true, answers] += rows
        return true

    @property
    def accuracy(self) -> float | None:
        return share(self.right, self.rows)

    @property
    def accuracy_interval(self) -> Interval | None:
        return interval(self.right / self.rows, self.rows) if self.rows else None

    def f1(self) -> dict[int, float]:
        """Return the F1 of each class that some row has or was given, in the classes' order."""
        mentions = self.support + self.given
        return {at: 2 * self.hits[at] / mentions[at] for at in sorted(mentions)}

    @property
    def macro_f1(self) -> float | None:
        return float(np.mean([*self.f1().values()])) if self.rows else None

    @property
    def macro_f1_interval(self) -> Interval | None:
        """None also where there were too many different outcomes to keep."""
        kept = self.rows and self._outcome_labels <= OUTCOME_LABELS
        return MacroF1(self._outcomes).interval() if kept else None

    @property
    def micro_f1(self) -> float | None:
        return share(2 * self.hits.total(), self.support.total() + self.given.total()) if self.rows else None

    @property
    def majority_class(self) -> int | None:
        return min(self._having, key=lambda at: (-self._having[at], at), default=None)

    @property
    def majority(self) -> float | None:
        """The accuracy of always giving the commonest label."""
        return share(max(self._having.values(), default=0), self.rows)


@dataclass(frozen=True)
class GroundTruth:
    """Each row's right class, as an index into the model's labels. A label that it lacks is past them."""

    classes: Sequence[int | None]  # None for a row with no label; of several, the first that the model has
    notes: tuple[str, ...] = ()
    more_classes: Sequence[tuple[int, ...]] = ()  # each row's others, where any row has several

    @classmethod
    def of(cls, rows: Sequence[Row], labels: Sequence[str], data: Path | None) -> "GroundTruth":
        match = LabelMatcher(labels, rows, data)
        if match.mismatch:
            return cls([None] * len(rows), (f"no accuracy, as {match.mismatch}",))
        every = [match.classes(row) or () for row in rows]
        more = [classes[1:] for classes in every]
        missing = some([name for name, _ in ranked(match.missing_labels)])
        which = "rows with no other" if any(more) else "those rows"
        notes = (f"the model has no label {missing}, so {which} count as wrong",) if missing else ()
        return cls([classes[0] if classes else None for classes in every], notes, more if any(more) else ())

    @property
    def known(self) -> bool:
        return any(right is not None for right in self.classes)

    @property
    def majority(self) -> float | None:
        """The accuracy of always giving the commonest label."""
        return self._tally([0] * len(self.classes)).majority

    def every(self) -> list[tuple[int, ...]]:
        """Return each row's classes."""
        rows = zip(self.classes, self.more_classes or [()] * len(self.classes), strict=True)
        return [() if first is None else (first, *more) for first, more in rows]

    def pairs(self, predicted: Sequence[int]) -> list[tuple[int, int]]:
        """Return each labelled row's right class and its given one. Any of a row's classes is right."""
        rows = zip(self.every(), predicted, strict=True)
        return [(_right_class(classes, best), best) for classes, best in rows if classes]

    def _tally(self, predicted: Sequence[int]) -> Tally:
        tally = Tally()
        for (classes, best), rows in Counter(zip(self.every(), map(int, predicted), strict=True)).items():
            tally.add(classes, best, rows=rows)
        return tally

    def accuracy(self, predicted: Sequence[int]) -> float | None:
        return self._tally(predicted).accuracy

    def macro_f1(self, predicted: Sequence[int]) -> float | None:
        return self._tally(predicted).macro_f1

    def macro_f1_interval(self, predicted: Sequence[int]) -> Interval | None:
        return self._tally(predicted).macro_f1_interval


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def ranked(counts: Counter[Key]) -> list[tuple[Key, int]]:
    """Return the counts with the commonest first, whatever the order of the rows."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def some(names: Sequence[str], *, quoted: bool = True) -> str:
    """Write the first few names for a message, and how many more there are."""
    shown = ", ".join(f"{name!r:.60}" if quoted else name for name in names[:_NAMED])
    return shown + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
