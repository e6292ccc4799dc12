"""Fit a table of n-grams by stochastic gradient descent, in NumPy and SciPy.

Plain descent with a decay finds the smallest weights that fit, as a linear SVM does. Adam would give a rare
n-gram as large a step as a common one, so only the small dense head uses it. The steps depend on the data
and the seed alone. The settings were chosen on validation splits.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse._sparsetools import csc_matvecs

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus.augment import noisy
from svdcnn.models.config import Config
from svdcnn.models.ngram import NgramTable, count_ngrams
from svdcnn.runtime.encoder import Floats
from svdcnn.training.calibration import cross_entropy
from svdcnn.training.dataset import Examples
from svdcnn.training.run import TrainingRun, Validation

FEW_ROWS, LEARNING_RATE = 2000, 0.012  # a small file, and the --learning-rate that changes nothing
NARROW = 16  # a table with fewer columns has rows to spare
_BATCH, _BATCHES_AT_ONCE, _POINTS = 128, 16, 10  # the last are on the learning curve
_MISTYPED, _COPIES, _COPIED_CHARACTERS = 0.4, 8, 3_000_000  # the share of texts, drawn from such copies
_KEPT_NGRAMS = 30_000_000  # past this many, a text's n-grams are counted again each time
_MANY_ROWS, _CROWDED = 50_000, 200  # the second is n-grams read for each of the table's rows
_FEW_LABELS, _MANY_LABELS, _MOST_STEPS = 4, 200, 12_000  # the last, or else one pass over the rows

Rows = NDArray[np.int64]
Rehearsal = tuple[sparse.csr_array, sparse.csr_array]  # counts and targets that have no text


@dataclass(frozen=True)
class Fit:
    model: NgramTable
    examples: Examples
    steps: int
    finished: bool  # or else --minutes cut it short
    history: tuple[Validation, ...]
    vector_weights: Floats  # [dimensions, width], if the texts came with vectors


def has_many_labels(config: Config) -> bool:
    """Return whether a megabyte is too small for its labels. Tags share their texts, and so need less."""
    return len(config.labels) > _MANY_LABELS * (5 if config.multi_label else 1)


def fresh_table(config: Config, train: Examples, seed: int) -> NgramTable:
    """Return a table of zeros, under a head of orthogonal columns. A softmax ignores the columns' mean."""
    assert config.ngrams
    labels, width = len(config.labels), config.ngrams.width
    drawn = np.random.default_rng(seed).normal(size=(labels, width))
    left, _, right = np.linalg.svd(drawn if config.multi_label else drawn - drawn.mean(0), False)
    head = left @ right * max(1, (labels - (not config.multi_label)) / width) ** 0.5
    bias = prior_logits(train, labels) * config.multi_label
    table = np.zeros((config.ngrams.rows, width), np.float32)
    return NgramTable(replace(config, gate=None), table, head.astype(np.float32), bias)


def prior_logits(train: Examples, labels: int) -> Floats:
    """Return the log odds of each tag, which a multi-label model would be slow to learn."""
    shares = (train.members(labels).sum(0) + 0.5) / (len(train) + 1)
    return np.asarray(np.log(shares / (1 - shares)), np.float32)


@dataclass(frozen=True)
class Tuning:
    """What a caller may change. All else follows from the data."""

    learning_rate: float | None = None
    sharpness: float = 1.0  # the power of an n-gram's divergence in its row's learning rate
    fixed_head: bool = False
    typos: bool = True
    effort: float = 1.0  # the share of the usual steps
    distilled: bool = False  # whether the rehearsed rows are variants, with a guide's soft labels


def fit_table(
    run: TrainingRun,
    start: NgramTable,
    train: Examples,
    task: str = "training",
    tuning: Tuning = Tuning(),
    validation: Examples | None = None,
    rehearsal: Rehearsal | None = None,
    vectors: Floats | None = None,
) -> Fit:
    """Train a copy of `start`. `validation` only draws the curve.

    `vectors` are a second input: a row for each training text, and then for each validation text.
    """
    config, (labels, width), fresh = start.config, start.head.shape, not start.table.any()
    data = _Data(config, train, run.seed, rehearsal, tuning)
    count, speed = data.targets.shape[0], (tuning.learning_rate or LEARNING_RATE) / LEARNING_RATE
    narrow, many, few = width < NARROW, has_many_labels(config), count <= FEW_ROWS
    tags = config.multi_label and not narrow  # most of them rare, which a long run learns by heart
    crowded = data.clean.nnz > _CROWDED * len(start.table)  # collisions are noise already
    effort = 10 if many else 13 if tags else 25 if few else 18 if narrow or count > _MANY_ROWS else 28
    steps = run.steps or round(max(tuning.effort * min(effort * count**0.5, _MOST_STEPS), count / _BATCH))
    # Most n-grams are left out of each step, so that no text can be learnt from its rare ones.
    dropout = 0.5 if tags or many else 0.6 if crowded else 0.65 if narrow else 0.8
    dropout = min(dropout, 0.55) if rehearsal else dropout  # made-up rows are noisy already
    table_rate = min(100, (0.74 if few or narrow or many or tags else 0.5) * count**0.5)
    table_rate *= speed * (5 if many else 0.5 if tags else 0.35 if tuning.distilled else 1)
    head_rate = speed * (0.001 if tags else 0.008 if many or few else 0.012 if crowded else 0.004)
    decay, smoothing = (0.03 if narrow else 0.06) / count, 0.1 if narrow and fresh else 0.0
    # Single characters, as in Chinese, gain little from their labels' mix.
    sharpness = 0.3 if config.ngrams and 1 in config.ngrams.runs else tuning.sharpness
    rates = row_rates(data.clean, data.targets[: data.kept_rows], sharpness)
    # A guide's soft labels have the margin already.
    offsets = rare_label_offsets(data.targets.sum(0)) * (not config.multi_label and not tuning.distilled)
    smoothed = smoothing * np.exp(offsets) / np.exp(offsets).sum()
    vectors = np.zeros((len(train) + len(validation or ()), 0), np.float32) if vectors is None else vectors
    vectors = np.pad(vectors, ((count - len(train), 0), (0, 0)))  # rehearsed rows have none
    held = data.count(validation.texts if validation else [])
    table, losses, history = start.table.copy(), [], list[Validation]()
    dense, vector_weights = np.c_[start.head, start.bias], np.zeros((vectors.shape[1], width), np.float32)
    (mean, variance), probabilities = np.zeros((2, *dense.shape), np.float32), config.task.probabilities
    # A fresh head that spans the labels has nothing to learn, and would grow to undo the table's decay.
    learns = not tuning.fixed_head and (width < labels - (not config.multi_label) or not fresh)
    real = rehearsal[1].sum(0)[:, None] == 0 if rehearsal else np.ones((labels, 1), bool)
    # Made-up rows would bend the old labels' head, and a few new labels' would grow to take the old texts.
    learns_head = learns * (tuning.distilled or real * (not rehearsal or real.sum() > _FEW_LABELS))

    for step, (rows, counts, targets) in enumerate(data.batches(steps, dropout), 1):
        pace = min(0.05 + step / steps / 0.03, 1 - (step - 1) / steps)
        sums = counts @ table + vectors[rows] @ vector_weights
        inputs = np.column_stack([sums, np.ones(len(rows), np.float32)])
        logits, targets = inputs @ dense.T + offsets, (1 - smoothing) * targets + smoothed
        errors = (probabilities(logits) - targets) / len(rows)
        counts.data *= rates.take(counts.indices)
        add_to_rows(table, counts, changes := errors @ dense[:, :width] * (-table_rate * pace))
        vector_weights += vectors[rows].T @ changes
        slopes = errors.T @ inputs
        slopes[:, :width] *= learns_head
        mean += 0.1 * (slopes - mean)
        variance += 0.01 * (slopes**2 - variance)
        unbiased = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        dense -= head_rate * pace * unbiased * mean / (np.sqrt(variance) + 1e-8)
        if step % _BATCHES_AT_ONCE and step < steps:
            continue
        table *= (kept := math.exp(-_BATCHES_AT_ONCE * table_rate * pace * decay))
        vector_weights *= kept
        if not fresh:  # a table that is fine-tuned decays towards what it knew
            table += (1 - kept) * start.table
        losses.append(cross_entropy(config.task, logits, targets))
        if not losses[-1] < 1e6:  # which NaN is not either
            raise SvdcnnError(f"the loss diverged at step {step:,}: lower --learning-rate")
        model = replace(start, table=table, head=dense[:, :width].copy(), bias=dense[:, width].copy())
        if validation and (step * _POINTS >= (len(history) + 1) * steps or run.out_of_time() or not history):
            sums = held @ table + vectors[count:] @ vector_weights
            right = config.task.is_right(sums @ model.head.T + model.bias, validation.classes)
            history.append(Validation(step, run.elapsed(), float(np.mean(losses)), float(right.mean())))
            losses.clear()
        run.progress(task, step, steps)
        if run.out_of_time():
            break
    return Fit(model, train, step, step == steps, tuple(history), vector_weights)


def row_rates(counts: sparse.csr_array, targets: sparse.csr_array, sharpness: float = 1.0) -> Floats:
    """Return each row's learning rate. That is descent on features that are weighted by the rates' roots.

    The weight is IDF, times a measure of how far the n-gram's labels are from the usual mix, as in NBSVM.
    It is scaled so that a text's features have a length of about 1.
    """
    (counts := counts.tocsc()).sum_duplicates()  # which needs no sort in this format
    (count, rows), members = counts.shape, sparse.diags_array(1 / targets.sum(1).clip(1)) @ targets
    if (none := members.sum(1) == 0).any():  # having no label is as telling as having one
        members = sparse.hstack([members, sparse.csr_array(none[:, None].astype(np.float32))], "csr")
    factor = members.toarray() if members.shape[1] < NARROW else members  # whichever is quicker
    seen = sparse.coo_array(counts.sign().T @ factor).T  # [labels, rows]
    texts, usual = seen.sum(0), (members.sum(0) / count)[seen.row]
    # The divergence of each row's labels from the usual, once two texts of the usual mix are added.
    prior = 2 / (texts + 2)
    share = seen.data / (texts[seen.col] + 2) + prior[seen.col] * usual
    terms = share * np.log(share / usual) - (prior * np.log(prior))[seen.col] * usual
    divergence = prior * np.log(prior) + np.bincount(seen.col, terms, rows)
    idf = np.log((1 + count) / (1 + texts)) + 1
    rates = idf**2 * (divergence.clip(0) + 0.02 * np.log(targets.shape[1])) ** sharpness
    squares = counts.power(2).sum(0) / count
    return np.asarray(rates / max(1e-9, squares @ rates), np.float32)


def rare_label_offsets(sizes: Floats) -> Floats:
    """Return what to add to the logits in training alone, so that a rare label must win by a wider margin.

    This is logit adjustment (Menon et al. 2021). It sets in below half the mean size.
    """
    ratios = np.log(sizes.clip(1) / sizes.mean())
    return np.asarray(np.maximum(2 * (ratios + math.log(2)), 1.15 * ratios).clip(max=0), np.float32)


def add_to_rows(table: Floats, counts: sparse.csr_array, changes: Floats) -> None:
    """Do `table += counts.T @ changes` by SciPy's own kernel, without a second table to hold the product."""
    (rows, width), texts = table.shape, len(changes)
    assert counts.shape == (texts, rows) and changes.shape[1] == width  # the kernel trusts these
    csc_matvecs(rows, texts, width, counts.indptr, counts.indices, counts.data, changes, table)


class _Data:
    """The n-gram counts and the targets of the training rows, and of mistyped copies of the first rows."""

    def __init__(
        self, config: Config, train: Examples, seed: int, rehearsal: Rehearsal | None, tuning: Tuning
    ) -> None:
        assert config.ngrams
        self.count = partial(count_ngrams, config)
        self._generator, typist = np.random.default_rng(seed), random.Random(seed)
        kept = train.first(_KEPT_NGRAMS / (len(config.ngrams.runs) + 1), config.length).texts
        most = int(tuning.typos * tuning.effort * _COPIED_CHARACTERS / train.usual_length(config.length))
        copied = [noisy(text[: config.length], typist) for text in ([*kept] * _COPIES)[:most]]
        self.kept, self.targets = self.count([*kept, *copied]), train.targets(len(config.labels))
        self._first = rehearsal[0].shape[0] if rehearsal else 0  # the first row that has a text
        if rehearsal:
            self.kept = sparse.vstack([rehearsal[0], self.kept], "csr")
            self.targets = sparse.vstack([rehearsal[1], self.targets], "csr")
        self._mistyped = _MISTYPED * (1.5 if tuning.distilled else 1)
        self._texts, self.kept_rows = train.texts, self._first + len(kept)
        parts = self.kept.data, self.kept.indices, self.kept.indptr[: self.kept_rows + 1]
        self.clean = sparse.csr_array(parts, (self.kept_rows, config.ngrams.rows))  # a slice would copy them

    def batches(self, steps: int, dropout: float) -> Iterator[tuple[Rows, sparse.csr_array, Floats]]:
        """Yield each step's rows, their counts after dropout, and their targets."""
        order, limit = np.zeros(0, np.int64), round(256 * dropout)
        for done in range(0, steps, _BATCHES_AT_ONCE):
            size = _BATCH * min(_BATCHES_AT_ONCE, steps - done)
            while len(order) < size:
                order = np.append(order, self._generator.permutation(self.targets.shape[0]))
            rows, order = order[:size], order[size:]
            counts, targets = self._counts(rows), self.targets[rows].toarray()
            stay = np.flatnonzero(self._generator.integers(256, size=counts.nnz, dtype=np.uint8) >= limit)
            ends = np.searchsorted(stay, counts.indptr).astype(np.int32)
            values, columns = counts.data.take(stay) * (256 / (256 - limit)), counts.indices.take(stay)
            for at in range(0, size, _BATCH):
                own, part = ends[at : at + _BATCH + 1], slice(at, at + _BATCH)
                batch = values[own[0] : own[-1]], columns[own[0] : own[-1]], own - own[0]
                yield rows[part], sparse.csr_array(batch, (_BATCH, counts.shape[1])), targets[part]

    def _counts(self, rows: Rows) -> sparse.csr_array:
        copy = rows + (self.kept_rows - self._first) * self._generator.integers(1, _COPIES + 1, len(rows))
        has_copy = (rows >= self._first) & (copy < self.kept.shape[0])
        places = np.where(has_copy & (self._generator.random(len(rows)) < self._mistyped), copy, rows)
        if not (far := rows >= self.kept_rows).any():
            return self.kept[places]
        again = self.count([self._texts[row - self._first] for row in rows[far].tolist()])
        return sparse.vstack([self.kept[places[~far]], again], "csr")[far.argsort(kind="stable").argsort()]
