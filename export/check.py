"""Step 7: choose texts, and run the written file on them with its real engine, against the checkpoint."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import Progress
from svdcnn.corpus import Corpus, Row
from svdcnn.evaluation.samples import made_up_texts, sample_rows
from svdcnn.evaluation.scoring import GroundTruth
from svdcnn.export.pipeline import Converted
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Config
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.task import Task

COUNT = 512  # for each purpose
_SAMPLED = 8 * COUNT
_MADE_UP = 256
_CLOSE_CALL = 0.25  # in a logit, which is at most 0.06 in a score


@dataclass(frozen=True)
class Texts:
    calibration: list[str]
    check: list[str]
    truth: GroundTruth
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    engine: str
    texts: int
    made_up: bool
    largest_error: float  # in any logit
    agreement: float  # the fraction of texts that get the checkpoint's label, or labels
    accuracy: float | None
    pytorch_accuracy: float | None  # the checkpoint's, in float
    reference: str  # what ran the checkpoint: PyTorch, or NumPy for a table


def choose_texts(config: Config, data: Corpus | None) -> Texts:
    if data is None:
        # From empty to over-long, and mostly short, as real texts are.
        lengths = (round((index / (_MADE_UP - 2)) ** 2 * config.length) for index in range(_MADE_UP))
        return Texts(
            [], made_up_texts(lengths, config.alphabet, config.labels), GroundTruth([None] * _MADE_UP)
        )
    rows = sample_rows(data, _SAMPLED)
    check = rows[:COUNT]
    # Texts that the check will not see come first, so that it shows how the ranges hold on new text.
    calibration = dict.fromkeys(row.text for row in (*by_turns(rows[COUNT:]), *check))
    truth = GroundTruth.of(check, config.labels, data.path)
    return Texts([*calibration][:COUNT], [row.text for row in check], truth, (*data.notes, *truth.notes))


def by_turns(rows: list[Row]) -> list[Row]:
    """Each label's first row, then each one's second, and so on, so that rare labels are calibrated too."""
    taken: Counter[str | None] = Counter()

    def turn(row: Row) -> int:
        labels = row.labels or [None]
        taken.update(labels)
        return min(taken[label] for label in labels)

    return sorted(rows, key=turn)


def check(checkpoint: Checkpoint, converted: Converted, texts: Texts, progress: Progress) -> Check:
    engine, logits = converted.load()
    reference = "NumPy" if checkpoint.config.is_table else "PyTorch"
    batches = [texts.check[start : start + 16] for start in range(0, len(texts.check), 16)]
    parts = []
    for done, batch in enumerate(batches):
        progress(f"checking against {reference}", done, len(batches))
        parts.append(checkpoint.logits(batch, converted.manifest.max_chars))
    expected = np.concatenate(parts)
    found = np.stack([logits(text) for text in texts.check])
    if not (np.isfinite(expected).all() and np.isfinite(found).all()):
        raise SvdcnnError(
            "the model's logits are not finite, so training diverged: use an earlier checkpoint"
        )
    task = converted.manifest.task()
    return Check(
        engine=engine,
        texts=len(texts.check),
        made_up=not texts.calibration,
        largest_error=float(np.abs(found - expected).max()),
        agreement=agreement(task, found, expected),
        accuracy=texts.truth.accuracy(task.decide(found).tolist()),
        pytorch_accuracy=texts.truth.accuracy(task.decide(expected).tolist()),
        reference=reference,
    )


def agreement(task: Task, found: Floats, expected: Floats) -> float:
    """The share of texts that get the same answer from both [texts, classes] logits."""
    best = task.decide(found)
    if not task.multi_label:
        return float(np.mean(best == task.decide(expected)))
    # Among many labels some score is nearly always beside its threshold, where rounding may tip it.
    given, needed, allowed = (
        task.given(task.probabilities(logits))
        for logits in (found, expected - _CLOSE_CALL, expected + _CLOSE_CALL)
    )
    same_best = expected[np.arange(len(best)), best] >= expected.max(1) - _CLOSE_CALL
    return float(np.mean(same_best & (needed <= given).all(1) & (given <= allowed).all(1)))
