"""Fit a model's shape to its data: the alphabet, the n-grams, and the table's rows and columns."""

import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.config import Config, GateShape, Ngrams, table_bytes
from svdcnn.models.ngram import MAX_ROWS, MULTIPLIERS
from svdcnn.runtime.folding import alphabet_for, folding_for, has_digits, is_spaced, normalize
from svdcnn.training.dataset import Examples
from svdcnn.training.distil import english
from svdcnn.training.linear import has_many_labels

DEFAULT_SIZE, TABLE_LENGTH, FEWEST_ROWS = 1_000_000, 4096, 64
_SAMPLE, MAX_ALPHABET, _LONG_TEXT = 20_000, 4000, 128  # texts, characters and characters
_ENOUGH_CHARACTERS, _AMPLE_ROWS = 1_500_000, 30_000  # in fewer rows, two characters often hash alike
_BYTES_A_LABEL, _ROWS_A_LABEL = 1200, 30  # with many labels: the least, and the usual


def normalized_sample(texts: Sequence[str], length: int) -> list[str]:
    sample = [normalize(text)[:length] for text in texts[:_SAMPLE]]
    if not any(text.strip() for text in sample):
        raise SvdcnnError("the texts hold only invisible characters: name the right column with --text")
    return sample


def encoder_fields(sample: Sequence[str], limit: int) -> dict[str, Any]:
    """Return the fields of a `Config` that turn text into ids."""
    always = f"{string.ascii_lowercase}'" * english().covers(sample)  # for the words that the texts lack
    alphabet = alphabet_for(sample, min(MAX_ALPHABET, max(64, limit // 100)), always)
    return {"alphabet": alphabet, "folding": folding_for(alphabet, digits=has_digits(sample))}


def learns_english(train: Examples, config: Config) -> bool:
    """Return whether the English word vectors are used. A large file has enough words of its own."""
    small = train.first(_ENOUGH_CHARACTERS, config.length) is train
    return bool(config.ngrams) and small and not has_many_labels(config) and english().covers(train.texts)


def table_config(
    train: Examples,
    names: Sequence[str],
    length: int | None = None,
    max_size: int | None = None,
    extra: str = "",
    *,
    taught: bool = False,
) -> Config:
    """Return the largest table that fits. `extra` is other text that the file will hold."""
    labels, limit, least = len(names), max_size or DEFAULT_SIZE, 0
    config = Config.preset("ngram", labels=names, length=TABLE_LENGTH if length is None else length)
    sample = normalized_sample(train.texts, config.length)
    config = replace(config, multi_label=train.classes.ndim > 1, **encoder_fields(sample, limit))
    if many := has_many_labels(config):
        least, width = labels * _BYTES_A_LABEL, min(labels // 4, 128 if config.multi_label else 192)
        usual = max(20_000, _ROWS_A_LABEL * labels) * min(width, 128)  # more columns cost rows
        limit = max_size or usual
    table = ngrams_for(sample, config, limit, taught=taught)
    if many:
        table = replace(table, width=round(width * min(1, limit / usual) ** 0.35))
    config = replace(config, ngrams=with_rows(table, 0), gate=gate_for(table, limit))
    if (smallest := max(least, table_bytes(config, extra))) > limit:
        cause = f"a table for {labels:,} labels needs --max-size {smallest:,} or more"
        raise SvdcnnError(f"{limit:,} bytes is out of reach: {cause}")
    rows = FEWEST_ROWS + (limit - table_bytes(config, extra)) // table.width
    return replace(config, ngrams=with_rows(table, min(rows, table.rows)))


def ngrams_for(sample: Sequence[str], config: Config, limit: int, *, taught: bool) -> Ngrams:
    """Return a shape with the most rows that the texts have a use for. Validation splits chose the rules."""
    characters, labels = sum(map(len, sample)), len(config.labels)
    runs: tuple[int, ...] = (2, 3, 4, 5)
    word_runs: tuple[int, ...] = ()
    if not is_spaced(sample):
        if len(set("".join(sample[:1000]))) > min(200, characters / 6):  # a character is nearly a word
            runs = (1, 2, 3)
    elif characters > _LONG_TEXT * len(sample):
        runs, word_runs = (5,), (7, 10)
    elif has_many_labels(config):  # labels share columns, so every needless n-gram is noise to the others
        runs, word_runs = (4,), (4, 6)
    else:
        runs, word_runs = (2, 3, 4), (6, 9)
    # A softmax needs one column fewer than it has labels. With many, rows are worth more than columns.
    usual = round((96 if config.multi_label else 48) * min(1, limit / DEFAULT_SIZE) ** 0.35)
    width = max(1, min(labels - (not config.multi_label), usual, limit // (3 * labels)))
    most = MAX_ROWS if len(sample) == _SAMPLE else max(_AMPLE_ROWS, 2 * characters * len(runs + word_runs))
    for_new_words = min(_AMPLE_ROWS + 10 * characters, 200_000) * (taught or english().covers(sample))
    return Ngrams(runs=runs, word_runs=word_runs, rows=min(max(most, for_new_words), MAX_ROWS), width=width)


def with_rows(table: Ngrams, most: int) -> Ngrams:
    """A count that a multiplier divides would hash that place's characters to only a few rows."""
    rows = max(most, FEWEST_ROWS)
    while any(rows % multiplier == 0 for multiplier in MULTIPLIERS[1:]):
        rows -= 1
    return replace(table, rows=rows)


def gate_for(table: Ngrams, limit: int) -> GateShape:
    """Return the gate of a model of `limit` bytes. Its rows are a prime, and none of the multipliers."""
    runs = (1, 2) if 1 in table.runs else (3, 5) if table.longest >= 5 else (table.longest,)
    rows = next((prime for prime in (16_381, 8191, 4093, 2039) if 40 * prime <= limit), 1021)
    return GateShape(runs=runs, rows=rows)
