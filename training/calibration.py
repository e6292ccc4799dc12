"""Make a model's scores honest on held-out rows: a temperature, and the thresholds for being unsure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.ngram import NgramTable
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.task import Classes, Task

_USUAL_MIXING_WEIGHT, _USUAL_THRESHOLD = 0.35, 0.7  # the first is the convs', beside a table
_PRIOR_COUNT = 20  # held-out rows that a usual value counts for
_MOST_LOGITS, _TRUSTED_ROWS = 1_000_000, 100  # it takes more held-out rows to show a table overconfident


@dataclass(frozen=True)
class Calibration:
    """Its weights go into the output layers, so every runtime has them with no code."""

    weights: tuple[float, ...]  # for the table, the convs or both: the mixing weight over the temperature
    threshold: float
    thresholds: tuple[float, ...] = ()
    shift: float = 0.0  # of every logit, which only a sigmoid feels

    @classmethod
    def of(cls, task: Task, branches: Sequence[Floats], classes: Classes, table: bool = False) -> Self:
        """Fit it to each branch's logits for held-out texts. `table` says that they are a table's alone."""
        weights, shift = best_weights(task, branches, classes)
        if table and not task.multi_label:  # a few unlucky rows would leave it unsure even of its own texts
            weights = (max(weights[0], min(1.0, _TRUSTED_ROWS / len(classes))),)
        probabilities = task.probabilities((np.tensordot(weights, branches, 1) + shift).astype(np.float32))
        if task.multi_label:
            return cls(weights, *label_thresholds(probabilities, task.targets(classes) > 0), shift)
        return cls(weights, unsure_below(task, probabilities, classes))

    def applied(self, table: NgramTable) -> Checkpoint:
        scale, shift = np.float32(self.weights[0]), np.float32(self.shift)
        scaled = replace(table, head=scale * table.head, bias=scale * table.bias + shift)
        return Checkpoint(scaled, threshold=self.threshold, thresholds=self.thresholds)


def best_weights(task: Task, branches: Sequence[Floats], classes: Classes) -> tuple[tuple[float, ...], float]:
    """Return the weights of one or two branches, and the shift, that have the least loss: Platt scaling."""
    own, rows = np.array([1 / best_temperature(task, logits, classes) for logits in branches]), len(classes)
    if len(own) == 1 and not task.multi_label:
        return (float(own[0]),), 0.0
    sample = np.array([logits[: max(1, _MOST_LOGITS // len(task.labels))] for logits in branches], np.float64)

    def loss(point: Floats) -> float:  # few rows cannot tell mixtures apart, so they are drawn to the usual
        prior = _PRIOR_COUNT * (point[-1] / point[1:].sum() - _USUAL_MIXING_WEIGHT) ** 2 / rows
        logits = point[0] + np.tensordot(point[1:] * own, sample, 1)
        return float(_loss(task, logits, classes[: len(logits)]) + prior)

    bounds = [(-20, 20)] + [(0.02, 20)] * len(own)  # never 0, so that the convs can train further
    shift, *factors = minimize(loss, [0] + [1 / len(own)] * len(own), bounds=bounds).x.round(3)
    return tuple((factors * own).tolist()), float(shift) * task.multi_label


def best_temperature(task: Task, logits: Floats, classes: Classes) -> float:
    """Return what to divide held-out logits by, so that a score of 0.9 is right nine times in ten."""
    found = minimize_scalar(
        lambda log: _loss(task, logits / math.exp(log), classes), bounds=(-3, 3), options={"xatol": 0.01}
    )
    return math.exp(round(found.x, 2))


def cross_entropy(task: Task, logits: Floats, targets: Floats) -> float:
    """Return the mean over the texts. With several labels a text, it is summed over the labels."""
    if task.multi_label:
        return float((np.logaddexp(0, logits) - logits * targets).sum(1).mean())
    return float(-(log_softmax(logits, 1) * targets).sum(1).mean())


def _loss(task: Task, logits: Floats, classes: Classes) -> float:
    """Score as if one more row had been wrong. Otherwise a few rows, all right, ask for total certainty."""
    smoothing = 1 / (len(classes) + 1)
    return cross_entropy(task, logits, (1 - smoothing) * task.targets(classes) + smoothing / len(task.labels))


def unsure_below(task: Task, probabilities: Floats, classes: Classes) -> float:
    """Return the score under which three in five of the held-out mistakes fall, kept between 0.5 and 0.9.

    It costs at most a tenth of the right answers. Few mistakes say little, so it is drawn to the usual one.
    """
    scores, is_right = probabilities.max(1), task.is_right(probabilities, classes)
    right, wrong = scores[is_right], scores[~is_right]
    found = min(np.quantile(wrong, 0.6), np.quantile(right, 0.1)) if len(wrong) and len(right) else 0.0
    drawn = (len(wrong) * found + _PRIOR_COUNT * _USUAL_THRESHOLD) / (len(wrong) + _PRIOR_COUNT)
    return round(float(np.clip(drawn, 0.5, 0.9)), 3)


def label_thresholds(probabilities: Floats, true: NDArray[np.bool_]) -> tuple[float, tuple[float, ...]]:
    """Return the threshold with the best F1 over all labels, and each label's own, as its rows allow."""
    tried = np.arange(5, 96, 5) / 100
    given = np.stack([(probabilities >= cut).sum(0) for cut in tried])
    hits = np.stack([((probabilities >= cut) & true).sum(0) for cut in tried])
    rows = true.sum(0)
    middling = 1e-6 * np.abs(tried - 0.5)  # to break ties
    common = float(tried[(2 * hits.sum(1) / (given.sum(1) + rows.sum()) - middling).argmax()])
    own = tried[(2 * hits / np.maximum(given + rows, 1) - 1e-6 * np.abs(tried - common)[:, None]).argmax(0)]
    mixed = (rows * own + _PRIOR_COUNT * common) / (rows + _PRIOR_COUNT)
    drawn = np.where(rows >= _PRIOR_COUNT // 2, mixed, common)
    return common, tuple(round(cut, 2) for cut in drawn.tolist())
