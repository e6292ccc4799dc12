"""Score the exported model and TF-IDF on the same texts, clean and mistyped."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.scoring import Answers
from svdcnn.training.augment import mistyped
from svdcnn.training.tfidf import Tfidf


@dataclass(frozen=True)
class Scores:
    accuracy: float
    macro_f1: float
    accuracy_with_typos: float


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str  # the same, where it was right
    count: int


@dataclass(frozen=True)
class Evaluation:
    split: str  # validation or test
    texts: int
    model: Scores
    tfidf: Scores
    confusions: tuple[Confusion, ...]  # the commonest first


def evaluate(
    split: str, texts: Sequence[str], answers: Answers, classifier: Classifier, tfidf: Tfidf
) -> Evaluation:
    generator, labels = random.Random(0), classifier.labels
    with_typos = [mistyped(text, generator) for text in texts]
    index = {label: at for at, label in enumerate(labels)}

    def score(classify: Callable[[Sequence[str]], list[int]]) -> tuple[Scores, list[int]]:
        clean = classify(texts)
        figures = answers.accuracy(clean), answers.macro_f1(clean), answers.accuracy(classify(with_typos))
        return Scores(*(figure or 0.0 for figure in figures)), clean

    ours, predicted = score(lambda given: [index[each.label] for each in classifier.predict_many(given)])
    theirs, _ = score(lambda given: [*map(int, tfidf.logits(given).argmax(1))])
    pairs = Counter(zip(answers.classes, predicted, strict=True)).most_common()
    confusions = tuple(
        Confusion(labels[right], labels[given], count)
        for (right, given), count in pairs
        if right is not None and right < len(labels)
    )
    return Evaluation(split, len(texts), ours, theirs, confusions)
