"""Teach a table words that its rows lack, by distillation from word vectors and from any teacher.

A guide learns the rows from their n-grams and their vectors together. The table then takes over the vectors'
part, by ridge regression on variants of the texts. The settings were chosen on validation splits.
"""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from svdcnn.corpus.augment import noisy
from svdcnn.models.config import Config
from svdcnn.models.ngram import NgramTable, count_ngrams
from svdcnn.runtime.encoder import Floats
from svdcnn.training.dataset import Dataset, Examples, joined
from svdcnn.training.features import table_config
from svdcnn.training.linear import FEW_ROWS, NARROW, Fit, Rehearsal, Tuning, fit_table
from svdcnn.training.run import TrainingRun
from svdcnn.training.word_vectors import english

if TYPE_CHECKING:
    from svdcnn.training.teacher import Teacher

_MOST_CHARACTERS, _FOR_A_STEP, _MOST_FOR_A_TEACHER = 4_000_000, 32, 100_000  # the last two are variants
_PLACEHOLDERS = {"label", "class", "category", "cat", "group", "cluster", "topic", "intent", "type", "tag"}
_PLACEHOLDERS |= {"item", "id", "misc", "miscellaneous", "unknown", "default", "fallback", "true", "false"}


class Distiller:
    """Makes the variants once. Each split then gets only those that were made from its own training rows."""

    def __init__(self, run: TrainingRun, config: Config, whole: Dataset, teacher: "Teacher | None") -> None:
        rows, typist = whole.train.first(_MOST_CHARACTERS).texts, random.Random(run.seed)
        self._run, self.teacher, self._names = run, teacher, label_names(whole)
        self._few = len(rows) <= FEW_ROWS
        # Convs alone learn the variants that a table has labelled.
        self.config = config if config.ngrams else table_config(whole.train, whole.labels, taught=True)
        shape = self.config.ngrams
        assert shape
        self._has_folds, self._narrow = self._few and config.is_table, shape.width < NARROW
        sources = [text[: config.length] for text in (*rows, *self._names.texts, *whole.unlabelled)]
        typist.shuffle(sources)
        if teacher:  # which reads whole sentences, and so needs ones that still make sense
            lexicon, other, dropped = teacher.word_vectors(sources, self.config.alphabet), 0.0, 0.03
            count = min(15_000 + 4 * len(sources), _MOST_FOR_A_TEACHER)
        else:  # the words that occur once tell how many of a new text's are unseen (Good and Turing)
            uses = [*Counter(" ".join(rows).lower().split()).values()]
            lexicon, other, dropped = english(), min(0.5, 1.5 * uses.count(1) / sum(uses)), 0.12
            most = (70_000 if self._narrow else 30_000) if self._few else 20_000
            count = min(8000 + 20 * sum(uses), most)
        self._words = lexicon if lexicon is english() else None  # another teacher knows its own field better
        run.progress("making variants of the texts", 0, 1)
        count = min(count, _FOR_A_STEP * (run.steps or count))
        texts, origins = lexicon.variants(sources, count, run.seed, other=other, dropped=dropped)
        self._variants = texts = texts[: teacher.encode(texts, share=0.6) if teacher else None]
        self._origins, self._vectors = [sources[at] for at in origins[: len(texts)]], self._vectors_of(texts)
        share = 0.4 if self._few or teacher else 0.9
        typed = [noisy(text, typist) if typist.random() < share else text for text in texts]
        self._counts = count_ngrams(self.config, typed, shape)
        self.accuracies: list[float] = []  # the guide's, on each split's held-out rows

    def _vectors_of(self, texts: Sequence[str]) -> Floats:
        parts = [self._words.counts(texts) @ self._words.vectors] if self._words else []
        parts += [self.teacher.vectors(texts) * (1.5 if self._few else 0.4)] if self.teacher else []
        return np.hstack(parts)

    def helps(self, split: Dataset, rehearsal: Rehearsal | None) -> bool:
        """Rehearsed rows have no words, so beside them every word would speak for the other labels."""
        texts, members = split.train.texts, split.train.members(len(split.labels))
        return bool(self.teacher) or (not rehearsal and english().are_relevant(texts, members))

    def fit(
        self, start: NgramTable, split: Dataset, task: str, tuning: Tuning, rehearsal: Rehearsal | None
    ) -> Fit:
        """Fit the table to the split. The result's `examples` have the variants too, for convs to learn."""
        run, config, labels, held = self._run, start.config, len(start.head), split.validation
        assert config.ngrams
        train = joined([self._names, split.train], labels)
        vectors = self._vectors_of((rows := train.first(_MOST_CHARACTERS)).texts)
        # Most of a teacher's vector can be the same for every text. Word vectors are centred already.
        mean = vectors.mean(0)
        mean[: self._words.vectors.shape[1] if self._words else 0] = 0
        vectors -= mean
        scale = np.float32(((0.5 if self._few else 0.25) / max(1e-6, (vectors**2).sum(1).mean())) ** 0.5)
        given = scale * np.vstack([vectors, self._vectors_of(held.texts) - mean] if held else [vectors])
        brief = replace(tuning, effort=0.8 if self._few or self._narrow else 0.4)
        fit = fit_table(run, start, rows, task, brief, held, rehearsal, given)
        guide, weights = fit.model, scale * fit.vector_weights
        self.accuracies += [point.accuracy for point in fit.history[-1:]]

        allowed = {text[: config.length] for text in (*train.texts, *split.unlabelled)}
        own = np.flatnonzero([origin in allowed for origin in self._origins])
        own = own[: len(own) // 3] if held and self._has_folds else own  # which costs the scores a little
        counts = sparse.vstack([self._counts[own], count_ngrams(config, rows.texts, config.ngrams)], "csr")
        sums = np.vstack([(self._vectors[own] - mean) @ weights, vectors @ weights])
        added = ridge(counts, sums, 0.3, 30 if self._narrow else 12 if self._few else 5)
        fit = replace(fit, model=replace(guide, table=guide.table + added))

        logits = (counts @ guide.table + sums) @ guide.head.T + guide.bias
        soft = config.task.probabilities(logits[: len(own)])
        soft *= soft >= 0.05 / labels**0.5 * soft.max(1, keepdims=True)  # so that they are sparse
        soft_labels = sparse.csr_array(soft / (1 if config.multi_label else soft.sum(1, keepdims=True)))
        finishes = rows is not train or not (self._narrow or (self._few and not self.teacher))
        train = joined([train] * max(1, round((0.1 if self._few else 0.4) * len(own) / len(train))), labels)
        # Least squares spends a crowded table on logits that decide nothing, so descent finishes it.
        if finishes and not rehearsal:
            finishing = replace(tuning, effort=0.15 if self._few else 0.45, distilled=True)
            fit = fit_table(run, fit.model, train, task, finishing, held, (self._counts[own], soft_labels))
        variants = train.like([self._variants[at] for at in own], soft.argmax(1))
        return replace(fit, examples=joined([train, replace(variants, soft_labels=soft_labels)], labels))


def label_names(whole: Dataset) -> Examples:
    """Return a row for each label whose name is words: `card_arrival` is the text "card arrival"."""
    names = [
        re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) for name in whole.labels
    ]
    empty, sizes = ENGLISH_STOP_WORDS | _PLACEHOLDERS | {*names[0]}.intersection(*names), whole.sizes()
    named = [at for at, name in enumerate(names) if sizes[at] and any(word[1:] for word in {*name} - empty)]
    return whole.train.like([" ".join(names[at]) for at in named], named)


def ridge(features: sparse.csr_array, targets: Floats, penalty: float, steps: int) -> Floats:
    """Return the weights of ridge regression on all targets, by preconditioned conjugate gradients."""
    transposed, residual = features.T.tocsr(), features.T @ targets
    diagonal = np.bincount(features.indices, features.data**2, features.shape[1]).astype(np.float32) + penalty
    weights, direction, before = np.zeros_like(residual), np.zeros_like(residual), 1.0
    for _ in range(steps):
        scaled = residual / diagonal[:, None]
        if (size := np.vdot(residual, scaled)) < 1e-12:
            break
        direction, before = scaled + size / before * direction, size
        moved = transposed @ (features @ direction) + penalty * direction
        weights += (step := size / np.vdot(direction, moved)) * direction
        residual -= step * moved
    return np.asarray(weights)
