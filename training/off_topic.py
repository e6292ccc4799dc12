"""Teach a model what is not its subject, so that gibberish and off-topic texts are unsure.

A softmax only compares the labels, and so is sure of something whatever it reads. The gate weighs the
evidence of a text's n-grams instead: logistic regression tells the user's texts from noise.
"""

import random
import string
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from svdcnn.corpus.augment import UNKNOWN_CHARACTER, decorated, mistyped, span, words_of
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Config
from svdcnn.models.ngram import Gate, count_ngrams
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.folding import is_spaced
from svdcnn.training.dataset import Dataset
from svdcnn.training.distil import english, ridge
from svdcnn.training.run import TrainingRun

_CHARACTERS, _LONGEST, _FEWEST_NOISES, _MOST_SPLITS = 300_000, 512, 2000, 5  # that it learns from
_TURNED_AWAY, _SPANS_TURNED_AWAY = 0.02, 0.1  # of held-out texts, and of spans of them
_COST_RATIO = 4  # it is this many times worse to turn away more of them than to let noise in
_SHUT, _OPEN = -9.0, 4.0  # the first is an empty text's evidence, and flattens even a long text's logits
_CUT, _LOWEST_BIAS = 0.2, -0.3  # of the median span's evidence, and of the median n-gram's
_FEW, _SYNONYMS = 30, 10  # rows and words for each label; more such words would let other subjects in
_VARIANTS = 5000  # of English texts, with near words in place of some of their own
_SHORT = 6  # characters; such a text has so few n-grams that it must count several times
_MOST_FOR_AN_EXAMPLE = 8  # noises that one of the user's off-topic texts can count for


class GateTrainer:
    """Finds how much evidence opens the gate on the held-out rows of `splits`, and then trains gates."""

    def __init__(self, run: TrainingRun, config: Config, splits: list[Dataset], old: Gate | None) -> None:
        """Its gates also let through whatever an `old` one did."""
        assert config.gate
        run.progress("learning what is off-topic", 0, 1)
        self._features, self._runs = partial(count_ngrams, config, shape=config.gate), config.gate.runs
        self._seed, self._old = run.seed, old
        self._characters, splits = run.affordable(_CHARACTERS), splits[:_MOST_SPLITS]
        self._fitted = [(split, self._fit(split)) for split in splits]
        generator, spaced, found = random.Random(f"gate {run.seed}"), is_spaced(splits[0].train.texts), []
        for split, table in self._fitted:
            texts, noise = split.validation.texts[:2000], Noise(split.train.texts)
            texts = [*texts, *(mistyped(text, generator) for text in texts[::3])]
            spans = [span(text, spaced, generator) for text in texts]
            noises = [noise(generator) for _ in range(1000 // len(splits))]
            # The second column is what a bias of 1 for every n-gram would add.
            weights = np.column_stack([table, np.ones(len(table))])
            found.append([self._features(part) @ weights for part in (texts, spans, noises)])
        self._bias, self._cut, noise_let_in = _best_setting(*map(np.concatenate, zip(*found, strict=True)))
        if noise_let_in >= 0.2:  # as with random codes
            run.warn("the texts are too few or too varied to be told from gibberish, which may get a label")

    def gate(self, dataset: Dataset, model: Checkpoint | None = None) -> Gate:
        """Train on the dataset's training rows, and let through the synonyms that `model` is surest of."""
        only, texts = len(self._fitted) == 1, dataset.train.texts  # one hold-out has as many as it can use
        table = next((table for split, table in self._fitted if split is dataset or only), None)
        table = -_SHUT / self._cut * ((self._fit(dataset) if table is None else table) + self._bias)
        few = not only and len(texts) < _FEW * len(dataset.labels)
        if model and few and english().covers(texts) and (words := english().synonyms(texts)):
            scores = model.task.probabilities(model.table.logits(words)).max(1)
            sure = scores >= max(model.threshold, np.sort(scores)[-_SYNONYMS * len(dataset.labels) :][0])
            lacking = _OPEN - _SHUT - (counts := self._features(words)) @ table
            shut = np.flatnonzero(sure & (lacking > 0))  # mostly short words, which have few n-grams
            table += ridge(counts[shut], lacking[shut, None], 0.05, 10)[:, 0]
        if old := self._old:
            table = np.maximum(table, old.table * (_SHUT / min(old.bias, -1)))
        table[0], step = 0, np.abs(table).max() / 127  # so that int8 holds it exactly
        return Gate(self._runs, (np.rint(table / step) * step).astype(np.float32), _SHUT)

    def _fit(self, dataset: Dataset) -> Floats:
        generator = random.Random(self._seed)
        known = [text[:_LONGEST] for text in dataset.train.first(self._characters, _LONGEST).texts]
        noise, spaced = Noise(known), is_spaced(known)
        noises = [noise(generator) for _ in range(max(_FEWEST_NOISES, len(known)))]
        # Spans too, or it would learn that noise is short.
        spans = [span(generator.choice(known), spaced, generator) for _ in range(max(500, len(known) // 2))]
        spans += [decorated(generator.choice(spans), generator) for _ in noises]
        spans += [text for text in dataset.train.texts[:20_000] if len(text) < _SHORT] * 40  # such as "hi"
        if noise.english:  # the model knows synonyms too, and in a short text each counts for more
            spans += english().variants(known[:500], _VARIANTS, self._seed, other=0, dropped=0.5)[0]
        known += [*(mistyped(text, generator) for text in known[:3000]), *spans]
        given = [text[:_LONGEST] for text in dataset.off_topic[: 2 * len(noises)]]
        counts = len(known), len(noises), len(given)
        weight = min(_MOST_FOR_AN_EXAMPLE, len(noises) / max(1, len(given)))
        weights = np.repeat([(len(noises) + weight * len(given)) / len(known), 1, weight], counts)
        with warnings.catch_warnings(action="ignore"):  # of slow convergence
            found = LogisticRegression(fit_intercept=False, max_iter=40).fit(
                self._features([*known, *noises, *given]), np.repeat([1, 0, 0], counts), weights
            )
        return np.asarray(found.coef_[0], np.float32)


def _best_setting(held_out: Floats, spans: Floats, noises: Floats) -> tuple[float, float, float]:
    """Return each n-gram's bias, the evidence that half opens the gate, and the share of noise let in.

    It is the strictest that lets the held-out texts through, and most short spans of them. Evidence grows
    with length, so a negative bias makes it strict: a high cut would turn short texts away. From few rows
    the bias is positive, since a new text then has many n-grams that are unknown.
    """

    def setting(bias: float) -> tuple[float, tuple[float, float, float]]:
        whole, short, noise = (evidence @ (1, bias) for evidence in (held_out, spans, noises))
        cut = _CUT * max(float(np.median(short)), 1e-3)
        let_in = float(np.mean(noise >= cut))
        cost = _COST_RATIO * max(np.mean(whole < cut) - _TURNED_AWAY, 0) + let_in
        cost += float(np.mean(noise > 0))  # which would open the gate if it were repeated often enough
        cost += max(np.mean(short < cut) - _SPANS_TURNED_AWAY, 0) / _COST_RATIO
        return round(float(cost), 2), (bias, cut, let_in)

    usual = max(float(np.median(held_out[:, 0] / held_out[:, 1].clip(1e-3))), 0)  # for an n-gram
    biases = [*np.linspace(_LOWEST_BIAS * usual, 0, 16), *np.geomspace(0.01, 3, 24)]
    return min(map(setting, map(float, biases)), key=lambda found: found[0])[1]


class Noise:
    """Makes texts that are about nothing, in the script and at the lengths of the user's own."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._spaced = is_spaced(texts)
        self._texts = [words_of(text.lower(), self._spaced)[:60] for text in texts[:10_000]]
        self._uses: Counter[str] = Counter(word for words in self._texts for word in dict.fromkeys(words))
        self._words = [*self._uses]
        self.english = english().words if english().covers(texts) else []
        self._usual = "".join(word for words in self._texts[:2000] for word in words)
        self._any: list[str] = sorted({*self._usual, *string.digits, *string.punctuation})

    def __call__(self, generator: random.Random) -> str:
        words, kind = generator.choice(self._texts), generator.random()
        if kind < 0.4:
            # Short, common words stay, as any request has them. The rest become words that nobody knows.
            common = generator.uniform(0.01, 0.1) * len(self._texts)
            usual = [at for at, word in enumerate(words) if len(word) <= 4 and self._uses[word] > common]
            kept = generator.sample(usual, min(len(usual), 3 * len(words) // 5))
            made = [word if at in kept else self._unknown(generator) for at, word in enumerate(words)]
        elif kind < 0.43:  # another script, which reads as unknown characters
            return " ".join(UNKNOWN_CHARACTER * generator.choice([1, 1, 2, 3, 6]))
        elif kind < 0.95:
            letters = generator.choice([self._usual, self._any, string.ascii_lowercase] * 3 + [string.digits])
            words = words[: generator.randint(1, len(words))]
            made = ["".join(generator.choices(letters, k=len(word))) for word in words]
        else:  # a key that is held down, or a few in turn
            return "".join(generator.choices(self._any, k=generator.randint(1, 3))) * generator.randint(2, 15)
        return (" " if self._spaced else "").join(made)

    def _unknown(self, generator: random.Random) -> str:
        if not self._spaced:
            return generator.choice(self._any)
        if self.english and generator.random() < 0.4:  # by Zipf's law, less the commonest
            return self.english[int(100 * (len(self.english) / 100) ** generator.random())]
        middle = "".join(generator.choices(self._usual, k=generator.randint(1, 2)))
        return generator.choice(self._words)[:2] + middle + generator.choice(self._words)[-2:]
