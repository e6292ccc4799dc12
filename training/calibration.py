"""Make a model's scores honest on held-out rows: a temperature, and the thresholds for being unsure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax

from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.ngram import NgramTable
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.task import Classes, Task

_MIXING_WEIGHTS = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75)  # never 0, so that the convs can train further
_USUAL_MIXING_WEIGHT, _USUAL_THRESHOLD = 0.35, 0.7
_PRIOR_COUNT = 20  # held-out rows that a usual value counts for
_MOST_LOGITS = 1_000_000


@dataclass(frozen=True)
class Calibration:
    """Its weights go into the output layers, so every runtime has them with no code."""

    weights: tuple[float, ...]  # for the table, the convs or both: the mixing weight over the temperature
    threshold: float
    thresholds: tuple[float, ...] = ()
    shift: float = 0.0  # of every logit, which only a sigmoid feels

    @classmethod
    def of(cls, task: Task, branches: Sequence[Floats], classes: Classes) -> "Calibration":
        """Fit it to each branch's logits for held-out texts."""
        weights = best_weights(task, branches, classes)
        logits = np.tensordot(weights, branches, 1).astype(np.float32)
        if not task.multi_label:
            return cls(weights, unsure_below(task, task.probabilities(logits), classes))
        true = task.targets(classes) > 0
        scale, shift = _platt(logits, true)
        thresholds = label_thresholds(task.probabilities(scale * logits + shift), true)
        return cls(tuple(scale * weight for weight in weights), *thresholds, shift)

    def applied(self, table: NgramTable) -> Checkpoint:
        scale, shift = np.float32(self.weights[0]), np.float32(self.shift)
        scaled = replace(table, head=scale * table.head, bias=scale * table.bias + shift)
        return Checkpoint(scaled, threshold=self.threshold, thresholds=self.thresholds)


def best_weights(task: Task, branches: Sequence[Floats], classes: Classes) -> tuple[float, ...]:
    """Return the weights of one or two branches whose sum has the least loss.

    A few rows cannot tell the mixing weights apart, so they are drawn towards the one that is usually best.
    """
    own = np.array([1 / best_temperature(task, logits, classes) for logits in branches])
    if len(branches) == 1:
        return (float(own[0]),)

    def tempered(mixing_weight: float) -> tuple[float, tuple[float, ...]]:
        weights = own * (1 - mixing_weight, mixing_weight)
        logits = np.tensordot(weights, branches, 1).astype(np.float32)
        temperature = best_temperature(task, logits, classes)
        prior = _PRIOR_COUNT * (mixing_weight - _USUAL_MIXING_WEIGHT) ** 2 / len(classes)
        return _loss(task, logits / temperature, classes) + prior, tuple((weights / temperature).tolist())

    return min(map(tempered, _MIXING_WEIGHTS))[1]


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


def _platt(logits: Floats, true: NDArray[np.bool_]) -> tuple[float, float]:
    """Return the scale and shift that make sigmoids honest. A positive scale keeps the labels' order."""
    rows = max(1, _MOST_LOGITS // logits.shape[1])
    values, given = logits[:rows].ravel().astype(np.float64), true[:rows].ravel()
    # Platt's targets, so that a few rows, all right, do not ask for total certainty.
    targets = np.where(given, 1 - 1 / (given.sum() + 2), 1 / ((~given).sum() + 2))

    def loss(point: NDArray[np.float64]) -> tuple[float, list[float]]:
        moved = point[0] * values + point[1]
        errors = expit(moved) - targets
        return (np.logaddexp(0, moved) - moved * targets).sum(), [errors @ values, errors.sum()]

    scale, shift = minimize(loss, [1, 0], jac=True, bounds=[(0.05, 20), (-20, 20)], tol=1e-6).x
    return round(float(scale), 3), round(float(shift), 3)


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
    hits, given = (
        np.stack([((probabilities >= cut) & among).sum(0) for cut in tried]) for among in (true, True)
    )
    rows = true.sum(0)
    middling = 1e-6 * np.abs(tried - 0.5)  # to break ties
    common = float(tried[(2 * hits.sum(1) / (given.sum(1) + rows.sum()) - middling).argmax()])
    own = tried[(2 * hits / np.maximum(given + rows, 1) - 1e-6 * np.abs(tried - common)[:, None]).argmax(0)]
    drawn = np.where(
        rows >= _PRIOR_COUNT // 2, (rows * own + _PRIOR_COUNT * common) / (rows + _PRIOR_COUNT), common
    )
    return common, tuple(round(cut, 2) for cut in drawn.tolist())
