"""An endless stream of batches, each a function of the seed and its number alone."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from svdcnn.runtime.encoder import Encoder, Floats, Ids
from svdcnn.training.augment import is_spaced, mistyped, thinned, words_of
from svdcnn.training.dataset import Dataset
from svdcnn.training.recipes import Recipe
from svdcnn.training.tfidf import Tfidf

_BATCHES_IN_A_POOL = 32


@dataclass(frozen=True)
class Batch:
    ids: list[Ids]
    targets: Floats  # [texts, classes], each row a distribution


class Batches:
    def __init__(self, dataset: Dataset, encode: Encoder, recipe: Recipe, teacher: Tfidf, seed: int) -> None:
        self._train, self._classes = dataset.train, len(dataset.labels)
        self._encode, self._recipe, self._teacher, self._seed = encode, recipe, teacher, seed
        self._spaced = is_spaced(dataset.train.texts)
        self._rows = np.arange(len(dataset.train))
        if recipe.augment:  # rare classes come round up to four times in an epoch
            sizes = np.bincount(dataset.train.classes, minlength=self._classes).clip(1)
            self._rows = self._rows.repeat(
                np.sqrt(sizes.mean() / sizes).clip(1, 4).round().astype(int)[dataset.train.classes]
            )
        self.in_epoch = len(self._rows) / recipe.batch
        self._epoch = -1, self._rows

    def starting_at(self, step: int) -> Iterator[Batch]:
        first, skipped = divmod(step, _BATCHES_IN_A_POOL)
        for number in count(first):
            yield from self._pool(number)[skipped if number == first else 0 :]

    def _row(self, place: int) -> int:
        epoch, index = divmod(place, len(self._rows))
        if epoch != self._epoch[0]:
            self._epoch = epoch, np.random.default_rng([self._seed, epoch]).permutation(self._rows)
        return int(self._epoch[1][index])

    def _pool(self, number: int) -> list[Batch]:
        size, recipe = self._recipe.batch * _BATCHES_IN_A_POOL, self._recipe
        generator = random.Random(f"{self._seed} {number}")
        rows = [self._row(place) for place in range(number * size, (number + 1) * size)]
        targets = np.zeros((size, self._classes), np.float32)
        if recipe.augment:
            texts = [
                self._augmented(row, target, generator) for row, target in zip(rows, targets, strict=True)
            ]
            # The teacher reads each text before the typos go in, and has a say only in the changed ones.
            changed = np.array(
                [text is not self._train.texts[row] for text, row in zip(texts, rows, strict=True)]
            )
            trust = (recipe.trust * changed)[:, None].astype(np.float32)
            targets = (1 - trust) * targets + trust * self._teacher.probabilities(texts)
            texts = [
                mistyped(text, generator) if generator.random() < recipe.typos else text for text in texts
            ]
        else:
            texts = [self._train.texts[row] for row in rows]
            targets[np.arange(size), self._train.classes[rows]] = 1
        ids = [self._encode(text) for text in texts]
        order = np.argsort([len(each) for each in ids], kind="stable") if recipe.windows else np.arange(size)
        batches = [Batch([ids[at] for at in part], targets[part]) for part in order.reshape(-1, recipe.batch)]
        generator.shuffle(batches)
        return batches

    def _augmented(self, row: int, target: Floats, generator: random.Random) -> str:
        """Also fills in `target`: a splice's two labels, by their share of the words."""
        train = self._train
        if generator.random() < self._recipe.whole:
            target[train.classes[row]] = 1
            return train.texts[row]
        words = thinned(words_of(train.texts[row], self._spaced), generator)
        target[train.classes[row]] = len(words)
        if generator.random() < self._recipe.splice:
            other = generator.randrange(len(train))
            added = thinned(words_of(train.texts[other], self._spaced), generator)
            added = added[generator.randrange(len(added)) :]
            place = generator.randint(0, len(words))
            words[place:place] = added
            target[train.classes[other]] += len(added)
        target /= len(words)
        return (" " if self._spaced else "").join(words)
