"""Teach a model words that its rows lack, by distillation from a pretrained encoder.

A guide learns the rows from their n-grams and the encoder's vectors together. It then gives soft labels to
new texts, which are the user's own with words swapped for near ones, and the model learns those too.
"""

import os
import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from svdcnn.models.ngram import NgramTable
from svdcnn.models.pretrained import PretrainedEncoder, default_encoder, require_transformers
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.folding import is_spaced
from svdcnn.training.dataset import Dataset, Examples, joined
from svdcnn.training.linear import Rehearsal, fit_table
from svdcnn.training.neural.batches import thinned
from svdcnn.training.neural.distributed import best_device
from svdcnn.training.off_topic import words_of
from svdcnn.training.run import TrainingRun

_VOCABULARY, _NEIGHBOURS = 15_000, 30
_FEWEST, _FOR_A_ROW, _MOST, _MOST_CHARACTERS, _FOR_A_STEP = 25_000, 6, 100_000, 4_000_000, 32  # new texts
_SWAPPED, _THINNED, _LONGEST = 0.33, 0.5, 40  # the last is in words
_GUIDE_CHARACTERS, _VECTOR_LENGTH, _REAL_SHARE = 4_000_000, 5, 1 / 3


class Teacher:
    """Encodes the rows and the new texts once. Each fold then gets only what was made from its own rows."""

    def __init__(
        self, run: TrainingRun, given: str | os.PathLike[str] | None, whole: Dataset, alphabet: str
    ) -> None:
        require_transformers()
        self.name, self._run = os.fspath(given or default_encoder(whole.train.texts)), run
        run.progress(f"loading {self.name}", 0, 1)
        self._encoder = encoder = PretrainedEncoder(self.name, best_device(run.warn))
        self.right: list[bool] = []  # the guide's answers on held-out rows
        self._vectors: dict[str, Floats] = {}
        rows, generator = whole.train.first(_GUIDE_CHARACTERS).texts, random.Random(f"distil {run.seed}")
        self._encode(rows, "encoding the rows")
        sources = generator.sample([*rows, *whole.unlabelled], len(rows) + len(whole.unlabelled))
        run.progress("finding near words", 0, 1)
        near, spaced = _near_words(encoder, sources, alphabet), is_spaced(rows)
        count = min(max(_FEWEST, _FOR_A_ROW * len(sources)), _MOST, _FOR_A_STEP * (run.steps or _MOST))
        origins = [sources[at % len(sources)] for at in range(count)]
        made = [_varied(text, near, spaced, generator) for text in origins]
        made = made[: np.searchsorted(np.cumsum([*map(len, made)]), _MOST_CHARACTERS)]
        self._made = [
            *zip(origins, made[: self._encode(made, "encoding new texts", share=0.6)], strict=False)
        ]

    def _encode(self, texts: Sequence[str], task: str, share: float = np.inf) -> int:
        """Return how many were encoded, which is all unless that `share` of --minutes ran out."""
        for start in range(0, len(texts), 1024):
            if start and self._run.elapsed() > share * self._run.seconds:
                self._run.warn(
                    f"--minutes left the teacher time for only {start:,} of {len(texts):,} new texts"
                )
                return start
            self._run.progress(task, start, len(texts))
            if part := [
                *dict.fromkeys(text for text in texts[start : start + 1024] if text not in self._vectors)
            ]:
                self._vectors |= zip(part, _VECTOR_LENGTH * self._encoder.vectors(part), strict=True)
        return len(texts)

    def _vectors_of(self, texts: Sequence[str]) -> Floats:
        self._encode(texts, "encoding the rows")
        return np.stack([self._vectors[text] for text in texts])

    def taught(
        self, start: NgramTable, split: Dataset, rehearsal: Rehearsal | None
    ) -> tuple[NgramTable, Examples]:
        """Return the guide's table, and the split's training rows with the new texts among them."""
        train, task, rows = split.train, start.config.task, split.train.first(_GUIDE_CHARACTERS)
        vectors = self._vectors_of(rows.texts)
        guide = fit_table(
            self._run, start, rows, "training the teacher", rehearsal=rehearsal, vectors=vectors
        )

        def logits(texts: Sequence[str]) -> Floats:
            return np.asarray(guide.model.logits(texts) + self._vectors_of(texts) @ guide.vector_weights.T)

        if split.validation:
            self.right += task.is_right(logits(split.validation.texts), split.validation.classes).tolist()
        allowed = {*train.texts, *split.unlabelled}
        texts, parts = [text for origin, text in self._made if origin in allowed], []
        for at in range(0, len(texts), 1000):
            soft = task.probabilities(logits(texts[at : at + 1000]))
            soft *= soft >= 0.05 / soft.shape[1] ** 0.5 * soft.max(
                1, keepdims=True
            )  # so that they are sparse
            soft_labels = sparse.csr_array(soft / soft.sum(1, keepdims=True))
            parts.append(Examples(texts[at : at + 1000], task.decide(soft), soft_labels))
        mixed = joined(
            [train] * max(1, round(_REAL_SHARE * len(texts) / len(train))) + parts, len(task.labels)
        )
        return guide.model, mixed.take(np.random.default_rng(self._run.seed).permutation(len(mixed)))


def _near_words(encoder: PretrainedEncoder, texts: Sequence[str], alphabet: str) -> dict[str, list[str]]:
    """Return, for each of the texts' commonest words, the nearest that the encoder knows."""
    spaced = is_spaced(texts)
    found = Counter(word for text in texts[:20_000] for word in words_of(text.lower(), spaced))
    own, known = (
        [word for word, _ in found.most_common(_VOCABULARY)],
        encoder.whole_words(alphabet, _VOCABULARY),
    )
    if not known:
        return {}
    theirs, count = encoder.vectors(known), min(_NEIGHBOURS, 1 + len(known) // 10)
    nearest = (np.argpartition(-theirs @ vector, count - 1)[:count] for vector in encoder.vectors(own))
    return {word: [known[at] for at in sorted(row)] for word, row in zip(own, nearest, strict=True)}


def _varied(text: str, near: dict[str, list[str]], spaced: bool, generator: random.Random) -> str:
    words = words_of(text.lower(), spaced)
    start = generator.randint(0, max(0, len(words) - _LONGEST))
    words, share = words[start : start + _LONGEST], _SWAPPED * generator.uniform(0.4, 1.6)
    words = thinned(words, generator) if generator.random() < _THINNED else words
    swapped = (
        generator.choice(near.get(word, [word])) if generator.random() < share else word for word in words
    )
    return (" " if spaced else "").join(swapped)
