"""Word vectors: what a text means, and which words could take the place of its own.

They serve in training only. scripts/word_vectors.py builds the English ones, and NOTICE has their credit.
"""

import re
import string
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain, pairwise

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize as to_unit_length

from svdcnn.corpus.augment import words_of
from svdcnn.models.checkpoint import BUILT_IN
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.folding import is_spaced, normalize

ENGLISH_FILE = BUILT_IN.with_name("english.safetensors")
WORD = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+")
_KNOWN = 0.8  # English has at least this share of its letters in known words
_COMMONEST = 300  # words, which mean the same in any jargon
_SWAPPED = 0.3  # of a variant's words
_NEIGHBOURS, _DRAWS, _SHARPNESS, _MOST_SWAPPED, _LONGEST = 40, 128, 4, 5000, 16  # the last two are words


class WordVectors:
    def __init__(self, words: Sequence[str], vectors: Floats, shares: Floats) -> None:
        """`shares` are the words' frequencies. A word with none never takes another's place."""
        self.words, self.vectors, self.shares = words, vectors, shares
        self.index = {word: at for at, word in enumerate(words)}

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

    def variants(
        self, texts: Sequence[str], count: int, seed: int, *, other: float, dropped: float
    ) -> tuple[list[str], NDArray[np.int64]]:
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

    @cached_property
    def _units(self) -> Floats:
        return np.asarray(to_unit_length(self.vectors))

    def _near(self, words: NDArray[np.int64], generator: np.random.Generator) -> NDArray[np.int64]:
        """Draw a neighbour for each word. Nearer and commoner ones are likelier. The rarest words stay."""
        different, uses = np.unique(words, return_counts=True)
        units, count = self._units, min(_NEIGHBOURS, 1 + len(self.words) // 10)
        drawn = np.arange(len(units), dtype=np.int32)[:, None].repeat(_DRAWS, 1)
        commonest, barred = different[(-uses).argsort(kind="stable")[:_MOST_SWAPPED]], self.shares == 0
        for some in np.array_split(commonest, 1 + len(commonest) // 256):
            for word, distances in zip(some, np.float32(2) * barred - units[some] @ units.T, strict=True):
                distances[word] = 1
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
