"""The scores that training prints: a model's and a TF-IDF baseline's, on clean and mistyped texts."""

import random
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from svdcnn.base.terminal import counted
from svdcnn.corpus.augment import mistyped
from svdcnn.evaluation.scoring import GroundTruth, Interval, MacroF1, interval
from svdcnn.report.page import Table
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.folding import is_spaced
from svdcnn.runtime.task import Task

if TYPE_CHECKING:
    from svdcnn.runtime.classifier import Classifier

Logits = Callable[[Sequence[str]], Floats]

_AT_ONCE = 1000  # texts, since there may be 10,000 labels
CHARACTERS = 4_000_000  # that training's baseline learns from, at most
_MAX_WEIGHTS = 100_000_000
_WORK = 100  # features times labels that an SVM may take, for each of the characters allowed
_NEAREST_MEAN = "to save time, TF-IDF takes the label with the nearest mean, which is weaker than an SVM"


@dataclass(frozen=True)
class Scored:
    """The texts that a result is scored on. A test file's may have no label, or one that the model lacks."""

    split: str  # validation, cross-validation or test
    texts: Sequence[str]
    truth: GroundTruth

    @cached_property
    def mistyped(self) -> list[str]:
        generator = random.Random(0)
        return [mistyped(text, generator) for text in self.texts]

    def accuracy(self, classifier: "Classifier") -> float:
        return self.truth.accuracy(classifier.task.decide(classifier.logits_many(self.texts)).tolist()) or 0.0


@dataclass(frozen=True)
class Scores:
    """With several labels a text, `accuracy` is how often the best label is one of them."""

    accuracy: float
    macro_f1: float
    accuracy_with_typos: float
    # At 95%.
    accuracy_interval: Interval = (0.0, 1.0)
    macro_f1_interval: Interval = (0.0, 1.0)
    accuracy_with_typos_interval: Interval = (0.0, 1.0)


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str  # the same, where it was right
    count: int


@dataclass(frozen=True)
class Evaluation:
    split: str  # validation, cross-validation or test
    texts: int
    model: Scores
    tfidf: Scores
    sure: float  # the share of texts that reached a threshold
    accuracy_when_sure: float | None
    confusions: tuple[Confusion, ...]  # the commonest first
    # Of a network with both, what each scores alone.
    table: Scores | None = None
    convs: Scores | None = None
    majority: float = 0.0  # the accuracy of always giving the commonest label
    # Of a multi-label model, over every label that reaches its threshold.
    micro_f1_of_labels: float | None = None
    macro_f1_of_labels: float | None = None


@dataclass
class Answers:
    """Collects what one kind of model answers. In cross-validation, each fold's model adds its own."""

    task: Task
    split: str = ""
    folds: int = 0
    true: list[tuple[int, ...]] = field(default_factory=list)
    best: list[int] = field(default_factory=list)
    best_with_typos: list[int] = field(default_factory=list)
    given: list[tuple[int, ...]] = field(default_factory=list)  # the labels that reach their threshold

    def add(self, scored: Scored, logits: Logits) -> "Answers":
        self.split, self.folds = scored.split, self.folds + 1
        self.true += scored.truth.every()
        for start in range(0, len(scored.texts), _AT_ONCE):
            clean, with_typos = (
                logits(texts[start : start + _AT_ONCE]) for texts in (scored.texts, scored.mistyped)
            )
            self.best += self.task.decide(clean).tolist()
            self.best_with_typos += self.task.decide(with_typos).tolist()
            given = self.task.given(self.task.probabilities(clean))
            self.given += [tuple(np.flatnonzero(row).tolist()) for row in given]
        return self

    @property
    def _truth(self) -> GroundTruth:
        firsts = [own[0] if own else None for own in self.true]
        return GroundTruth(firsts, more_classes=[own[1:] for own in self.true])

    def scores(self) -> Scores:
        # The folds' models share most of their rows, and so their luck (Nadeau and Bengio's correction).
        truth, variance = self._truth, 1 + self.folds / (self.folds - 1) if self.folds > 1 else 1
        accuracy, with_typos = (truth.accuracy(best) or 0.0 for best in (self.best, self.best_with_typos))
        count, f1 = max(1, round(sum(map(bool, self.true)) / variance)), truth.macro_f1(self.best) or 0.0
        ends = truth.macro_f1_interval(self.best) or (0, 1)
        low, high = (min(max(f1 + variance**0.5 * (end - f1), 0), 1) for end in ends)
        return Scores(
            accuracy, f1, with_typos, interval(accuracy, count), (low, high), interval(with_typos, count)
        )

    def evaluation(self, tfidf: Scores) -> Evaluation:
        labels, truth, every = self.task.labels, self._truth, [*zip(self.true, self.given, strict=True)]
        pairs, answered = truth.pairs(self.best), [bool(given) for own, given in every if own]
        when_sure = [right == best for (right, best), sure in zip(pairs, answered, strict=True) if sure]
        confusions = tuple(
            Confusion(labels[right], labels[best], count)
            for (right, best), count in Counter(pairs).most_common()
            if right < len(labels)
        )
        evaluation = Evaluation(
            self.split,
            len(every),
            self.scores(),
            tfidf,
            sum(map(bool, self.given)) / len(every),
            sum(when_sure) / len(when_sure) if when_sure else None,
            confusions,
            majority=truth.majority or 0.0,
        )
        if not self.task.multi_label:
            return evaluation
        # A label that is given to a row with none is wrong.
        hits = sum(len({*own} & {*given}) for own, given in every)
        micro = 2 * hits / max(1, sum(len(own) + len(given) for own, given in every))
        return replace(evaluation, micro_f1_of_labels=micro, macro_f1_of_labels=MacroF1(Counter(every)).value)


class _NgramsInWords(CountVectorizer):  # type: ignore[misc]
    """The same counts in a fraction of the time, since each different word is cut into n-grams only once."""

    def fit_transform(self, raw_documents: Sequence[str], y: object = None) -> Any:
        words = CountVectorizer(token_pattern=r"\S+", dtype=np.float32)
        return words.fit_transform(raw_documents) @ super().fit_transform(words.get_feature_names_out())


class Tfidf:
    """The baseline: words, word pairs and n-grams of 2 to 5 characters, or of 1 to 3 with no spaces."""

    def __init__(
        self,
        texts: Sequence[str],
        members: sparse.csr_array,
        multi_label: bool = False,
        characters: float = np.inf,
        *,
        words_only: bool = False,
    ) -> None:
        """Fit a linear SVM. `members` is [texts, labels], with 1 where the text has the label.

        It learns only the first `characters` of the texts, and its `notes` say where that made it weaker.
        With too many labels for that much work, the SVM gives way to each label's mean. With several labels
        a text, each label has an SVM of its own, and the rarest are left out instead.
        """
        count = max(2, int(np.searchsorted(np.cumsum([*map(len, texts)]), characters, "right")))
        self.notes = [f"to save time, TF-IDF learnt from {count / len(texts):.0%} of the rows"] * (
            count < len(texts)
        )
        texts, members, work = texts[:count], members[:count], _WORK * characters / (3 if multi_label else 1)
        common: dict[str, Any] = {"sublinear_tf": True, "dtype": np.float32}
        parts = [TfidfVectorizer(analyzer="char", ngram_range=(1, 3), **common)]
        if is_spaced(texts):
            parts = [TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), **common)]
            if not words_only:
                ngrams = _NgramsInWords(analyzer="char_wb", ngram_range=(2, 5), dtype=np.float32)
                parts.append(make_pipeline(ngrams, TfidfTransformer(sublinear_tf=True)))
        self.vectorizer = make_union(*parts)
        features, classes = self.vectorizer.fit_transform(texts), members.shape[1]
        counts, several = members.sum(0), multi_label
        affordable = int(min(work / max(1, features.nnz), _MAX_WEIGHTS / features.shape[1]))
        seen = np.flatnonzero(counts)
        left_out = max(0, len(seen) - affordable) if several else 0  # the rarest labels
        self.bias = np.full(classes, -2, np.float32)  # for a class that those rows lack
        self.is_svm = len(seen) > 1 and (affordable > 1 if several else classes <= affordable)
        if not self.is_svm:
            self.weights: Any = normalize(members.T @ features).T.tocsr()
            self.bias[seen] = 0
            self.notes += [_NEAREST_MEAN] * (len(seen) > 1)
            return
        self.weights = np.zeros((features.shape[1], classes), np.float32)
        if not several:
            svm, signs = _svm(features, members.indices), np.array([-1, 1] if len(seen) == 2 else 1)
            self.weights[:, seen], self.bias[seen] = svm.coef_.T * signs, svm.intercept_ * signs
            return
        self.notes += [f"to save time, TF-IDF left out the {left_out:,} rarest labels"] * (left_out > 0)
        for label in (-counts).argsort(kind="stable")[: len(seen) - left_out]:
            if counts[label] == len(texts):
                self.bias[label] = 1
            else:
                svm = _svm(features, members[:, [label]].toarray().ravel())
                self.weights[:, label], self.bias[label] = svm.coef_[0], svm.intercept_[0]

    def logits(self, texts: Sequence[str]) -> Floats:
        product = self.vectorizer.transform(texts) @ self.weights
        return np.asarray(
            (product.toarray() if sparse.issparse(product) else product) + self.bias, np.float32
        )


def _svm(features: Any, classes: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of slow convergence, and of rare classes
        svm = LinearSVC(random_state=0, max_iter=200, tol=0.01)  # a stricter one is slower, and no more right
        return _interruptibly(lambda: svm.fit(features, classes))


def _interruptibly(work: Callable[[], Any]) -> Any:
    """Python hears Ctrl-C only between its own steps, so a long call into C goes in another thread."""
    result: Future[Any] = Future()

    def call() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=call, daemon=True).start()  # a pool would wait for it at exit
    return result.result()


def scores_table(found: Evaluation, name: str, folds: int) -> Table:
    """Return the scores of the model called `name`, beside its baselines'."""
    crossed, multi_label = found.split == "cross-validation", found.micro_f1_of_labels is not None
    named = {
        name: found.model,
        "its table alone": found.table,
        "its convs alone": found.convs,
        "TF-IDF of words and characters": found.tfidf,
    }
    columns = (
        ("", "best label right", "with typos") if multi_label else ("", "accuracy", "macro-F1", "with typos")
    )
    rows = [(title, *_cells(scores, multi_label)) for title, scores in named.items() if scores]
    rows.append(("always the commonest label", f"{found.majority:.1%}", *[""] * (len(columns) - 2)))
    caption = "In brackets are 95% intervals."
    caption += " With typos, 5% of the letters are dropped, doubled, replaced or swapped."
    if crossed:
        caption += " Each text was scored by a model that had not learnt it. The final one learnt them all."
    if found.split == "validation":
        caption += " These rows were held out, and also set the threshold: give --test for a cleaner figure."
    if found.tfidf.accuracy > found.model.accuracy_interval[1]:
        caption += " TF-IDF wins on clean text here, so consider it if you have room for its vocabulary."
    if found.model.accuracy_interval[0] <= found.majority:
        caption += " The model is not clearly better than always giving the commonest label."
    if crossed:
        title = f"On {counted(found.texts, 'text')}, by {folds}-fold cross-validation"
    else:
        title = f"On {counted(found.texts, f'{found.split} text')}"
    return Table(title, columns, rows, caption)


def _cells(scores: Scores, multi_label: bool) -> list[str]:
    def cell(share: float, within: Interval) -> str:
        return f"{share:.1%} ({100 * within[0]:.1f} to {100 * within[1]:.1f})"

    return [
        cell(scores.accuracy, scores.accuracy_interval),
        *([] if multi_label else [cell(scores.macro_f1, scores.macro_f1_interval)]),
        cell(scores.accuracy_with_typos, scores.accuracy_with_typos_interval),
    ]


def worst_confusions(found: Evaluation, most: int) -> Table:
    rows = [
        (pair.label, pair.predicted, f"{pair.count:,}")
        for pair in found.confusions
        if pair.label != pair.predicted
    ]
    table = Table("Worst confusions", ("label", "taken for", "texts"), rows, grouped=False)
    return table.first(most, "commonest")
