"""A linear model on TF-IDF: the baseline that training prints beside its own scores."""

import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.folding import is_spaced

CHARACTERS = 4_000_000  # that training's baseline learns from, at most
_MAX_WEIGHTS = 100_000_000
_WORK = 100  # features times labels that an SVM may take, for each of the characters allowed
_NEAREST_MEAN = "to save time, TF-IDF takes the label with the nearest mean, which is weaker than an SVM"


class _NgramsInWords(CountVectorizer):  # type: ignore[misc]
    """The same counts in a fraction of the time, since each different word is cut into n-grams only once."""

    def fit_transform(self, raw_documents: Sequence[str], y: object = None) -> Any:
        words = CountVectorizer(token_pattern=r"\S+", dtype=np.float32)
        return words.fit_transform(raw_documents) @ super().fit_transform(words.get_feature_names_out())


class Tfidf:
    """Words, word pairs and n-grams of two to five characters. With no spaces, n-grams of one to three."""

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
        return _interruptibly(lambda: LinearSVC(random_state=0, max_iter=200).fit(features, classes))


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
