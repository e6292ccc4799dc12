"""For a small file: train once for each fold, to score every row, and then once on them all."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.models import Config
from svdcnn.models.network import Network
from svdcnn.models.ngram import Gate
from svdcnn.runtime.encoder import Floats
from svdcnn.training.calibration import Calibration, logits_by_half
from svdcnn.training.dataset import Dataset, Scored
from svdcnn.training.evaluation import Evaluation, Logits, evaluate, scores_of
from svdcnn.training.fit import Stage, State
from svdcnn.training.gate import through_gate
from svdcnn.training.recipes import FEW_ROWS
from svdcnn.training.run import TrainingRun
from svdcnn.training.tfidf import train_baseline

FOLDS, _MOST_FOLDS = 5, 20
_SMALL_CHARACTERS = 300_000
_CONVS_SHARE = 0.1  # the say that they usually earn from so few steps
_MOST_SCORES = 20_000_000  # rows times labels, all of which are kept


def is_small(whole: Dataset, config: Config) -> bool:
    rows = len(whole.train)
    return rows <= FEW_ROWS and rows * whole.train.usual_length(config.length) <= _SMALL_CHARACTERS


def check_folds(folds: int | None, teacher: bool) -> None:
    if folds is not None:
        require_int("--folds", folds, 0, _MOST_FOLDS)
    if folds == 1:
        raise SvdcnnError("--folds takes at least 2, or 0 to hold out a tenth of the rows")
    if folds and teacher:
        raise SvdcnnError("a teacher takes too long to be cross-validated: leave out --folds or --teacher")


def choose_folds(folds: int | None, whole: Dataset, config: Config, *, taught: bool) -> int:
    """Only a table trains in seconds."""
    if folds is None:
        return FOLDS if config.ngrams and not taught and is_small(whole, config) else 0
    if folds and len(whole.train) * len(whole.labels) > _MOST_SCORES:
        raise SvdcnnError(f"--folds is for up to {_MOST_SCORES:,} rows times labels: leave it out")
    return folds


@dataclass(frozen=True)
class Turn:
    """One of the trainings, and its span of the run's minutes, as fractions of them."""

    start: float
    end: float
    fold: int = 0  # from 1; the training on all rows has none
    folds: int = 0

    def until(self, stage: Stage, part: float) -> Stage:
        """The rows that a fold is scored on choose nothing in it."""
        share = self.start + (self.end - self.start) * part
        stage = replace(stage, share=share, selects=False, texts_after=0)
        if not self.fold:
            return stage
        task, suffix = (
            f"cross-validating, fold {self.fold} of {self.folds}",
            f".fold{self.fold}{stage.suffix}",
        )
        return replace(stage, task=task, suffix=suffix)


Train = Callable[[Dataset, Turn], tuple[Network, State]]


class CrossValidation:
    """Every training gets the same time, so that the folds speak for the last."""

    def __init__(self, run: TrainingRun, whole: Dataset, folds: Sequence[Dataset], train: Train) -> None:
        self._run, self._whole, self._folds = run, whole, len(folds)
        rows = reduce(add, (fold.validation for fold in folds))
        # The folds' models share most of their rows, and so their luck (Nadeau and Bengio's correction).
        self._scored = replace(
            Scored.of("cross-validation", rows), variance=1 + len(folds) / (len(folds) - 1)
        )
        self._texts: list[list[str]] = []  # each fold's, clean and then mistyped
        self._halves: list[list[Floats]] = []
        self._tfidf: list[Floats] = []
        start, steps = 0, []
        for number, fold in enumerate(folds, 1):
            end = start + len(fold.validation)
            self._texts.append(texts := [*fold.validation.texts])
            if not whole.test:  # with a test file, the folds only calibrate
                texts += self._scored.mistyped[start:end]
                self._tfidf.append(
                    train_baseline(run, fold.train, len(whole.labels), 1 / len(folds)).logits(texts)
                )
            model, state = train(fold, self._turn(number))
            self._halves.append(logits_by_half(model, texts))
            start = end
            steps.append(state.step)
        clean = [
            np.stack(each)[:, : len(fold.validation)] for each, fold in zip(self._halves, folds, strict=True)
        ]
        self.calibration = Calibration.of(whole.task, [*np.concatenate(clean, 1)], rows.classes, _CONVS_SHARE)
        self.model, last = train(whole, self._turn(0))
        if 2 * last.step < min(steps):
            run.warn(
                f"the final model got {last.step:,} steps, and each fold {min(steps):,} or more, "
                "so the scores may be too high: give it more --minutes"
            )
        self.state = replace(last, history=state.history)

    def _turn(self, fold: int) -> Turn:
        run, test, count = self._run, self._whole.test, self._folds
        if run.seconds == math.inf:
            return Turn(1, 1, fold, count)
        # For the int8 ranges, the exports, and six passes over the test texts.
        after = 3 + (sum(len(text) + 100 for text in test.texts) * 5e-6 if test else 0)
        start, last = run.elapsed() / run.seconds, max(0.7, 1 - after / run.seconds)
        left = count + 2 - fold if fold else 1
        return Turn(start, start + (last - start) / left, fold, count)

    def evaluation(self, config: Config, gates: Sequence[Gate | None]) -> Evaluation:
        """Each row by the float model that did not learn it."""
        calibration, task = self.calibration, self._whole.task
        mixed = [*map(calibration.logits, self._halves)]
        parts = zip(gates, self._texts, mixed, strict=True)
        mixed = [
            through_gate(gate, config, texts, logits) if gate else logits for gate, texts, logits in parts
        ]
        halves = [self._by_text(each) for each in zip(*self._halves, strict=True)]
        tfidf = scores_of(self._scored, task, self._by_text(self._tfidf))
        return evaluate(
            self._scored, calibration.task(task), self._by_text(mixed), halves if halves[1:] else (), tfidf
        )

    def _by_text(self, logits: Sequence[Floats]) -> Logits:
        """A clean text keeps its own fold's answer, though a typo in another fold may happen to spell it."""
        found: dict[str, Floats] = {}
        for texts, rows in zip(self._texts, logits, strict=True):
            clean = len(texts) // 2
            found = dict(zip(texts[clean:], rows[clean:], strict=True)) | found
            found |= zip(texts[:clean], rows[:clean], strict=True)
        return lambda texts: np.stack([found[text] for text in texts])
