"""The inference libraries, each behind the same call: ids [1, L] in, logits [classes] out.

The C core has its own encoder, so it takes UTF-8 in place of ids.
"""

import importlib
import importlib.util
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from types import ModuleType
from typing import Any

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.runtime.core_file import MAGIC
from svdcnn.runtime.encoder import Floats, Ids
from svdcnn.runtime.manifest import Manifest

Session = Callable[[Any], Floats]  # of what `input_for` makes


@dataclass(frozen=True)
class Engine:
    name: str
    format: str
    module: str
    package: str

    @property
    def installed(self) -> bool:
        return importlib.util.find_spec(self.module.partition(".")[0]) is not None

    def library(self) -> ModuleType:
        # ONNX Runtime reports usage unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            return importlib.import_module(self.module)
        except ImportError as error:
            cause = f"does not import ({first_line(error)})" if self.installed else "is not installed"
            raise SvdcnnError(f"{self.name} {cause}: pip install {self.package}") from error

    def open(self, content: bytes, threads: int = 1, windows: int = 0) -> Session:
        """A session for one caller at a time. It stays ready for this many `windows`, to save resizing."""
        library = self.library()
        if self.format == "svdcnn":
            session: Session = library.Core(content)
            return session
        try:
            if self.format == "onnx":
                return _OnnxSession(library, content, threads)
            return _LiteSession(library, content, threads, windows)
        except Exception as error:  # each library has its own types, some with no common base
            raise SvdcnnError(
                f"{self.name} cannot load the model ({first_line(error)}): pip install -U {self.package}"
            ) from error


# In order of preference.
ENGINES = (
    Engine("litert", "tflite", "ai_edge_litert.interpreter", "ai-edge-litert"),
    Engine("tflite-runtime", "tflite", "tflite_runtime.interpreter", "tflite-runtime 'numpy<2'"),
    Engine("tensorflow", "tflite", "tensorflow", "tensorflow"),
    Engine("onnxruntime", "onnx", "onnxruntime", "onnxruntime"),
    Engine("svdcnn-wasm", "svdcnn", "svdcnn.runtime.wasm", "wasmtime"),
    Engine("svdcnn-native", "svdcnn", "svdcnn.runtime.native", "numpy"),
)


def format_of(content: bytes) -> str:
    return "svdcnn" if content.startswith(MAGIC) else "tflite" if content[4:8] == b"TFL3" else "onnx"


def input_for(manifest: Manifest, *, core: bool) -> Callable[[str], Ids | bytes]:
    """What turns a text into a session's input."""
    if core:
        return methodcaller("encode", "utf-8", "surrogatepass")
    return partial(manifest.encoder().padded, window=manifest.window)


def choose_engine(format: str, name: str | None = None) -> Engine:
    able = [engine for engine in ENGINES if engine.format == format]
    if name is None:
        return next((engine for engine in able if engine.installed), able[0])
    for engine in able:
        if engine.name == str(name).lower():
            return engine
    raise SvdcnnError(
        f"{name!r} is not an engine for .{format} files: use {' or '.join(e.name for e in able)}"
    )


class _LiteSession:
    """A small model spends longer on a resize than on its arithmetic, so it gets an interpreter a window."""

    def __init__(self, library: ModuleType, content: bytes, threads: int, windows: int) -> None:
        self._new = partial(
            getattr(library, "lite", library).Interpreter, model_content=content, num_threads=threads
        )
        self._windows = windows
        self._spare = self._interpreter()  # the one that is resized
        self._spare.allocate_tensors()
        (ids,), (logits,) = self._spare.get_input_details(), self._spare.get_output_details()
        self._input, self._output = ids["index"], logits["index"]
        self._spare_shape = tuple(ids["shape"])
        self._ready = {self._spare_shape: self._spare}

    def __call__(self, ids: Ids) -> Floats:
        interpreter = self._ready.get(ids.shape) or self._prepare(ids.shape)
        interpreter.set_tensor(self._input, ids)
        interpreter.invoke()
        logits: Floats = interpreter.get_tensor(self._output)[0]
        return logits

    def _interpreter(self) -> Any:
        with warnings.catch_warnings(action="ignore"):  # TensorFlow's says to move to LiteRT
            return self._new()

    def _prepare(self, shape: tuple[int, ...]) -> Any:
        if len(self._ready) <= self._windows:
            interpreter = self._interpreter()
        else:
            interpreter = self._spare
            self._ready.pop(self._spare_shape, None)
            self._spare_shape = shape
        interpreter.resize_tensor_input(self._input, shape)
        interpreter.allocate_tensors()
        self._ready[shape] = interpreter
        return interpreter


class _OnnxSession:
    def __init__(self, library: ModuleType, content: bytes, threads: int) -> None:
        options = library.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # errors arrive as exceptions
        self._session = library.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, ids: Ids) -> Floats:
        logits: Floats = self._session.run(None, {self._input: ids})[0][0]
        return logits
