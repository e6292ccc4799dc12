"""What is wrong with the data: likely wrong labels, conflicts, thin labels and texts that are cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from scipy.special import expit, logsumexp

from svdcnn.base.terminal import counted
from svdcnn.corpus import describe_row
from svdcnn.evaluation.scoring import some
from svdcnn.models.checkpoint import Hashes
from svdcnn.models.config import Config
from svdcnn.runtime.encoder import Floats
from svdcnn.training.calibration import best_temperature
from svdcnn.training.dataset import Dataset, Examples
from svdcnn.training.features import table_config
from svdcnn.training.linear import FEW_ROWS, Rows, Tuning, fit_table, fresh_table
from svdcnn.training.run import TrainingRun, Validated

MOST_LISTED = 1000  # suspect texts, conflicts, and the rows of each
_FEW, _ENOUGH = 5, 50  # rows of a label
_SUSPECT = 0.25  # a label that is less likely than this
_USUALLY_WRONG = 0.05  # the share of a file's labels
_SHOWN = 200  # characters of a text
_CHARACTERS, _SCORE_COST = 3_000_000, 0.1  # that are examined, and what a row costs for each label
_TOO_FEW = "there are too few rows to judge their labels by, so only a glaring mistake would be listed"


@dataclass(frozen=True)
class Suspect:
    row: int
    text: str
    label: str
    likelier: str  # the label that the other rows suggest
    probability: float  # of `label`, by the other rows
    line: int | None = None  # of the file, where that differs from the row


@dataclass(frozen=True)
class Conflict:
    """Rows that the model cannot tell apart, and whose labels differ."""

    rows: tuple[int, ...]
    text: str
    labels: tuple[str, ...]
    lines: tuple[int | None, ...] = ()


def find_label_errors(
    run: TrainingRun, whole: Dataset, config: Config, hashes: Hashes, validated: Validated = ()
) -> tuple[tuple[Suspect, ...], tuple[Conflict, ...]]:
    """Return the suspects, the likeliest to be wrong first, and the conflicts. Warn of all else."""
    run.progress("looking for wrong labels", 0, 1)
    rows = whole.train
    # One row stands for a text's copies that have its labels, so that copies do not vouch for each other.
    classes = np.sort(np.column_stack([rows.classes]), 1)
    keys = hashes + classes @ np.random.default_rng(0).integers(2**62, size=classes.shape[1])
    distinct = np.sort(np.unique(keys, return_index=True)[1])
    cost = rows.usual_length(config.length) + len(whole.labels) * _SCORE_COST
    examined = distinct[: max(2, int(run.affordable(_CHARACTERS) / cost))]
    counts = rows.take(distinct).members(len(whole.labels)).sum(0).astype(int).tolist()
    ranked = sorted(zip(whole.labels, counts, strict=True), key=itemgetter(1))
    if thin := [f"{label!r} has {count}" for label, count in ranked if 0 < count < _FEW]:
        run.warn(f"a label with under {_FEW} different texts needs more: {some(thin, quoted=False)}")
    run.warn(*_cut_texts(rows.texts, config, hashes))
    if (count := len(examined)) < len(distinct):
        run.warn(f"to save time, {count:,} of the {len(distinct):,} texts were checked for wrong labels")
    suspects, doubts = [], _doubtful(run, rows.take(examined), config, hashes[examined], validated)
    for at, label, likelier, probability in doubts:
        copies, text = np.flatnonzero(keys == keys[examined[at]]).tolist(), _start(rows.texts[examined[at]])
        for number in sorted(whole.numbers[copy] for copy in copies)[:MOST_LISTED]:
            suspects.append(Suspect(number, text, label, likelier, probability, whole.lines.get(number)))
    return tuple(suspects), _conflicts(run, whole, hashes, distinct)


def _start(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."


def _cut_texts(texts: Sequence[str], config: Config, hashes: Hashes) -> list[str]:
    cut = np.flatnonzero([*map(config.encoder().is_truncated, texts)]).tolist()
    merged = len({texts[at] for at in cut}) - len(np.unique(hashes[cut]))
    if not merged and len(cut) < 0.01 * len(texts):
        return []
    alike = f", and {merged:,} of them differ from another only after that" if merged else ""
    how_many = f"{len(cut):,} of the {len(texts):,} texts"
    return [f"{how_many} are cut at {config.length:,} characters{alike}: see --length"]


def _conflicts(run: TrainingRun, whole: Dataset, hashes: Hashes, distinct: Rows) -> tuple[Conflict, ...]:
    """Return those that come first in the file. `distinct` has a row for each text and set of labels."""
    found, versions = np.unique(hashes[distinct], return_counts=True)
    places: dict[int, list[int]] = {}
    several = np.flatnonzero(np.isin(hashes, found[versions > 1])).tolist()
    for at in sorted(several, key=whole.numbers.__getitem__):
        places.setdefault(hashes[at], []).append(at)

    def conflict(same: list[int]) -> Conflict:
        classes = np.column_stack([whole.train.classes[same]]).tolist()
        labels = (", ".join(whole.labels[at] for at in sorted(row) if at >= 0) or "(none)" for row in classes)
        numbers = tuple(whole.numbers[at] for at in same[:MOST_LISTED])
        text, lines = _start(whole.train.texts[same[0]]), tuple(map(whole.lines.get, numbers))
        return Conflict(numbers, text, tuple(dict.fromkeys(labels)), lines)

    conflicts = tuple(map(conflict, [*places.values()][:MOST_LISTED]))
    for first in conflicts[:1]:
        rows = some([*map(describe_row, first.rows, first.lines)], quoted=False)
        example = f"{first.text!r:.40} in rows {rows}: {' and '.join(map(repr, first.labels[:2]))}"
        run.warn(f"{counted(len(places), 'text')} with conflicting labels, such as {example}")
    return conflicts


def _doubtful(
    run: TrainingRun, rows: Examples, config: Config, hashes: Hashes, validated: Validated
) -> list[tuple[int, str, str, float]]:
    """Return each doubtful row's place, its label, a likelier one, and its own label's probability."""
    labels, own = config.labels, rows.members(len(config.labels)).toarray() > 0
    sizes, present = own.sum(0), int(own.any(0).sum())
    if len(rows) < 2 * present:
        run.warn(_TOO_FEW)
        return []
    held_out, logits = [~np.isin(hashes, split.hashes) for split, _ in validated], np.zeros_like(own, "f4")
    if np.any(held_out, 0).all():  # as after cross-validation, whose models know more words
        for held, (_, model) in zip(held_out, validated, strict=True):
            logits[held] = model.with_gate(None).logits(rows.take(np.flatnonzero(held)).texts)
    else:
        logits = _out_of_fold_logits(rows, config, run.seed)
    (places, classes), rivals = own.nonzero(), np.where(own, -1e9, logits)
    odds, outvoted = logits[own] - logsumexp(rivals, 1)[places], rivals.max(1)[places] > logits[own]
    # Nothing speaks for a label's only row, and little for a rare tag among a text's commoner ones.
    judged = sizes[classes] >= (2 * _FEW if config.multi_label else 2)
    doubted = outvoted & judged & (expit(odds) < _SUSPECT)
    thin = len(rows) < _ENOUGH * (min(present, 40) if config.multi_label else present)
    if len(rows) < 2 * _ENOUGH or (thin and outvoted.mean() > 3 * _USUALLY_WRONG):
        run.warn(_TOO_FEW)
        doubted &= odds < np.log(_USUALLY_WRONG / present)  # likelier wrong than right, by Bayes' rule
    ranked = np.flatnonzero(doubted)[odds[doubted].argsort(kind="stable")]
    if len(ranked) > (most := min(MOST_LISTED, max(20, len(rows) // 10))):
        run.warn(f"of {len(ranked):,} texts whose labels look wrong, the first {most:,} are listed")
    return [
        (places[at], labels[classes[at]], labels[rivals[places[at]].argmax()], float(expit(odds[at])))
        for at in ranked[:most]
    ]


def _out_of_fold_logits(rows: Examples, config: Config, seed: int) -> Floats:
    """Judge each row by a table that has briefly learnt the other folds, as in confident learning."""
    config = config if config.is_table else table_config(rows, config.labels)
    folds = rows.first_classes.argsort(kind="stable").argsort() % (5 if len(rows) <= FEW_ROWS else 4)
    brief = TrainingRun(steps=round(max(min(150, 0.75 * len(rows)), 5 * len(rows) ** 0.5)), seed=seed)
    logits = np.zeros((len(rows), len(config.labels)), np.float32)
    for fold in np.unique(folds):
        others, judged = rows.take(np.flatnonzero(folds != fold)), rows.take(np.flatnonzero(folds == fold))
        fit = fit_table(brief, fresh_table(config, others, seed), others, tuning=Tuning(typos=False))
        logits[folds == fold] = fit.model.logits(judged.texts)
    return logits / best_temperature(config.task, logits[:2000], rows.classes[:2000])
