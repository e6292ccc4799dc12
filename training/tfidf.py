"""A linear model on TF-IDF: the baseline that users should see, and a teacher that costs almost nothing."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from svdcnn.runtime.encoder import Floats
from svdcnn.training.augment import is_spaced
from svdcnn.training.dataset import Dataset
from svdcnn.training.temperature import best_temperature, softmax

_MAX_WEIGHTS = 100_000_000
_MAX_FEATURES = 500_000


class Tfidf:
    """Words and word pairs, or runs of one to three characters where no spaces part the words."""

    def __init__(self, dataset: Dataset, characters: int) -> None:
        """It learns from as many training rows as hold `characters`."""
        train, self._classes = dataset.train, len(dataset.labels)
        self.rows = max(
            int(np.searchsorted(np.cumsum([len(text) for text in train.texts]), characters)),
            min(len(train), 1000),
        )
        texts, classes = train.texts[: self.rows], train.classes[: self.rows]
        units = (
            {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)}
            if is_spaced(texts)
            else {"analyzer": "char", "ngram_range": (1, 3)}
        )
        most = min(_MAX_FEATURES, _MAX_WEIGHTS // self._classes)
        self._vectorizer = TfidfVectorizer(sublinear_tf=True, max_features=most, dtype=np.float32, **units)
        features = self._vectorizer.fit_transform(texts)
        self._weights = np.zeros((features.shape[1], self._classes), np.float32)
        self._bias = np.full(self._classes, -2, np.float32)  # for a class that those rows lack
        if len(seen := np.unique(classes)) > 1:
            with warnings.catch_warnings(action="ignore"):  # of slow convergence, and of rare classes
                svm = LinearSVC(random_state=0, max_iter=200).fit(features, classes)
            signs = np.array([-1, 1] if len(seen) == 2 else 1)
            self._weights[:, seen], self._bias[seen] = svm.coef_.T * signs, svm.intercept_ * signs
        self._temperature = best_temperature(
            self.logits(dataset.validation.texts), dataset.validation.classes
        )

    def logits(self, texts: Sequence[str]) -> Floats:
        return np.asarray(self._vectorizer.transform(texts) @ self._weights + self._bias, np.float32)

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return softmax(self.logits(texts) / self._temperature)
