"""The C core as WebAssembly, on wasmtime. It runs a .svdcnn file where the extension was not built."""

import ctypes
from functools import cache, partial
from typing import Any

import numpy as np
import wasmtime
from numpy.typing import NDArray

from svdcnn.base.errors import SvdcnnError
from svdcnn.runtime.core_file import WASM, File
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.manifest import Manifest
from svdcnn.runtime.pool import Pool
from svdcnn.runtime.task import LazyPrediction, Prediction

_DAMAGED = 4  # a svdcnn_status
_FIRST_ROOM = 4096  # bytes of text


@cache
def _compiled() -> tuple[wasmtime.Engine, wasmtime.Module]:
    engine = wasmtime.Engine()
    return engine, wasmtime.Module(engine, WASM.read_bytes())


class Core:
    """One model, which threads may share. Each call uses one thread."""

    def __init__(self, content: bytes, manifest: Manifest, threads: int, threshold: float | None) -> None:
        self._labels = manifest.labels
        self._instances = Pool(partial(_Instance, content, len(manifest.labels), threshold))

    def predict(self, text: str) -> Prediction:
        instance = self._instances.take()
        logits = instance.predict_best(text)
        given = instance.given[: instance.given_count.item()].tolist()
        answer = LazyPrediction.of(
            self._labels[instance.label.item()],
            instance.score.item(),
            tuple(self._labels[label] for label in given),
            bool(instance.truncated.item()),
            partial(self._scores, logits),
        )
        self._instances.give_back(instance)
        return answer

    def predict_many(self, texts: tuple[str, ...]) -> list[Prediction]:
        return list(map(self.predict, texts))

    def logits_many(self, texts: tuple[str, ...]) -> Floats:
        instance, logits = self._instances.take(), np.empty((len(texts), len(self._labels)), np.float32)
        for index, text in enumerate(texts):
            logits[index] = instance.predict_best(text)
        self._instances.give_back(instance)
        return logits

    def _scores(self, logits: Floats) -> dict[str, float]:
        instance = self._instances.take()
        instance.rank(logits)
        ranking, scores = instance.ranking.tolist(), instance.scores.tolist()
        self._instances.give_back(instance)
        return {self._labels[label]: scores[label] for label in ranking}


class _Instance:
    """A loaded model, for one caller at a time. A call into it is slow, so its arrays are read in place."""

    def __init__(self, content: bytes, labels: int, threshold: float | None) -> None:
        engine, module = _compiled()
        self._store = store = wasmtime.Store(engine)
        self._exports: dict[str, Any] = dict(wasmtime.Instance(store, module, []).exports(store))
        self._labels = labels
        address = self._reserve("model_buffer", len(content))
        ctypes.memmove(address, bytes(content), len(content))
        status = self._call("load") or (File.from_buffer_copy(content).labels != labels) * _DAMAGED
        if status:
            raise SvdcnnError(ctypes.string_at(self._address(self._call("message", status))).decode())
        if threshold is not None:
            self._call("set_threshold", float(threshold))
        self._make_room(_FIRST_ROOM)

    def predict_best(self, text: str) -> Floats:
        """Fill in all the arrays but `ranking` and `scores`, and return a copy of the logits."""
        utf8 = str.encode(text, "utf-8", "surrogatepass")
        if len(utf8) > self._room:
            self._make_room(len(utf8))
        ctypes.memmove(self._text, utf8, len(utf8))
        self._call("predict_best", len(utf8))
        return self._logits.copy()

    def rank(self, logits: Floats) -> None:
        """Fill in `ranking` and `scores`."""
        self._logits[:] = logits
        self._call("rank")

    def _make_room(self, size: int) -> None:
        """Reserve room for a text, and find the arrays again, since a memory that grows may move."""
        self._text, self._room = self._reserve("text_buffer", size), size
        self.label, self.given_count, self.truncated = (
            self._array(name, ctypes.c_uint32, 1) for name in ("label", "given_count", "truncated")
        )
        self.given, self.ranking = (
            self._array(name, ctypes.c_uint32, self._labels) for name in ("given", "ranking")
        )
        self.score = self._array("score", ctypes.c_double, 1)
        self.scores = self._array("scores", ctypes.c_double, self._labels)
        self._logits: Floats = self._array("logits", ctypes.c_float, self._labels)

    def _array(self, field: str, kind: Any, count: int) -> NDArray[Any]:
        address = self._address(self._call(f"{field}_at"))
        return np.frombuffer((kind * count).from_address(address), kind)

    def _reserve(self, buffer: str, size: int) -> int:
        offset = self._call(buffer, min(size, 2**31 - 1))
        if not offset:
            raise SvdcnnError(f"{size:,} bytes do not fit in WebAssembly's memory")
        return self._address(offset)

    def _address(self, offset: int) -> int:
        """Return where an offset in the instance's memory lies in this process."""
        return ctypes.addressof(self._exports["memory"].data_ptr(self._store).contents) + offset

    def _call(self, name: str, *arguments: float) -> Any:
        return self._exports[name](self._store, *arguments)
