"""The C core as WebAssembly, on wasmtime. So Python runs a .svdcnn file with no compiler."""

from functools import cache
from typing import Any

import numpy as np
import wasmtime

from svdcnn.base.errors import SvdcnnError
from svdcnn.runtime.core_file import WASM, File
from svdcnn.runtime.encoder import Floats

_LOGITS_FIELD = 32  # its offset in a svdcnn_answer
_LONGEST_MESSAGE = 200


@cache
def _compiled() -> tuple[wasmtime.Engine, wasmtime.Module]:
    engine = wasmtime.Engine()
    return engine, wasmtime.Module(engine, WASM.read_bytes())


class Core:
    """One model, for one caller at a time."""

    def __init__(self, content: bytes) -> None:
        engine, module = _compiled()
        self._store = store = wasmtime.Store(engine)
        exports: dict[str, Any] = dict(wasmtime.Instance(store, module, []).exports(store))
        self._memory, self._predict = exports["memory"], exports["predict"]
        self._text_buffer = exports["text_buffer"]
        self._write(content, exports["model_buffer"](store, len(content)))
        if status := exports["load"](store):
            message = self._read(exports["message"](store, status), _LONGEST_MESSAGE)
            raise SvdcnnError(message.partition(b"\0")[0].decode())
        self._labels = File.from_buffer_copy(content).labels
        self._text, self._room, self._logits = 0, -1, 0

    def __call__(self, text: bytes) -> Floats:
        """The logits of UTF-8."""
        if len(text) > self._room:
            self._text = self._text_buffer(self._store, min(len(text), 2**31 - 1))
            self._room = len(text) if self._text else -1
        self._write(text, self._text)
        answer = self._predict(self._store, len(text))
        self._logits = self._logits or int.from_bytes(self._read(answer + _LOGITS_FIELD, 4), "little")
        return np.frombuffer(self._read(self._logits, 4 * self._labels), np.float32)

    def _write(self, content: bytes, address: int) -> None:
        if not address:
            raise SvdcnnError(f"{len(content):,} bytes do not fit in WebAssembly's memory")
        if content:
            self._memory.write(self._store, content, address)

    def _read(self, address: int, size: int) -> bytearray:
        found: bytearray = self._memory.read(self._store, address, address + size)
        return found
