"""From trained weights to a checkpoint: a temperature, a threshold for being unsure, and int8 ranges."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit

from svdcnn.corpus import Row
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.export import pipeline
from svdcnn.export.check import COUNT, by_turns
from svdcnn.models.checkpoint import Checkpoint, as_checkpoint
from svdcnn.models.network import Network
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.task import Classes, Task, task_for
from svdcnn.training.augment import mistyped
from svdcnn.training.dataset import Dataset

_TEXTS_TO_CALIBRATE = 4000  # measuring ranges and exporting take about as long as classifying these
_SECOND_SHARES = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75)
_USUAL_SHARE, _USUAL_THRESHOLD = 0.35, 0.7
_MOST_LOGITS = 1_000_000
_DOUBT = 20  # held-out rows that a usual value counts for


def texts_after_training(dataset: Dataset) -> int:
    """Calibrating and scoring take about as long as classifying this many."""
    return _TEXTS_TO_CALIBRATE + 2 * (len(dataset.validation) + len(dataset.scored.texts))


@dataclass(frozen=True)
class Calibration:
    """Its weights go into the output layers, so every runtime has them with no code."""

    weights: tuple[float, ...]  # for each output layer: one over the temperature, times its say in the sum
    threshold: float
    thresholds: tuple[float, ...] = ()
    shift: float = 0.0  # of every logit, which only a sigmoid feels

    @classmethod
    def of(
        cls, task: Task, halves: Sequence[Floats], classes: Classes, usual_share: float = _USUAL_SHARE
    ) -> "Calibration":
        """From each half's logits for held-out texts. `usual_share` is the say that convs tend to earn."""
        weights = best_weights(task, halves, classes, usual=usual_share)
        logits = np.tensordot(weights, halves, 1).astype(np.float32)
        if not task.multi_label:
            return cls(weights, unsure_below(task, task.probabilities(logits), classes))
        true = task.targets(classes) > 0
        scale, shift = _platt(logits, true)
        thresholds = label_thresholds(task.probabilities(scale * logits + shift), true)
        return cls(tuple(scale * each for each in weights), *thresholds, shift)

    def logits(self, halves: Sequence[Floats]) -> Floats:
        return np.asarray(np.tensordot(self.weights, halves, 1) + self.shift, np.float32)

    @classmethod
    def on_validation(cls, model: Network, dataset: Dataset) -> "Calibration":
        return cls.of(
            dataset.task, logits_by_half(model, dataset.validation.texts), dataset.validation.classes
        )

    def task(self, like: Task) -> Task:
        """As an exported file has it."""
        return task_for(like.labels, like.multi_label, self.threshold, self.thresholds)

    def applied(self, checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
        weighted = _weighted(checkpoint, self.weights)
        weighted.model.output_layers()[0].bias.data.add_(self.shift)
        return with_ranges(replace(weighted, threshold=self.threshold, thresholds=self.thresholds), dataset)


def calibrated(checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
    return Calibration.on_validation(checkpoint.model, dataset).applied(checkpoint, dataset)


def logits_by_half(model: Network, texts: Sequence[str]) -> list[Floats]:
    return [pipeline.classifier_for(each).logits_many(texts) for each in halves_of(Checkpoint(model))]


def halves_of(checkpoint: Checkpoint) -> list[Checkpoint]:
    """With one output layer at a time left on: the table's, then the convs'. Most networks have only one."""
    return [_weighted(checkpoint, each) for each in np.eye(len(checkpoint.model.output_layers())).tolist()]


def _weighted(checkpoint: Checkpoint, weights: Sequence[float]) -> Checkpoint:
    copy = as_checkpoint(checkpoint)
    for layer, weight in zip(copy.model.output_layers(), weights, strict=True):
        for parameter in layer.parameters():
            parameter.data *= weight
    return copy


def best_weights(
    task: Task,
    halves: Sequence[Floats],
    classes: Classes,
    shares: Sequence[float] = _SECOND_SHARES,
    usual: float = _USUAL_SHARE,
) -> tuple[float, ...]:
    """For one or two models' held-out logits: the weights whose sum has the least loss.

    `shares` are those to try for the second. None is 0, so that it can still be scored and trained further.
    A few rows cannot tell the shares apart, so they are drawn towards the one that is usually best.
    """
    own = np.array([1 / best_temperature(task, each, classes) for each in halves])
    if len(halves) == 1:
        return (float(own[0]),)

    def tempered(share: float) -> tuple[float, tuple[float, ...]]:
        weights = own * (1 - share, share)
        logits = np.tensordot(weights, halves, 1).astype(np.float32)
        temperature = best_temperature(task, logits, classes)
        doubt = 20 * (share - usual) ** 2 / len(classes)
        return _loss(task, logits / temperature, classes) + doubt, tuple((weights / temperature).tolist())

    return min(map(tempered, shares))[1]


def with_ranges(checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
    """Measured on training texts of every label, some of them mistyped."""
    config, generator = checkpoint.model.config, random.Random(0)
    pairs = zip(dataset.train.texts[:100_000], dataset.train.first_classes, strict=False)
    texts = [row.text for row in by_turns([Row(text, str(each), 0) for text, each in pairs])[:COUNT]]
    texts += [mistyped(text, generator) for text in texts[::4]]
    # An export drops the channels that these never fire, so a small file's texts do not decide alone.
    lengths = generator.choices(range(config.length), k=max(0, pipeline.FEWEST_TO_DROP - len(texts)))
    return pipeline.with_ranges(checkpoint, texts + made_up_texts(lengths, config.alphabet, config.labels))


def best_temperature(task: Task, logits: Floats, classes: Classes) -> float:
    """What to divide held-out logits by for the least loss, so that 0.9 is right nine times in ten."""
    found = minimize_scalar(
        lambda log: _loss(task, logits / math.exp(log), classes), bounds=(-3, 3), options={"xatol": 0.01}
    )
    return math.exp(round(found.x, 2))


def _loss(task: Task, logits: Floats, classes: Classes) -> float:
    """As if one more row had been wrong. Otherwise a few rows, all right, ask for total certainty."""
    doubt = 1 / (len(classes) + 1)
    targets = task.targets(classes) if task.multi_label else classes
    return float(task.loss(torch.from_numpy(logits), torch.from_numpy(targets), smoothing=doubt))


def _platt(logits: Floats, true: NDArray[np.bool_]) -> tuple[float, float]:
    """The scale and shift that make sigmoids honest. The scale stays positive, to keep the labels' order."""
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
    """The score under which three in five of the held-out mistakes fall, kept between 0.5 and 0.9.

    A few mistakes say little, so it is drawn towards the usual one.
    """
    wrong = probabilities.max(1)[~task.is_right(probabilities, classes)]
    found = np.quantile(wrong, 0.6) if len(wrong) else 0.0
    drawn = (len(wrong) * found + _DOUBT * _USUAL_THRESHOLD) / (len(wrong) + _DOUBT)
    return round(float(np.clip(drawn, 0.5, 0.9)), 3)


def label_thresholds(probabilities: Floats, true: NDArray[np.bool_]) -> tuple[float, tuple[float, ...]]:
    """The threshold with the best F1 over all labels. Then each label's own, as far as its rows can tell."""
    tried = np.arange(5, 96, 5) / 100
    hits, given = (
        np.stack([((probabilities >= each) & among).sum(0) for each in tried]) for among in (true, True)
    )
    rows = true.sum(0)
    middling = 1e-6 * np.abs(tried - 0.5)  # to break ties
    common = float(tried[(2 * hits.sum(1) / (given.sum(1) + rows.sum()) - middling).argmax()])
    own = tried[(2 * hits / np.maximum(given + rows, 1) - 1e-6 * np.abs(tried - common)[:, None]).argmax(0)]
    each = np.where(rows >= _DOUBT // 2, (rows * own + _DOUBT * common) / (rows + _DOUBT), common)
    return common, tuple(round(it, 2) for it in each.tolist())
