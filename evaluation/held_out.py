"""The scores that training prints: a model's and its baseline's on the same texts, clean and mistyped."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from svdcnn.base.terminal import counted
from svdcnn.corpus.augment import mistyped
from svdcnn.evaluation.scoring import GroundTruth, Interval, MacroF1, interval
from svdcnn.report.table import Table
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.task import Task

Logits = Callable[[Sequence[str]], Floats]

_AT_ONCE = 1000  # texts, since there may be 10,000 labels


@dataclass(frozen=True)
class Scored:
    """The texts that a result is scored on. A test file's may have no label, or one that the model lacks."""

    split: str  # validation, cross-validation or test
    texts: Sequence[str]
    truth: GroundTruth

    @cached_property
    def mistyped(self) -> list[str]:
        generator = random.Random(0)
        return [mistyped(text, generator) for text in self.texts]

    def accuracy(self, classifier: Classifier) -> float:
        return self.truth.accuracy(classifier.task.decide(classifier.logits_many(self.texts)).tolist()) or 0.0


@dataclass(frozen=True)
class Scores:
    """With several labels a text, `accuracy` is how often the best label is one of them."""

    accuracy: float
    macro_f1: float
    accuracy_with_typos: float
    # At 95%.
    accuracy_interval: Interval = (0.0, 1.0)
    macro_f1_interval: Interval = (0.0, 1.0)
    accuracy_with_typos_interval: Interval = (0.0, 1.0)


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str  # the same, where it was right
    count: int


@dataclass(frozen=True)
class Evaluation:
    split: str  # validation, cross-validation or test
    texts: int
    model: Scores
    tfidf: Scores
    sure: float  # the share of texts that reached a threshold
    accuracy_when_sure: float | None
    confusions: tuple[Confusion, ...]  # the commonest first
    # Of a network with both, what each scores alone.
    table: Scores | None = None
    convs: Scores | None = None
    majority: float = 0.0  # the accuracy of always giving the commonest label
    # Of a multi-label model, over every label that reaches its threshold.
    micro_f1_of_labels: float | None = None
    macro_f1_of_labels: float | None = None


@dataclass
class Answers:
    """Collects what one kind of model answers. In cross-validation, each fold's model adds its own."""

    task: Task
    split: str = ""
    folds: int = 0
    true: list[tuple[int, ...]] = field(default_factory=list)
    best: list[int] = field(default_factory=list)
    best_with_typos: list[int] = field(default_factory=list)
    given: list[tuple[int, ...]] = field(default_factory=list)  # the labels that reach their threshold

    def add(self, scored: Scored, logits: Logits) -> "Answers":
        self.split, self.folds = scored.split, self.folds + 1
        self.true += scored.truth.every()
        for start in range(0, len(scored.texts), _AT_ONCE):
            clean, with_typos = (
                logits(texts[start : start + _AT_ONCE]) for texts in (scored.texts, scored.mistyped)
            )
            self.best += self.task.decide(clean).tolist()
            self.best_with_typos += self.task.decide(with_typos).tolist()
            given = self.task.given(self.task.probabilities(clean))
            self.given += [tuple(np.flatnonzero(row).tolist()) for row in given]
        return self

    @property
    def _truth(self) -> GroundTruth:
        firsts = [own[0] if own else None for own in self.true]
        return GroundTruth(firsts, more_classes=[own[1:] for own in self.true])

    def scores(self) -> Scores:
        # The folds' models share most of their rows, and so their luck (Nadeau and Bengio's correction).
        truth, variance = self._truth, 1 + self.folds / (self.folds - 1) if self.folds > 1 else 1
        accuracy, with_typos = (truth.accuracy(best) or 0.0 for best in (self.best, self.best_with_typos))
        count, f1 = max(1, round(sum(map(bool, self.true)) / variance)), truth.macro_f1(self.best) or 0.0
        ends = truth.macro_f1_interval(self.best) or (0, 1)
        low, high = (min(max(f1 + variance**0.5 * (end - f1), 0), 1) for end in ends)
        return Scores(
            accuracy, f1, with_typos, interval(accuracy, count), (low, high), interval(with_typos, count)
        )

    def evaluation(self, tfidf: Scores) -> Evaluation:
        labels, truth, every = self.task.labels, self._truth, [*zip(self.true, self.given, strict=True)]
        pairs, answered = truth.pairs(self.best), [bool(given) for own, given in every if own]
        when_sure = [right == best for (right, best), sure in zip(pairs, answered, strict=True) if sure]
        confusions = tuple(
            Confusion(labels[right], labels[best], count)
            for (right, best), count in Counter(pairs).most_common()
            if right < len(labels)
        )
        evaluation = Evaluation(
            self.split,
            len(every),
            self.scores(),
            tfidf,
            sum(map(bool, self.given)) / len(every),
            sum(when_sure) / len(when_sure) if when_sure else None,
            confusions,
            majority=truth.majority or 0.0,
        )
        if not self.task.multi_label:
            return evaluation
        # A label that is given to a row with none is wrong.
        hits = sum(len({*own} & {*given}) for own, given in every)
        micro = 2 * hits / max(1, sum(len(own) + len(given) for own, given in every))
        return replace(evaluation, micro_f1_of_labels=micro, macro_f1_of_labels=MacroF1(Counter(every)).value)


def scores_table(found: Evaluation, name: str, folds: int) -> Table:
    """Return the scores of the model called `name`, beside its baselines'."""
    crossed, multi_label = found.split == "cross-validation", found.micro_f1_of_labels is not None
    named = {
        name: found.model,
        "its table alone": found.table,
        "its convs alone": found.convs,
        "TF-IDF of words and characters": found.tfidf,
    }
    columns = (
        ("", "best label right", "with typos") if multi_label else ("", "accuracy", "macro-F1", "with typos")
    )
    rows = [(title, *_cells(scores, multi_label)) for title, scores in named.items() if scores]
    rows.append(("always the commonest label", f"{found.majority:.1%}", *[""] * (len(columns) - 2)))
    caption = "In brackets are 95% intervals."
    caption += " With typos, 5% of the letters are dropped, doubled, replaced or swapped."
    if crossed:
        caption += " Each text was scored by a model that had not learnt it. The final one learnt them all."
    if found.split == "validation":
        caption += " These rows were held out, and also set the threshold: give --test for a cleaner figure."
    if found.tfidf.accuracy > found.model.accuracy_interval[1]:
        caption += " TF-IDF wins on clean text here, so consider it if you have room for its vocabulary."
    if found.model.accuracy_interval[0] <= found.majority:
        caption += " The model is not clearly better than always giving the commonest label."
    if crossed:
        title = f"On {counted(found.texts, 'text')}, by {folds}-fold cross-validation"
    else:
        title = f"On {counted(found.texts, f'{found.split} text')}"
    return Table(title, columns, rows, caption)


def _cells(scores: Scores, multi_label: bool) -> list[str]:
    def cell(share: float, within: Interval) -> str:
        return f"{share:.1%} ({100 * within[0]:.1f} to {100 * within[1]:.1f})"

    return [
        cell(scores.accuracy, scores.accuracy_interval),
        *([] if multi_label else [cell(scores.macro_f1, scores.macro_f1_interval)]),
        cell(scores.accuracy_with_typos, scores.accuracy_with_typos_interval),
    ]


def worst_confusions(found: Evaluation, most: int) -> Table:
    rows = [
        (pair.label, pair.predicted, f"{pair.count:,}")
        for pair in found.confusions
        if pair.label != pair.predicted
    ]
    table = Table("Worst confusions", ("label", "taken for", "texts"), rows, grouped=False)
    return table.first(most, "commonest")
