"""Start a table from a checkpoint's: make room for new labels, and rehearse the old so that they stay."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, compress

import numpy as np
from scipy import sparse

from svdcnn.corpus.augment import words_of
from svdcnn.evaluation.scoring import some
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Config, table_bytes
from svdcnn.models.ngram import NgramTable, count_ngrams
from svdcnn.runtime.encoder import UNKNOWN
from svdcnn.runtime.folding import alphabet_for, folding_for, has_digits, is_spaced
from svdcnn.training.calibration import Calibration
from svdcnn.training.dataset import Dataset, Examples
from svdcnn.training.features import DEFAULT_SIZE, MAX_ALPHABET, gate_for
from svdcnn.training.linear import Rehearsal

_ENOUGH_COLUMNS = 32  # with these, more labels can share them
_FEWEST, _MOST = 20, 20_000  # rehearsed rows of a label, and in all
_CONVS_WEIGHT = 0.1  # convs forget what they do not rehearse, so they then get little say
_USUAL, _WITH_WORDS = 5, 15  # rehearsed rows for each new row, and the most that may have its words
_SHORT, _LONG, _UNSPACED = 0.8, 0.25, 0.12  # the shares of words, or characters, that a rehearsed row keeps
_TELLING, _ADDED, _MARGIN = 0.15, 200, 12  # it adds so many n-grams of that share, to win by up to so much


def config_from(source: Checkpoint, whole: Dataset, length: int, warn: Callable[[str], None]) -> Config:
    """Return the checkpoint's config with the new labels, for which a narrow table may gain columns."""
    config = replace(source.config, labels=whole.labels, multi_label=whole.train.classes.ndim > 1)
    config = replace(config, length=length) if config.is_table else config
    added, texts, encode = len(config.labels) - len(source.config.labels), whole.train.texts, config.encoder()
    # A table hashes its ids, so it can take in the characters of new labels. Any model can take in digits.
    found = alphabet_for(texts[:20_000], MAX_ALPHABET) if config.is_table and added else config.alphabet
    if config.folding and (lacked := [each for each in found if UNKNOWN in encode(each)]):
        alphabet = "".join(dict.fromkeys([*config.alphabet, *lacked]))
        digits = "1" not in lacked or has_digits(texts)
        config = replace(config, alphabet=alphabet, folding=folding_for(alphabet, digits=digits))
    if absent := _absent_labels(source, whole):
        warn(f"the rows lack some of the checkpoint's labels, which stay but are in no score: {some(absent)}")
    if table := config.ngrams:
        columns = min(added, _ENOUGH_COLUMNS - table.width)
        if not absent and not config.multi_label:  # labels that have rows can share, to stay in a megabyte
            room = (DEFAULT_SIZE - table_bytes(config)) // table.rows
            columns = min(columns, max(room, len(config.labels) * 3 // 4 - table.width))
        if columns := max(0, columns):
            warn(f"the new labels make the table {columns / table.width:.0%} larger")
        # A gate that had learnt only the new rows would turn the texts of the other labels away.
        gate = config.gate or (None if absent else gate_for(table, table.rows * table.width))
        config = replace(config, ngrams=replace(table, width=table.width + columns), gate=gate)
    unknown = np.mean(np.concatenate([*map(config.encoder(), texts[:1000])]) == UNKNOWN)
    if unknown > 0.1:
        warn(f"{unknown:.0%} of the data's characters are not in the checkpoint's alphabet: leave out --from")
    return config


def _absent_labels(source: Checkpoint, whole: Dataset) -> list[str]:
    return [whole.labels[at] for at in np.flatnonzero(whole.sizes()[: len(source.config.labels)] == 0)]


def kept_calibration(source: Checkpoint, whole: Dataset) -> Calibration | None:
    """Return the checkpoint's own, if the rows lack some of its labels and so cannot set another."""
    if not _absent_labels(source, whole):
        return None
    threshold = source.threshold or 0.5
    added = (threshold,) * (len(whole.labels) - len(source.thresholds))
    return Calibration((1.0, _CONVS_WEIGHT), threshold, source.thresholds and source.thresholds + added)


def starting_from(
    old: NgramTable, config: Config, train: Examples, seed: int
) -> tuple[NgramTable, Rehearsal | None]:
    """Return the table to start from, and the rows that rehearse its labels."""
    start, known, sample = old.extended(config), len(old.head), train.first(1_000_000)
    # A new label with no column of its own points at its texts' mean (weight imprinting).
    if start.head.shape[1] - old.head.shape[1] < len(start.head) - known:
        sums = count_ngrams(config, sample.texts) @ start.table
        means = (sample.members(len(config.labels)).T @ sums)[known:]
        spread = np.linalg.norm(old.head - old.head.mean(0), axis=1).mean()
        start.head[known:] += spread * means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9)
    return start, _rehearsal(start, known, train, seed)


def _rehearsal(start: NgramTable, known: int, train: Examples, seed: int) -> Rehearsal | None:
    """Make up rows for the `known` labels that `train` has few of, from the table itself (pseudo-rehearsal).

    Each is the commoner words of a new text, with just enough n-grams that speak for its label. Without
    them, every common word would come to speak for the labels that the new rows have.
    """
    generator, sizes = np.random.default_rng(seed), train.members(len(start.head)).sum(0)
    enough = min(max(_USUAL * len(train) / known, _FEWEST), _MOST / known)
    lacking = (enough * (1 - 2 * sizes[:known] / sizes[sizes > 0].mean())).clip(0).astype(int)
    if not lacking.any():
        return None
    classes, spaced, texts = np.repeat(np.arange(known), lacking), is_spaced(train.texts), []
    split = [words_of(text[: start.config.length], spaced) for text in train.first(1_000_000).texts]
    uses, rare = Counter(chain(*split)), len(split) / 30  # a commoner long word is the new rows' keyword
    for at in generator.integers(len(split), size=len(classes)):
        has_words = generator.random() * len(classes) < _WITH_WORDS * len(train)  # more would drown new words
        words = split[at] * has_words  # in any language, the short ones are the common ones
        shares = [_SHORT if len(word) <= 3 else _LONG * min(1, rare / uses[word]) for word in words]
        kept = generator.random(len(words)) < (shares if spaced else _UNSPACED)
        texts.append((" " * spaced).join([*compress(words, kept)] or ["."]))
    counts = count_ngrams(start.config, texts)
    logits, added = counts @ start.table @ start.head[:known].T + start.bias[:known], []
    for label in np.flatnonzero(lacking):
        rival = 0 if start.config.multi_label else np.delete(start.head[:known], label, 0).mean(0)
        support, own = start.table @ (start.head[label] - rival), np.flatnonzero(classes == label)
        best = np.argsort(-support, kind="stable")[: max(1, int(_TELLING * len(support)))]
        odds = support[best].clip(1e-6).astype(float) ** 2
        drawn = generator.choice(best, (len(own), _ADDED), p=odds / odds.sum())
        others = 0 if start.config.multi_label else np.delete(logits[own], label, 1).max(1)
        wanted = (others - logits[own, label] + generator.uniform(0, _MARGIN, len(own))).clip(0.5)
        weights = (wanted / support[drawn].sum(1).clip(1e-3)).clip(max=1).astype(np.float32).repeat(_ADDED)
        added.append((weights, own.repeat(_ADDED), drawn.ravel()))
    weights, *places = map(np.concatenate, zip(*added, strict=True))
    counts += sparse.csr_array((weights, places), counts.shape)
    return counts, Examples(texts, classes).members(len(start.head))
