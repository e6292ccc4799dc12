"""Score the model, its halves and TF-IDF on the same texts, clean and mistyped."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svdcnn.evaluation.scoring import MacroF1, interval
from svdcnn.export.pipeline import classifier_for
from svdcnn.models import Checkpoint
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.task import Task
from svdcnn.training.calibration import halves_of
from svdcnn.training.dataset import Scored

Logits = Callable[[Sequence[str]], Floats]
Interval = tuple[float, float]

_AT_ONCE = 1000  # texts, since there may be 10,000 labels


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


def scores_of(scored: Scored, task: Task, logits: Logits) -> Scores:
    def classes(texts: Sequence[str]) -> list[int]:
        parts = (texts[start : start + _AT_ONCE] for start in range(0, len(texts), _AT_ONCE))
        return [each for part in parts for each in task.decide(logits(part)).tolist()]

    truth, clean = scored.truth, classes(scored.texts)
    accuracy, with_typos = truth.accuracy(clean) or 0.0, truth.accuracy(classes(scored.mistyped)) or 0.0
    count = max(1, round(sum(each is not None for each in truth.classes) / scored.variance))
    f1, wider = truth.macro_f1(clean) or 0.0, scored.variance**0.5
    low, high = (min(max(f1 + wider * (end - f1), 0), 1) for end in truth.macro_f1_interval(clean) or (0, 1))
    return Scores(
        accuracy, f1, with_typos, interval(accuracy, count), (low, high), interval(with_typos, count)
    )


def evaluate_file(scored: Scored, checkpoint: Checkpoint, tfidf: Scores) -> Evaluation:
    """Its int8 export."""
    classifier, both = classifier_for(checkpoint, int8=True), halves_of(checkpoint)
    halves = [classifier_for(each, int8=True).logits_many for each in both] if len(both) > 1 else []
    return evaluate(scored, classifier.task, classifier.logits_many, halves, tfidf)


def evaluate(
    scored: Scored, task: Task, logits: Logits, halves: Sequence[Logits], tfidf: Scores
) -> Evaluation:
    texts, truth, labels = scored.texts, scored.truth, task.labels
    best: list[int] = []
    given: list[tuple[int, ...]] = []
    for start in range(0, len(texts), _AT_ONCE):
        found = logits(texts[start : start + _AT_ONCE])
        best += task.decide(found).tolist()
        given += [tuple(np.flatnonzero(each).tolist()) for each in task.given(task.probabilities(found))]
    pairs = truth.pairs(best)
    labelled = [(own, each) for own, each in zip(truth.every(), given, strict=True) if own]
    when_sure = [right == answer for (right, answer), (_, each) in zip(pairs, labelled, strict=True) if each]
    confusions = tuple(
        Confusion(labels[right], labels[answer], count)
        for (right, answer), count in Counter(pairs).most_common()
        if right < len(labels)
    )
    table, convs = [scores_of(scored, task, each) for each in halves] or (None, None)
    evaluation = Evaluation(
        scored.split,
        len(texts),
        scores_of(scored, task, logits),
        tfidf,
        sum(map(bool, given)) / len(texts),
        sum(when_sure) / len(when_sure) if when_sure else None,
        confusions,
        table,
        convs,
        truth.majority or 0.0,
    )
    if not task.multi_label:
        return evaluation
    every = [*zip(truth.every(), given, strict=True)]  # a label that is given to a row with none is wrong
    hits = sum(len({*own} & {*each}) for own, each in every)
    micro = 2 * hits / max(1, sum(len(own) + len(each) for own, each in every))
    return replace(evaluation, micro_f1_of_labels=micro, macro_f1_of_labels=MacroF1(Counter(every)).value)
