"""Teach a table words that its rows lack, by distillation from word vectors and from any teacher.

A guide learns the rows from their n-grams and their vectors together. The table then takes over the vectors'
part, by ridge regression on variants of the texts. The settings were chosen on validation splits.
scripts/word_vectors.py builds the English vectors, and NOTICE has their credit.
"""

import random
import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, compress, pairwise
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize as to_unit_length

from svdcnn.corpus.augment import noisy, words_of
from svdcnn.models.checkpoint import BUILT_IN
from svdcnn.models.config import Config
from svdcnn.models.ngram import NgramTable, count_ngrams
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.folding import is_spaced, normalize
from svdcnn.training.dataset import Dataset, Examples, joined
from svdcnn.training.linear import FEW_ROWS, NARROW, Fit, Rehearsal, Rows, Tuning, fit_table, has_many_labels
from svdcnn.training.run import TrainingRun

if TYPE_CHECKING:
    from svdcnn.training.teacher import Teacher

ENGLISH_FILE = BUILT_IN.with_name("english.safetensors")
WORD = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+")
_KNOWN = 0.8  # English has at least this share of its letters in known words
_COMMONEST = 300  # words, which mean the same in any jargon
_SWAPPED, _CLOSE = 0.3, 0.6  # the share of a variant's words, and the cosine of two synonyms
_NEIGHBOURS, _DRAWS, _SHARPNESS, _MOST_SWAPPED, _LONGEST = 40, 128, 4, 5000, 16  # the last two are words
MOST_CHARACTERS, _FOR_A_STEP, _MOST_FOR_A_TEACHER = 4_000_000, 32, 100_000  # the last two are variants
_PLACEHOLDERS = {"label", "class", "category", "cat", "group", "cluster", "topic", "intent", "type", "tag"}
_PLACEHOLDERS |= {"item", "id", "misc", "miscellaneous", "unknown", "default", "fallback", "true", "false"}


class WordVectors:
    def __init__(self, words: Sequence[str], vectors: Floats, shares: Floats) -> None:
        """`shares` are the words' frequencies. A word with none never takes another's place."""
        self.words, self.vectors, self.shares, self._barred = words, vectors, shares, (shares == 0).nonzero()
        self.index, self._units = {word: at for at, word in enumerate(words)}, to_unit_length(vectors)

    def counts(self, texts: Sequence[str]) -> sparse.csr_array:
        """Return [texts, words], with an entry of 1 ÷ √(characters + 1) for each word, as a table has."""
        texts = [*map(normalize, texts)]
        found = [[self.index[word] for word in WORD.findall(text) if word in self.index] for text in texts]
        sizes, weights = [*map(len, found)], (np.array([*map(len, texts)], np.float32) + 1) ** -0.5
        entries = weights.repeat(sizes), np.fromiter(chain(*found), np.int32), np.cumsum([0, *sizes])
        return sparse.csr_array(entries, (len(texts), len(self.words)))

    def covers(self, texts: Sequence[str]) -> bool:
        """Return whether the texts are mostly of these words, and so not another language or codes."""
        words = re.findall(r"[^\W\d_]+", normalize(" ".join(text[:500] for text in texts[:1000])))
        return sum(len(word) for word in words if word in self.index) > _KNOWN * sum(map(len, words))

    def are_relevant(self, texts: Sequence[str], members: sparse.csr_array) -> bool:
        """Return whether each label's different words are nearer than by chance. In jargon they are not."""
        found = (members.T @ self.counts(texts)[:, _COMMONEST:].sign()).tocsc()
        if len(used := np.flatnonzero(np.diff(found.indptr))) < 2:
            return False
        uses, vectors = np.log1p(found[:, used].toarray()), self.vectors[_COMMONEST + used]
        uses, units = uses - uses.mean(0), to_unit_length(vectors - vectors.mean(0))
        own = (uses**2).sum(0)  # each word's likeness to itself, which says nothing
        variance = 2 * (((uses @ uses.T) ** 2).sum() - own @ own) / units.shape[1]  # with random vectors
        return bool(((uses @ units) ** 2).sum() - own.sum() > 2 * max(0, variance) ** 0.5)

    def synonyms(self, texts: Sequence[str]) -> list[str]:
        """Return the words that are close to one of the texts' own, such as "cab" to "taxi"."""
        own, units = np.unique(self.counts(texts).indices), self._units
        return [*compress(self.words, (units[own[own >= _COMMONEST][:500]] @ units.T > _CLOSE).any(0))]

    def variants(
        self, texts: Sequence[str], count: int, seed: int, *, other: float, dropped: float
    ) -> tuple[list[str], Rows]:
        """Return `count` new texts, and the place of the one text that each was made from.

        Each is a span in which some words became a near word, and these shares any other word or nothing.
        """
        generator, spaced = np.random.default_rng(seed), self is english() or is_spaced(texts)
        split = [words_of(normalize(text).strip(), spaced) for text in texts]
        sizes, origins = np.array([*map(len, split)]), np.arange(count) % len(texts)
        lengths = sizes[origins].clip(max=_LONGEST)
        starts = (sizes.cumsum() - sizes)[origins] + generator.integers(sizes[origins] - lengths + 1)
        ends, own = lengths.cumsum(), np.array([*chain(*split)], object)
        places = (starts - ends + lengths).repeat(lengths) + np.arange(ends[-1])
        known = np.array([self.index.get(word.strip(string.punctuation), -1) for word in own])[places]
        words, vocabulary, luck = own[places], np.array(self.words, object), generator.random(len(places))
        swapped, replaced = (luck < _SWAPPED) & (known >= 0), luck >= 1 - other
        words[swapped] = vocabulary[self._near(known[swapped], generator)]
        if replaced.any():
            odds = self.shares.astype(float) ** 0.6
            words[replaced] = generator.choice(vocabulary, replaced.sum(), p=odds / odds.sum())
        words[generator.random(len(places)) < dropped] = ""
        spans = pairwise([0, *ends.tolist()])
        return [(" " * spaced).join(filter(None, words[start:end])) for start, end in spans], origins

    def _near(self, words: Rows, generator: np.random.Generator) -> Rows:
        """Draw a neighbour for each word. Nearer and commoner ones are likelier. The rarest words stay."""
        different, uses = np.unique(words, return_counts=True)
        units, count = self._units, min(_NEIGHBOURS, 1 + len(self.words) // 10)
        drawn = np.arange(len(units), dtype=np.int32)[:, None].repeat(_DRAWS, 1)
        commonest = different[(-uses).argsort(kind="stable")[:_MOST_SWAPPED]]
        for some in np.array_split(commonest, 1 + len(commonest) // 128):
            for word, distances in zip(some, -units[some] @ units.T, strict=True):
                distances[self._barred], distances[word] = 2, 1
                nearest = np.sort(distances.argpartition(count)[:count])
                odds = (np.exp(-_SHARPNESS * distances[nearest]) * self.shares[nearest] ** 0.5).cumsum()
                if odds[-1]:
                    drawn[word] = nearest[odds.searchsorted(np.arange(_DRAWS) / _DRAWS * odds[-1])]
        return np.asarray(drawn[words, generator.integers(_DRAWS, size=len(words))])


@cache
def english() -> WordVectors:
    stored = safetensors.numpy.load_file(ENGLISH_FILE)
    vectors = stored["vectors"] * stored["scales"][:, None]
    return WordVectors(stored["words"].tobytes().decode().split(), vectors, stored["shares"])


class Distiller:
    """Makes the variants once. Each split then gets only those that were made from its own training rows."""

    def __init__(
        self, run: TrainingRun, config: Config, whole: Dataset, teacher: "Teacher | None", convs: bool
    ) -> None:
        rows, typist = whole.train.first(MOST_CHARACTERS).texts, random.Random(run.seed)
        self._run, self.config, self.teacher, self._names = run, config, teacher, label_names(whole)
        assert config.ngrams
        self._convs, self._few, self._narrow = convs, len(rows) <= FEW_ROWS, config.ngrams.width < NARROW
        sources = [text[: config.length] for text in (*rows, *self._names.texts, *whole.unlabelled)]
        typist.shuffle(sources)
        if teacher:  # which reads whole sentences, and so needs ones that still make sense
            lexicon, other, dropped = teacher.word_vectors(sources, config.alphabet), 0.0, 0.03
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
        self._counts = count_ngrams(config, typed)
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
        """Fit the table to the split. For convs to learn, the result's `examples` have the variants too."""
        run, config, labels, held = self._run, start.config, len(start.head), split.validation
        train = joined([self._names, split.train], labels)
        vectors = self._vectors_of((rows := train.first(MOST_CHARACTERS)).texts)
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
        own = own[: len(own) // 3] if held and self._few and not self._convs else own  # only scored
        counts = sparse.vstack([self._counts[own], count_ngrams(config, rows.texts)], "csr")
        sums = np.vstack([(self._vectors[own] - mean) @ weights, vectors @ weights])
        added = ridge(counts, sums, 0.3, 30 if self._narrow else 12 if self._few else 5)
        fit = replace(fit, model=replace(guide, table=guide.table + added))

        # Least squares spends a crowded table on logits that decide nothing, so descent finishes it.
        finishes = rows is not train or not (self._narrow or (self._few and not self.teacher))
        if not finishes and not self._convs:
            return fit
        variants = [self._variants[at] for at in own]
        logits = ((counts @ guide.table + sums) @ guide.head.T + guide.bias)[: len(own)]
        if self.teacher and not (self._few or rehearsal or has_many_labels(config)):
            logits = (logits + self.teacher.logits(rows, variants, labels)) / 3  # their mean, softened
        soft = config.task.probabilities(logits)
        soft *= soft >= 0.05 / labels**0.5 * soft.max(1, keepdims=True)  # so that they are sparse
        soft_labels = sparse.csr_array(soft / (1 if config.multi_label else soft.sum(1, keepdims=True)))
        train = joined([train] * max(1, round((0.1 if self._few else 0.4) * len(own) / len(train))), labels)
        if finishes and not rehearsal:
            finishing = replace(tuning, effort=0.15 if self._few else 0.45, distilled=True)
            fit = fit_table(run, fit.model, train, task, finishing, held, (self._counts[own], soft_labels))
        taught = replace(train.like(variants, soft.argmax(1)), soft_labels=soft_labels)
        return replace(fit, examples=joined([train, taught], labels))


def label_names(whole: Dataset) -> Examples:
    """Return a row for each label whose name is words: `card_arrival` is the text "card arrival"."""
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name) for name in whole.labels)  # as in camelCase
    names = [re.findall(r"[^\W\d_]+", name.lower()) for name in spaced]
    empty, sizes = ENGLISH_STOP_WORDS | _PLACEHOLDERS | {*names[0]}.intersection(*names), whole.sizes()
    named = [at for at, name in enumerate(names) if sizes[at] and any(word[1:] for word in {*name} - empty)]
    return whole.train.like([" ".join(names[at]) for at in named], named)


def ridge(features: sparse.csr_array, targets: Floats, penalty: float, steps: int) -> Floats:
    """Return the weights of ridge regression on all targets, by preconditioned conjugate gradients."""
    (transposed := features.T.tocsr()).sum_duplicates()
    residual = transposed @ targets
    diagonal = np.bincount(features.indices, features.data**2, features.shape[1]).astype(np.float32) + penalty
    weights, direction, before = np.zeros_like(residual), np.zeros_like(residual), 1.0
    for _ in range(steps):
        scaled = residual / diagonal[:, None]
        if (size := np.vdot(residual, scaled)) < 1e-12:
            break
        direction, before = scaled + size / before * direction, size
        moved = transposed @ (transposed.T @ direction) + penalty * direction
        weights += (step := size / np.vdot(direction, moved)) * direction
        residual -= step * moved
    return np.asarray(weights)
