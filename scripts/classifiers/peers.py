"""The other classifiers, and the table of all the contenders."""

import multiprocessing
import os
import pickle
import re
import signal
import sys
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Memory
from sklearn.linear_model import LogisticRegression

from scripts.classifiers.contenders import Contender, Model, Place, Settings, Svdcnn
from scripts.classifiers.sets import DataSet, Example, validation_split
from svdcnn.base.errors import SvdcnnError
from svdcnn.base.outputs import staged
from svdcnn.evaluation.held_out import Tfidf
from svdcnn.models.predict import has_bfloat16
from svdcnn.models.pretrained import ENGLISH, MULTILINGUAL, MiniLM
from svdcnn.models.transformer import load_encoder
from svdcnn.runtime.encoder import Floats
from svdcnn.training.dataset import Examples

Tagged = tuple[str, Sequence[str]]  # a text and its labels

_WORD = re.compile(r"\w+|[^\w\s]")
_CHARACTER = re.compile(r"\S")
_BATCH_TOKENS = 1024  # small enough for a batch's activations to stay in the cache


@dataclass(frozen=True)
class Head:
    """A fitted linear model's weights, without the checks that scikit-learn makes on every call."""

    weights: Floats  # [features, labels]
    bias: Floats
    labels: list[str]

    @classmethod
    def of(cls, fitted: Any) -> "Head":
        weights, bias = fitted.coef_.T, fitted.intercept_
        if len(fitted.classes_) == 2:  # one column, which is positive for the second label
            weights, bias = np.hstack([-weights, weights]), np.hstack([-bias, bias])
        weights, bias = np.ascontiguousarray(weights, np.float32), bias.astype(np.float32)
        return cls(weights, bias, fitted.classes_.tolist())

    def __call__(self, features: Any) -> list[str]:
        return [self.labels[index] for index in (features @ self.weights + self.bias).argmax(1)]


class Baseline(Contender):
    """The one that training prints, with no limit on its time."""

    def train(self, place: Place, examples: Sequence[Example], settings: Settings) -> None:
        texts, given = zip(*examples, strict=True)
        labels, classes = np.unique(given, return_inverse=True)
        tfidf = Tfidf(texts, Examples(texts, classes).members(len(labels)))
        head = Head(tfidf.weights, tfidf.bias, labels.tolist())
        (place.home / "model.pickle").write_bytes(pickle.dumps((tfidf.vectorizer, head)))

    def load(self, place: Place) -> Model:
        content = (place.home / "model.pickle").read_bytes()
        vectorizer, head = pickle.loads(content)
        return Model(
            len(content),
            lambda text: head(vectorizer.transform([text]))[0],
            lambda texts: head(vectorizer.transform(texts)),
        )


class FastText(Contender):
    def train(self, place: Place, examples: Sequence[Example], settings: Settings) -> None:
        parts = validation_split(examples, settings.seed)
        fitting, validation = ([(text, [label]) for text, label in part] for part in parts)
        tune_fasttext(place, fitting, validation, settings)

    def load(self, place: Place) -> Model:
        import fasttext

        path = place.home / "model.ftz"
        predict = fasttext.load_model(str(path)).predict
        names = (place.home / "labels.txt").read_text(encoding="utf-8").split("\n")
        labels = {f"__label__{index}": name for index, name in enumerate(names)}

        def answer(text: str) -> str:
            found, _ = predict([spaced_out(text, place.data_set)])  # a list spares it making an array
            return labels[found[0][0]]

        return Model(
            path.stat().st_size, answer, bare=(lambda text: [spaced_out(text, place.data_set)], predict)
        )


def spaced_out(text: str, data_set: DataSet) -> str:
    """As fastText's tutorial prepares text: lower case, with punctuation set apart. Chinese by character."""
    return " ".join((_WORD if data_set.english else _CHARACTER).findall(text.lower()))


def tune_fasttext(
    place: Place, fitting: Sequence[Tagged], validation: Sequence[Tagged], settings: Settings
) -> None:
    labels = sorted({label for _, own in (*fitting, *validation) for label in own})
    (place.home / "labels.txt").write_text("\n".join(labels), encoding="utf-8")
    tags = {label: f"__label__{index}" for index, label in enumerate(labels)}
    for name, part in (("train.txt", fitting), ("validation.txt", validation)):
        lines = (
            " ".join([*map(tags.__getitem__, own), spaced_out(text, place.data_set)]) for text, own in part
        )
        (place.home / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    # A process of its own, as autotune takes over Ctrl-C, and would pass off a cut search as a whole one.
    search = multiprocessing.get_context("fork").Process(
        target=_autotune, args=(place.home, settings, len(fitting), len(labels))
    )
    search.start()
    try:
        # On one core its timer can lose a race and never fire. The signal ends the search as that would.
        search.join(settings.autotune_seconds + 2)
        if search.pid and search.is_alive():
            os.kill(search.pid, signal.SIGINT)
        search.join()
    finally:
        search.kill()
    if search.exitcode:
        raise SvdcnnError(f"fastText failed: see {place.home / 'autotune.log'}")


def _autotune(home: Path, settings: Settings, rows: int, labels: int) -> None:
    """Search from a good first trial.

    Each trial spends seconds on quantizing, so a short search stays near its start, and fastText's default
    start is poor on small files. `train_supervised` would fix every setting that it is given, so this calls
    the binding beneath it.
    """
    os.chdir(home)
    sys.stderr = Path("autotune.log").open("w", buffering=1)  # noqa: SIM115
    os.dup2(sys.stderr.fileno(), 1)
    from fasttext.FastText import fasttext as binding

    arguments = binding.args()
    for name, value in {
        "model": binding.model_name.supervised,
        "loss": binding.loss_name.softmax,
        "input": "train.txt",
        "autotuneValidationFile": "validation.txt",
        "autotuneModelSize": str(settings.size),
        "autotuneDuration": settings.autotune_seconds,
        "seed": settings.seed,
        "thread": 1,
        "verbose": 3,
        "minCount": 1,
        "minn": 0,
        "maxn": 0,
        "wordNgrams": 2,
        "bucket": 1_000_000,
        "dim": 10 if labels < 10 else 24 if labels < 200 else 64,
        "lr": 0.25 if labels < 10 else 1.0,
        "epoch": min(max(250_000 // rows, 5), 100),
    }.items():
        setattr(arguments, name, value)
    model = binding.fasttext()
    binding.train(model, arguments)
    model.saveModel("model.ftz")


class FrozenEncoder(Contender):
    """A pretrained model's vector for each text, with logistic regression on top."""

    @abstractmethod
    def encode(self, place: Place, texts: Sequence[str]) -> Floats:
        """[texts, width], each of length 1."""

    @abstractmethod
    def encoder_bytes(self, place: Place) -> int: ...

    def encode_test(self, place: Place, texts: Sequence[str]) -> Floats:
        return self.encode(place, texts)

    def prepare(self, place: Place) -> None:
        self.encode(place, ["load the encoder"])

    def train(self, place: Place, examples: Sequence[Example], settings: Settings) -> None:
        fitting, validation = validation_split(examples, settings.seed)
        texts, labels = zip(*fitting, *validation, strict=True)
        vectors, cut = self.encode(place, texts), len(fitting)

        def validation_accuracy(c: float) -> float:
            fitted = LogisticRegression(C=c, max_iter=300).fit(vectors[:cut], labels[:cut])
            return float(fitted.score(vectors[cut:], labels[cut:]))

        best = max((10, 100, 1), key=validation_accuracy)  # a tie goes to the first
        fitted = LogisticRegression(C=best, max_iter=300).fit(vectors, labels)
        (place.home / "head.pickle").write_bytes(pickle.dumps(Head.of(fitted)))

    def load(self, place: Place) -> Model:
        content = (place.home / "head.pickle").read_bytes()
        head = pickle.loads(content)
        encode = self.encode
        return Model(
            self.encoder_bytes(place) + len(content),
            lambda text: head(encode(place, [text]))[0],
            lambda texts: head(self.encode_test(place, texts)),
        )


class Model2vec(FrozenEncoder):
    def encode(self, place: Place, texts: Sequence[str]) -> Floats:
        return np.asarray(_static_model(place.shared).encode(list(texts)), np.float32)

    def encoder_bytes(self, place: Place) -> int:
        files = ("model.safetensors", "tokenizer.json")
        return sum((place.shared / "model2vec" / name).stat().st_size for name in files)


@cache
def _static_model(shared: Path) -> Any:
    """The model in `shared`, which is distilled from MiniLM if there is none."""
    from model2vec import StaticModel

    path = shared / "model2vec"
    if not path.exists():
        from model2vec.distill import distill_from_model

        encoder, tokenizer = load_encoder(ENGLISH)
        # As published it pads to 128 tokens, and model2vec would average those into every vector.
        tokenizer.backend_tokenizer.no_padding()
        tokenizer.backend_tokenizer.no_truncation()
        distilled = distill_from_model(encoder, tokenizer, device="cpu", quantize_to="float16")
        # PCA leaves it in column order, which safetensors would save as if it were in rows.
        distilled.embedding = np.ascontiguousarray(distilled.embedding)
        with staged(path, folder=True) as scratch:
            distilled.save_pretrained(scratch)
    return StaticModel.from_pretrained(path)


class FrozenMiniLM(FrozenEncoder):
    def encode(self, place: Place, texts: Sequence[str]) -> Floats:
        return _sentence_vectors(place.data_set.english, texts)

    def encode_test(self, place: Place, texts: Sequence[str]) -> Floats:
        """Kept on disk, since several jobs share a test set. Training pays for its own vectors."""
        remembered = Memory(place.shared / "minilm", verbose=0).cache(_sentence_vectors)
        return np.asarray(remembered(place.data_set.english, texts))

    def encoder_bytes(self, place: Place) -> int:
        """The English one is at its smallest and fastest, in int8. The other is as published, in float32."""
        return _english().bytes if place.data_set.english else 4 * int(_multilingual()[0].num_parameters())


_english = cache(MiniLM)


@cache
def _multilingual() -> tuple[Any, Any]:
    model, tokenizer = load_encoder(MULTILINGUAL)
    if has_bfloat16(torch.device("cpu")):
        model = model.bfloat16()
    return model.eval(), tokenizer


def _sentence_vectors(english: bool, texts: Sequence[str]) -> Floats:
    if english:
        return _english().vectors(texts)
    model, tokenizer = _multilingual()
    # This is the length at which sentence-transformers cuts a text for it.
    ids = tokenizer(list(texts), truncation=True, max_length=128)["input_ids"]
    # A batch holds texts of one length, so it needs no padding and no mask.
    by_length: dict[int, list[int]] = {}
    for index, tokens in enumerate(ids):
        by_length.setdefault(len(tokens), []).append(index)
    vectors = np.empty((len(ids), model.config.hidden_size), np.float32)
    with torch.inference_mode():
        for length, indices in by_length.items():
            count = _BATCH_TOKENS // length
            for start in range(0, len(indices), count):
                batch = indices[start : start + count]
                states = model(torch.tensor([ids[index] for index in batch])).last_hidden_state
                vectors[batch] = torch.nn.functional.normalize(states.float().mean(1)).numpy()
    return vectors


CONTENDERS: dict[str, Contender] = {
    "svdcnn": Svdcnn("svdcnn", ours=True, sized=True),
    "convs": Svdcnn("svdcnn --arch svdcnn-ngram", ours=True, flags=("--arch", "svdcnn-ngram"), timed=True),
    "teacher": Svdcnn("svdcnn --teacher", ours=True, flags=("--teacher",)),
    "fasttext": FastText("fastText", sized=True),
    "tfidf": Baseline("TF-IDF + SVM"),
    # The multilingual encoder has eight times the tokens to distil, through twice the layers.
    "model2vec": Model2vec("model2vec + linear", english_only=True),
    "minilm": FrozenMiniLM("MiniLM + linear"),
}
