"""The C core at its full speed, for benchmarks. `cc`, or $CC, compiles it once in each process."""

import ctypes
import os
import shlex
import subprocess
import tempfile
from ctypes import byref, c_char_p, c_double, c_float, c_size_t, c_uint32, c_void_p
from functools import cache, partial
from pathlib import Path

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.runtime.core_file import library_sources
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.manifest import read_manifest


class _Model(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("labels", "multi_label", "max_chars")),
        ("workspace_size", c_size_t),
        ("manifest", c_char_p),
        ("kernels", c_char_p),
        ("private", c_double * 16),  # room enough for the core's own fields
    )


class _Answer(ctypes.Structure):
    _fields_ = (
        ("score", c_double),
        *((name, c_uint32) for name in ("label", "unsure", "given_count")),
        *((name, c_void_p) for name in ("given", "ranking", "scores", "logits")),
        ("truncated", c_uint32),
    )


@cache
def _library() -> ctypes.CDLL:
    compiler = os.environ.get("CC") or "cc"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = str(Path(folder, "svdcnn.so"))
        command = [
            *shlex.split(compiler),
            "-O2",
            "-shared",
            "-fPIC",
            *map(str, library_sources()),
            "-o",
            path,
        ]
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            library = ctypes.CDLL(path)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SvdcnnError(
                f"{compiler} cannot build the core: install GCC or Clang, or use the engine svdcnn-wasm"
            ) from error
    library.svdcnn_message.restype = c_char_p
    return library


class Core:
    """One model, for one caller at a time. `kernels` names a set in place of the fastest, such as avx2."""

    def __init__(self, content: bytes, kernels: str | None = None) -> None:
        self._library = library = _library()
        room = np.empty(len(content) + 63, np.uint8)
        self._content = room[-room.ctypes.data % 64 :][: len(content)]
        self._content[:] = np.frombuffer(content, np.uint8)
        self._model, self._answer = model, answer = _Model(), _Answer()
        status = library.svdcnn_load(byref(model), self._content.ctypes, c_size_t(len(content)))
        if status:
            raise SvdcnnError(library.svdcnn_message(status).decode())
        if kernels and library.svdcnn_set_kernels(byref(model), kernels.encode()):
            raise SvdcnnError(f"this processor has no {kernels} kernels")
        self.kernels, self.workspace_size = model.kernels.decode(), model.workspace_size
        self._labels = read_manifest(content).labels
        self._workspace = ctypes.create_string_buffer(model.workspace_size)
        # The arguments are made once, since converting them is most of the cost of a call.
        self._predict = partial(library.svdcnn_predict, byref(model))
        self._rest = (self._workspace, c_size_t(model.workspace_size), byref(answer))
        self._predict(b"", c_size_t(0), *self._rest)
        self._logits: Floats = np.ctypeslib.as_array((c_float * model.labels).from_address(answer.logits))

    def __call__(self, text: bytes) -> Floats:
        """The logits of UTF-8."""
        self._predict(text, c_size_t(len(text)), *self._rest)
        return self._logits.copy()

    def best(self, text: str) -> tuple[str, float]:
        """The best label and its score. The core has found the whole answer, but Python takes only these."""
        utf8 = text.encode("utf-8", "surrogatepass")
        self._predict(utf8, c_size_t(len(utf8)), *self._rest)
        return self._labels[self._answer.label], self._answer.score

    def encode(self, text: bytes) -> list[int]:
        ids = (c_uint32 * self._model.max_chars)()
        return list(ids[: self._library.svdcnn_encode(byref(self._model), text, c_size_t(len(text)), ids)])
