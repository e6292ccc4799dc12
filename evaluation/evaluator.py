"""Score a classifier on a stream of labelled rows. Only counts and the surest mistakes are kept."""

import difflib
import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.corpus import Corpus, Row
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.evaluation.result import AtThreshold, Confusion, Evaluation, LabelScores, Mistake, OffTopic
from svdcnn.evaluation.scoring import LabelMatcher, MacroF1, interval
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.manifest import Manifest
from svdcnn.runtime.task import MultiLabel, Task

Marks = NDArray[np.bool_]  # [rows, classes]
Key = TypeVar("Key", str, tuple[str, str])

MISTAKES = 1_000
KEPT_CHARACTERS = 1_000  # of a mistake's text, or of a label that the model lacks
UNKNOWN_LABELS = 1_000
COMPARED_TEXTS = 1_000_000
RESAMPLED_LABELS = 1_000_000  # in the distinct outcomes, which several labels a row can make endless

_BATCH = 256
_THRESHOLDS = (*(step / 20 for step in range(20)), 0.99)
_NAMED = 5  # labels in one message
_ALIKE = 0.85  # difflib's ratio for one slip in seven letters


def corpus_for(
    classifier: Classifier, path: Path, text: str | None, label: str | None, encoding: str | None
) -> Corpus:
    """With the model's own columns from the start, as a file may not open without them."""
    manifest = classifier.manifest
    return Corpus(
        path,
        text=text,
        label=label,
        encoding=encoding,
        multi_label=manifest.multi_label,
        text_columns=manifest.text_columns,
        label_column=manifest.label_column,
    )


def evaluate(
    classifier: Classifier,
    data: Data,
    *,
    name: str = "",
    threshold: float | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    manifest = classifier.manifest
    task = classifier.task if threshold is None else manifest.task(threshold)
    corpus = as_corpus(
        data,
        multi_label=manifest.multi_label,
        text_columns=manifest.text_columns,
        label_column=manifest.label_column,
    )
    # A first pass, so that a fault in the last row costs no scoring, and progress has its total.
    has_label = Counter(bool(row.labels) for row in corpus)
    if not has_label[True]:
        raise SvdcnnError(f"{corpus.name} has no labels to score against: name their column with --label")
    tally = _Tally(manifest, task, LabelMatcher(classifier.labels, corpus, corpus.path))
    rows = (row for row in corpus if row.labels or task.multi_label)
    while batch := list(islice(rows, _BATCH)):
        progress("scoring", tally.rows + tally.off_topic, has_label[True])
        # In doubles, as `predict` has them, so that the two agree at a threshold.
        logits = classifier.logits_many(row.text for row in batch).astype(np.float64)
        tally.add(batch, task.probabilities(logits))  # type: ignore[arg-type]

    labels, count, several = tally.labels(), tally.rows, task.multi_label
    commonest = max(labels, key=lambda each: each.support) if count else None
    blank = f"{_count(has_label[False], 'row')} with no label"
    treated = (
        f"took {blank} to have none, so a label there counts against F1" if several else f"left out {blank}"
    )
    unlabelled = [treated] if has_label[False] else []
    return Evaluation(
        model=name or manifest.name,
        precision=manifest.precision,
        engine=classifier.engine,
        multi_label=several,
        data=corpus.name,
        rows=count,
        right=tally.right,
        unlabelled=has_label[False],
        accuracy=_share(tally.right, count),
        accuracy_interval=interval(tally.right / count, count) if count else None,
        macro_f1=fmean(each.f1 for each in labels) if count else None,
        macro_f1_interval=MacroF1(tally.outcomes).interval() if count and tally.can_resample else None,
        majority=commonest.support / count if commonest else None,
        majority_label=commonest.label if commonest else None,
        exact_match=_share(tally.exact, count) if several else None,
        micro_f1=_share(2 * tally.hits.sum(), tally.support.sum() + tally.given.sum()) if several else None,
        off_topic=OffTopic(tally.off_topic, tally.turned_away, dict(_ranked(tally.off_topic_labels))),
        labels=labels,
        thresholds=tally.sweep.results(count, int(tally.support.sum()), tally.off_topic),
        confusions=tuple(Confusion(*pair, rows) for pair, rows in _ranked(tally.confusions)),
        mistakes=tuple(tally.mistakes),
        warnings=tuple(_warnings(tally)),
        notes=(*corpus.notes, *unlabelled, *_notes(tally)),
    )


class _Sweep:
    """What the model would answer at each threshold."""

    def __init__(self, manifest: Manifest, in_use: Task) -> None:
        self._own, self._in_use = _threshold_of(manifest.task()), _threshold_of(in_use)
        # At 0 a multi-label model gives every label to every text.
        fixed = {*_THRESHOLDS[manifest.multi_label :], self._own, self._in_use}
        order = sorted(fixed, key=lambda each: -1 if each is None else each)
        self._tasks = {each: manifest.task(each) for each in order}
        self._counts = np.zeros((len(order), 4), np.int64)

    def add(self, probabilities: Floats, true: Marks, untagged: NDArray[np.bool_]) -> None:
        on_topic = true.any(1)
        scored = on_topic | untagged
        for counts, task in zip(self._counts, self._tasks.values(), strict=True):
            given = task.given(probabilities)
            each = given.sum(1)
            answered, turned_away = each[on_topic] > 0, each[~scored] == 0
            counts += answered.sum(), each[scored].sum(), (given & true).sum(), turned_away.sum()

    def results(self, rows: int, labels: int, off_topic: int) -> tuple[AtThreshold, ...]:
        return tuple(
            AtThreshold(
                threshold,
                own=threshold == self._own,
                in_use=threshold == self._in_use,
                answered=_share(answered, rows),
                precision=_share(right, given),
                recall=_share(right, labels),
                turned_away=_share(turned_away, off_topic),
            )
            for threshold, (answered, given, right, turned_away) in zip(
                self._tasks, self._counts, strict=True
            )
        )


def _threshold_of(task: Task) -> float | None:
    each = set(task.thresholds.tolist()) if isinstance(task, MultiLabel) else {task.threshold}
    return float(each.pop()) if len(each) == 1 else None


class _Tally:
    def __init__(self, manifest: Manifest, task: Task, match: LabelMatcher) -> None:
        self.task, self.match, self.names, self.max_chars = task, match, match.names, manifest.max_chars
        self.sweep = _Sweep(manifest, task)
        self.rows = self.right = self.exact = self.off_topic = self.turned_away = 0
        self.repeated = self.cut = self.partly_known = 0
        self.support, self.given, self.hits = np.zeros((3, len(self.names)), np.int64)
        self.unknown_labels: Counter[str] = Counter()
        self.off_topic_labels: Counter[str] = Counter()
        self.confusions: Counter[tuple[str, str]] = Counter()
        self.outcomes: Counter[tuple[tuple[int, ...], tuple[int, ...]]] = Counter()
        self.mistakes: list[Mistake] = []
        self._outcome_labels = 0
        self._texts: set[int] = set()

    @property
    def can_resample(self) -> bool:
        return self._outcome_labels <= RESAMPLED_LABELS

    def add(self, rows: Sequence[Row], probabilities: Floats) -> None:
        true = np.zeros(probabilities.shape, bool)
        best, given = self.task.decide(probabilities).tolist(), self.task.given(probabilities)
        for at, row in enumerate(rows):
            self._look_at(row.text)
            classes, answer, sure = self._classes(row), best[at], bool(given[at].any())
            if not row.labels:
                self._add_outcome((), tuple(np.flatnonzero(given[at]).tolist()))
                continue
            if not classes:
                self.off_topic += 1
                self.turned_away += not sure
                continue
            if answer not in classes:
                self._add_mistake(row, classes, answer, float(probabilities[at, answer]), sure)
            if self.task.multi_label:
                answers = np.flatnonzero(given[at]).tolist()
            else:  # one answer is asked for, and any of a row's labels will do
                classes, answers = [answer if answer in classes else classes[0]], [answer]
            true[at, classes] = True
            self.right += answer in classes
            self._add_outcome(tuple(sorted(classes)), tuple(answers))
        self.sweep.add(probabilities, true, np.array([not row.labels for row in rows]))
        self.mistakes = heapq.nsmallest(MISTAKES, self.mistakes, key=lambda each: (-each.score, each.row))

    def _look_at(self, text: str) -> None:
        self.cut += len(text) > self.max_chars
        key = hash(text.casefold())
        self.repeated += key in self._texts
        if len(self._texts) < COMPARED_TEXTS:
            self._texts.add(key)

    def _classes(self, row: Row) -> list[int]:
        found = {label: self.match(label) for label in row.labels}
        classes = list(dict.fromkeys(each for each in found.values() if each is not None))
        unknown = [label[:KEPT_CHARACTERS] for label, each in found.items() if each is None]
        self.partly_known += bool(classes and unknown)
        for counts in (self.unknown_labels,) if classes else (self.unknown_labels, self.off_topic_labels):
            counts.update(label for label in unknown if label in counts or len(counts) < UNKNOWN_LABELS)
        return classes

    def _add_mistake(self, row: Row, classes: list[int], answer: int, score: float, sure: bool) -> None:
        name, labels = self.names[answer], tuple(label[:KEPT_CHARACTERS] for label in row.labels)
        self.confusions.update((self.names[each], name) for each in classes)
        text = row.text[:KEPT_CHARACTERS]
        self.mistakes.append(Mistake(row.number, text, labels[0], labels, name, score, not sure))

    def _add_outcome(self, classes: tuple[int, ...], answers: tuple[int, ...]) -> None:
        self.rows += bool(classes)
        self.exact += bool(classes) and classes == answers
        self.support[[*classes]] += 1
        self.given[[*answers]] += 1
        self.hits[[*{*classes} & {*answers}]] += 1
        if self.can_resample:
            self._outcome_labels += 0 if (classes, answers) in self.outcomes else len(classes) + len(answers)
            self.outcomes[classes, answers] += 1

    def labels(self) -> tuple[LabelScores, ...]:
        """Those that some row has, or was given."""
        counts = zip(self.names, self.support.tolist(), self.given.tolist(), self.hits.tolist(), strict=True)
        return tuple(
            LabelScores(
                name, has, given, hits, _share(hits, given), _share(hits, has), 2 * hits / (has + given)
            )
            for name, has, given, hits in counts
            if has + given
        )


def _warnings(tally: _Tally) -> Iterator[str]:
    """Off-topic rows are in no score, so labels that only fail to match would flatter the model."""
    unknown, total = [name for name, _ in _ranked(tally.unknown_labels)], tally.rows + tally.off_topic
    names = f"The model has {_some(tally.names)}, and the data has {_some(unknown)}"
    if not tally.rows:
        yield f"no row has one of the model's labels, so there is no score. {names}"
    elif tally.off_topic > tally.rows or tally.unknown_labels.total() > tally.support.sum():
        yield f"most of the labels are not the model's, and {_scored(tally.rows, total)}. {names}"
    elif len(unknown) > np.count_nonzero(tally.support):
        yield f"most of the label names are not the model's, and {_scored(tally.rows, total)}. {names}"
    if unknown and tally.names[0] == "1" and (not tally.rows or tally.match.is_off_by_one(unknown)):
        yield "the model's classes are numbered from 1: give a checkpoint the data's names with --labels"
    usual = {name.casefold(): name for name in tally.names}
    alike = [
        f"{name!r:.60} for {usual[close]!r:.60}"
        for name in unknown[: 10 * _NAMED]
        for close in difflib.get_close_matches(name.casefold(), usual, 1, _ALIKE)
    ]
    if alike:
        shown = ", ".join(alike[:_NAMED]) + ", ..." * (len(alike) > _NAMED)
        yield f"labels that may be misspelt are in no score: the data has {shown}"


def _scored(rows: int, total: int) -> str:
    return f"only {rows:,} of {total:,} rows are scored" if rows < total else "they are in no score"


def _notes(tally: _Tally) -> Iterator[str]:
    if tally.repeated:
        yield f"{_count(tally.repeated, 'row')} had an earlier row's text, and every copy is scored"
    if tally.cut:
        yield f"{_count(tally.cut, 'text')} ran past the {tally.max_chars:,} characters that the model reads"
    if tally.partly_known:
        names = _some([name for name, _ in _ranked(tally.unknown_labels - tally.off_topic_labels)])
        rows = _count(tally.partly_known, "on-topic row")
        yield f"passed over labels that the model lacks in {rows}: {names}"
    if tally.rows and (absent := [tally.names[at] for at in np.flatnonzero(tally.support == 0)]):
        yield f"no row tests {len(absent):,} of the model's {len(tally.names):,} labels: {_some(absent)}"
    if not tally.can_resample:
        yield "macro-F1 has no interval, as the rows have too many different sets of labels to resample"


def _share(part: int | np.integer, whole: int | np.integer) -> float | None:
    return int(part) / int(whole) if whole else None


def _ranked(counts: Counter[Key]) -> list[tuple[Key, int]]:
    """The commonest first, whatever the order of the rows."""
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _some(labels: Sequence[str]) -> str:
    return ", ".join(f"{each!r:.60}" for each in labels[:_NAMED]) + ", ..." * (len(labels) > _NAMED)
