"""An exported model, ready to classify."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from math import exp
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, about, require_int
from svdcnn.base.files import read_bytes
from svdcnn.runtime.encoder import Encoder, Floats, pad
from svdcnn.runtime.engines import choose_engine, format_of
from svdcnn.runtime.manifest import read_manifest

MAX_BYTES = 1_100_000_000


@dataclass(frozen=True)
class Prediction:
    label: str
    score: float
    scores: dict[str, float]  # every label's probability, the best first
    unsure: bool = False  # whether the score is below the model's threshold

    @classmethod
    def of(cls, logits: Floats, labels: tuple[str, ...], threshold: float = 0.0) -> "Prediction":
        # In plain Python, since NumPy's calls cost more than this arithmetic on a few labels.
        values = logits.tolist()
        order = sorted(range(len(values)), key=values.__getitem__, reverse=True)
        top = values[order[0]]
        weights = [exp(values[index] - top) for index in order]
        total = sum(weights)
        scores = {labels[index]: weight / total for index, weight in zip(order, weights, strict=True)}
        return cls(labels[order[0]], 1 / total, scores, 1 / total < threshold)


def is_checkpoint(opening: bytes) -> bool:
    """By a file's first ten bytes: torch.save's new or old format, or safetensors."""
    return opening.startswith((b"PK\x03\x04", b"\x80\x02")) or opening[8:10] == b'{"'


def read_model(path: Path) -> bytes:
    if (path / "saved_model.pb").is_file():
        raise SvdcnnError(f"{path} is a SavedModel, for TensorFlow to load: use a .tflite or .onnx export")
    content = read_bytes(path, ".tflite or .onnx model", MAX_BYTES)
    if is_checkpoint(content):
        raise SvdcnnError(f"{path} looks like a checkpoint, not an exported model: run svdcnn-export on it")
    return content


class Classifier:
    """Safe to share between threads. Make one with `load`."""

    def __init__(self, content: bytes, *, engine: str | None = None, threads: int = 1) -> None:
        require_int("threads", threads, 1, 256)
        self.manifest = manifest = read_manifest(content)
        self.labels = manifest.labels
        self._encode = Encoder(manifest.alphabet, manifest.lowercase, manifest.max_chars)
        chosen = choose_engine(format_of(content), engine)
        self.engine = chosen.name
        self._open = lambda: chosen.open(content, threads)
        # A session serves one caller at a time, so there are as many as ever had to run at once.
        self._idle = [self._open()]

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, engine: str | None = None, threads: int = 1
    ) -> "Classifier":
        """`engine` is litert, tflite-runtime, tensorflow or onnxruntime; by default, the first installed."""
        content = read_model(Path(path))
        with about(Path(path)):
            return cls(content, engine=engine, threads=threads)

    def logits(self, text: str) -> Floats:
        """In the order of `labels`."""
        if not isinstance(text, str):
            raise TypeError(f"expected one string, not {type(text).__name__}; predict_many takes several")
        ids = self._encode(text)
        try:
            session = self._idle.pop()  # atomic, as is append
        except IndexError:
            session = self._open()
        logits = session(pad(ids, self.manifest.window(len(ids))))
        self._idle.append(session)
        return logits

    def predict(self, text: str) -> Prediction:
        return Prediction.of(self.logits(text), self.labels, self.manifest.threshold)

    def predict_many(self, texts: Iterable[str]) -> list[Prediction]:
        """Each result is the one that `predict` gives."""
        if isinstance(texts, str):
            raise TypeError("expected several strings; predict takes one")
        listed = list(texts)
        # Shortest first, so that neighbours share a window and the engine seldom has to resize.
        found = {text: self.predict(text) for text in sorted(set(listed), key=len)}
        return [found[text] for text in listed]
