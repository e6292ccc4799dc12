"""The texts that a run is timed on, and the rows that it is scored on."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svdcnn.base.terminal import Progress
from svdcnn.benchmarks.contenders import Predict, Subject
from svdcnn.benchmarks.result import Case
from svdcnn.corpus import Row
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.evaluation.scoring import LabelMatcher, Tally

TIMED_TEXTS = 10_000


@dataclass(frozen=True)
class Workload:
    texts: Sequence[str]  # in random order, so that a contender with few runs still sees a fair sample
    rows: Iterable[Row] = ()  # read again for each case, as the file may not fit in memory
    data: Path | None = None
    off_topic_labels: Sequence[str] = ()

    @classmethod
    def made_up(cls, subjects: Sequence[Subject]) -> "Workload":
        """Make texts of 23% of the longest model's length on average, as AG News is of the paper's."""
        longest = max(subjects, key=lambda subject: subject.length)
        generator = random.Random(0)
        lengths = [round(generator.uniform(0.10, 0.36) * longest.length) for _ in range(1000)]
        return cls(made_up_texts(lengths, longest.alphabet))

    def scorer(self, subject: Subject) -> "Scorer | None":
        """Return None where there is nothing to score. Anything amiss goes in the subject's notes."""
        if not subject.model.trained:
            return None
        match = LabelMatcher(subject.task.labels, self.rows, self.data, self.off_topic_labels)
        subject.notes.extend(f"{subject.model.source}: {warning}" for warning in match.warnings())
        return Scorer(subject, self.rows, match) if match.on_topic and not match.mismatch else None


@dataclass(frozen=True)
class Scorer:
    """Gives one model's cases the scores that `svdcnn eval` would."""

    subject: Subject
    rows: Iterable[Row]
    match: LabelMatcher

    def run(self, case: Case, predict: Predict, progress: Progress) -> Case:
        """Classify every row, and return the case with its scores."""
        task, tally = self.subject.task, Tally(self.match.off_topic_classes)
        index = {label: at for at, label in enumerate(task.labels)}
        doing = f"scoring {self.subject.model.name} on {case.engine}, {case.precision}"
        for done, (row, classes) in enumerate(self._scored_rows()):
            if done % 16 == 0:
                progress(doing, tally.rows, self.match.on_topic)
            answer, given = predict(row.text), None
            if task.multi_label:  # from the scores, since a bare network does not hold the thresholds
                scores = np.array([[answer.scores[label] for label in task.labels]])
                given = np.flatnonzero(task.given(scores)).tolist()
            tally.add(classes, index[answer.label], given)
        return _with_scores(case, tally)

    def _scored_rows(self) -> Iterator[tuple[Row, Sequence[int]]]:
        for row in self.rows:
            classes = self.match.classes(row)
            if classes is not None and (classes or self.subject.task.multi_label):
                yield row, classes

    def count(self, case: Case, predicted: Sequence[int]) -> Case:
        """Return the case with the scores of each row's best class, as a phone gives them."""
        tally = Tally(self.match.off_topic_classes)
        for row, best in zip(self.rows, predicted, strict=True):
            tally.add(self.match.classes(row), best)
        case = _with_scores(case, tally)
        # A multi-label model's F1 is over all the labels that it gives, and only the best is known here.
        return replace(case, macro_f1=None, macro_f1_interval=None) if self.subject.task.multi_label else case


def _with_scores(case: Case, tally: Tally) -> Case:
    return replace(
        case,
        accuracy=tally.accuracy,
        macro_f1=tally.macro_f1,
        accuracy_interval=tally.accuracy_interval,
        macro_f1_interval=tally.macro_f1_interval,
        scored_rows=tally.rows,
    )
