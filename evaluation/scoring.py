"""Score a model's answers against a file's labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from statistics import NormalDist, fmean

import numpy as np
from numpy.typing import NDArray

from svdcnn.corpus import Row, read_labels

# How many texts had each pair of: their own classes, and the classes that they were given.
Outcomes = Mapping[tuple[tuple[int, ...], tuple[int, ...]], int]

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 400


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` texts. Unlike ± two errors, it is not empty at 100%."""
    spread = _Z**2 / count
    middle, half = share + spread / 2, _Z * sqrt((share * (1 - share) + spread / 4) / count)
    return max(0.0, min(share, (middle - half) / (1 + spread))), min(
        1.0, max(share, (middle + half) / (1 + spread))
    )


def _mean_f1(hits: NDArray[np.number], mentions: NDArray[np.number]) -> float:
    met = mentions > 0
    return float(np.mean(2 * hits[met] / mentions[met])) if met.any() else 0.0


class MacroF1:
    """Over every class that some text has, or was given."""

    def __init__(self, outcomes: Outcomes) -> None:
        ordered = sorted(outcomes)  # so that the interval does not depend on the order of the rows
        self._counts = np.array([outcomes[each] for each in ordered])
        mentions = [
            (at, each, each in true and each in given)
            for at, (true, given) in enumerate(ordered)
            for each in (*true, *given)
        ]
        self._outcome, self._class, self._is_hit = np.array(mentions, np.int64).reshape(-1, 3).T
        self.value = self._of(self._counts)

    def _of(self, counts: NDArray[np.int64]) -> float:
        weights = counts[self._outcome]
        # A hit is mentioned twice, as true and as given.
        hits = np.bincount(self._class, weights * self._is_hit) / 2
        return _mean_f1(hits, np.bincount(self._class, weights))

    def interval(self) -> tuple[float, float]:
        """At 95%, by a seeded bootstrap of the texts."""
        generator, texts = np.random.default_rng(0), int(self._counts.sum())
        drawn = [self._of(generator.multinomial(texts, self._counts / texts)) for _ in range(_RESAMPLES)]
        # A sample with few texts of a class scores below the truth, and a resample below the sample.
        # So the draws are centred on the value, and the upper end allows for the same fall again.
        fall = self.value - fmean(drawn)
        low, high = np.quantile(drawn, (0.025, 0.975)) + fall
        low, high = low + min(fall, 0), high + max(fall, 0)
        # With few mistakes there is little to resample, and with none the interval would be empty.
        least = interval(self.value, texts)
        return max(0.0, min(float(low), least[0])), min(1.0, max(float(high), least[1]))


class LabelMatcher:
    """Finds the model's class for a file's label: by its name, or else by its name in another case."""

    def __init__(self, labels: Sequence[str], rows: Iterable[Row], data: Path | None) -> None:
        """`rows` are read only for a model whose classes have no names."""
        self.names = tuple(labels)
        # A snapshot's classes are numbers, which the file's reader has named from the list beside it.
        numbered = self.names == tuple(str(number + 1) for number in range(len(labels)))
        if numbered and data and (listed := data.with_name("classes.txt")).is_file():
            named = read_labels(listed)
            if len(named) == len(labels) and all(row.label in named for row in rows):
                self.names = named
        self._exact = {name: at for at, name in enumerate(self.names)}
        self._folded = {name.casefold(): at for at, name in enumerate(self.names)}

    def __call__(self, label: str) -> int | None:
        return self._exact.get(label, self._folded.get(label.casefold()))

    def is_off_by_one(self, unknown: Iterable[str]) -> bool:
        """Class numbers from 0 against a snapshot's from 1 would match in part, and all be wrong."""
        return self.names[0] == "1" and list(unknown) == ["0"]


@dataclass(frozen=True)
class GroundTruth:
    """Each row's right class, as an index into the model's labels. A label that it lacks is past them."""

    classes: Sequence[int | None]  # None for a row with no label; of several, the first that the model has
    notes: tuple[str, ...] = ()
    more_classes: Sequence[tuple[int, ...]] = ()  # each row's others, where any row has several

    @classmethod
    def of(cls, rows: Sequence[Row], labels: Sequence[str], data: Path | None) -> "GroundTruth":
        match = LabelMatcher(labels, rows, data)
        found = {name: match(name) for row in rows for name in row.labels if name}
        unknown = [name for name, at in found.items() if at is None]
        shown = ", ".join(map(repr, unknown[:5])) + (", ..." if len(unknown) > 5 else "")
        if unknown and (len(unknown) == len(found) or match.is_off_by_one(unknown)):
            message = f"no accuracy, as the model has no label {shown}: name its classes with --labels"
            return cls([None] * len(rows), (message,))
        index = {name: at for name, at in found.items() if at is not None}
        index |= {name: len(labels) + at for at, name in enumerate(unknown)}
        every = [
            sorted(
                dict.fromkeys(index[name] for name in row.labels if name), key=lambda at: at >= len(labels)
            )
            for row in rows
        ]
        more = [tuple(each[1:]) for each in every]
        which = "rows with no other" if any(more) else "those rows"
        notes = (f"the model has no label {shown}, so {which} count as wrong",) if unknown else ()
        return cls([each[0] if each else None for each in every], notes, more if any(more) else ())

    @property
    def known(self) -> bool:
        return any(right is not None for right in self.classes)

    @property
    def majority(self) -> float | None:
        """The accuracy of always giving the commonest label."""
        labelled = [each for each in self.every() if each]
        counts = Counter(right for each in labelled for right in each)
        return max(counts.values()) / len(labelled) if labelled else None

    def every(self) -> list[tuple[int, ...]]:
        """Each row's classes."""
        rows = zip(self.classes, self.more_classes or [()] * len(self.classes), strict=True)
        return [() if first is None else (first, *more) for first, more in rows]

    def pairs(self, predicted: Sequence[int]) -> list[tuple[int, int]]:
        """The right class and the given one. Any of a row's classes is right."""
        pairs = zip(self.every(), predicted, strict=True)
        return [(given if given in rights else rights[0], given) for rights, given in pairs if rights]

    def _macro_f1(self, predicted: Sequence[int]) -> MacroF1:
        return MacroF1(Counter(((right,), (given,)) for right, given in self.pairs(predicted)))

    def accuracy(self, predicted: Sequence[int]) -> float | None:
        return fmean(right == given for right, given in self.pairs(predicted)) if self.known else None

    def macro_f1(self, predicted: Sequence[int]) -> float | None:
        """Over every class that is in the file or was predicted."""
        return self._macro_f1(predicted).value if self.known else None

    def macro_f1_interval(self, predicted: Sequence[int]) -> tuple[float, float] | None:
        return self._macro_f1(predicted).interval() if self.known else None
