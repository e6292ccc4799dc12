"""A static TFLite file on LiteRT's GPU accelerator, which needs no CUDA."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from svdcnn.base.errors import SvdcnnError, about, first_line
from svdcnn.benchmarks.contenders import Contender, Predict, Subject, require_same_logits
from svdcnn.benchmarks.result import GPU, SOFTWARE_GPU
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.runtime.classifier import Classifier, read_model
from svdcnn.runtime.encoder import Floats, Ids
from svdcnn.runtime.engines import Session, format_of
from svdcnn.runtime.manifest import read_manifest

_ADAPTER = re.compile(r"Selected adapter: (.*), arch=.*backend=(.*), adapterType=(.*)")
_SPLIT = re.compile(r"(\d+|No) operations will run on the GPU, and (?:the remaining|all) (\d+)")
_CHECKED = 9  # texts
# Of the largest logit. A GPU computes an int8 file in float, and so rounds less than the CPU does.
_FLOAT_ERROR, _INT8_ERROR = 1e-3, 0.1


@dataclass
class _Log:
    text: str = ""


@contextmanager
def _native_log() -> Iterator[_Log]:
    """LiteRT names its adapter, and the ops that it refuses, only among pages of log on descriptor 2."""
    log = _Log()
    sys.stderr.flush()
    with tempfile.TemporaryFile() as file:
        terminal = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
            file.seek(0)
            log.text = file.read().decode(errors="replace")


@dataclass(frozen=True)
class Loaded:
    session: Session
    cpu_ops: int  # how many the accelerator left to the CPU
    log: str


class LiteRtGpu:
    """The adapter that LiteRT chooses. Close it when done: that logs too."""

    def __init__(self) -> None:
        try:
            from ai_edge_litert import compiled_model

            self._library, self._options = compiled_model, compiled_model.GpuOptions
        except (ImportError, AttributeError) as error:
            raise SvdcnnError("--device gpu needs a recent LiteRT: pip install -U ai-edge-litert") from error
        with _native_log():
            self._environment = compiled_model.Environment.create()
        self._open: list[list[Any]] = []
        try:
            log = self.load(_probe(), 1).log
        except SvdcnnError as error:
            self.close()
            raise SvdcnnError(
                "--device gpu found no GPU that LiteRT can use: "
                "install a driver for Vulkan, Direct3D 12 or Metal, or use --device cpu"
            ) from error
        self.name, self.software = adapter_in(log)

    def close(self) -> None:
        with _native_log():
            for held in self._open:
                held.clear()
            self._environment.close()

    def load(self, content: bytes, classes: int, *, threads: int = 1, alone: bool = False) -> Loaded:
        """In float32, as the CPU computes. With `alone`, an op that the GPU refuses is an error."""
        library, kinds = self._library, self._library.HardwareAccelerator
        options = library.Options(
            kinds.GPU if alone else kinds.GPU | kinds.CPU,
            library.CpuOptions(num_threads=threads),
            self._options(enforce_f32=True),
        )
        held: list[Any] = []  # all that must outlive the session, and that `close` lets go
        self._open.append(held)
        try:
            with _native_log() as log:
                model = library.CompiledModel.from_buffer(
                    content, environment=self._environment, options=options
                )
                held += [model.create_input_buffers(0), model.create_output_buffers(0), model, content]
        except RuntimeError as error:
            reason = log.text.partition("not supported by GPU delegate:\n")[2].partition("\n")[0]
            raise SvdcnnError(f"LiteRT cannot load it on the GPU ({reason or first_line(error)})") from error
        split = _SPLIT.search(log.text)
        if split and split[1] == "No":
            raise SvdcnnError("LiteRT's GPU accelerator takes none of its ops")

        def session(ids: Ids) -> Floats:
            inputs, outputs, model, _ = held
            inputs[0].write(ids)
            model.run_by_index(0, inputs, outputs)
            logits: Floats = outputs[0].read(classes, np.float32)  # which waits for the GPU to finish
            return logits

        return Loaded(session, int(split[2]) if split else 0, log.text)

    def beside_the_cpu(self, subject: Subject, threads: int) -> Subject:
        """After each of the subject's files on the CPU, the same file on the GPU."""
        both = []
        for contender in subject.contenders:
            both.append(contender)
            if contender.file:
                both.append(self._contender(subject, contender, contender.file, threads))
        return replace(subject, contenders=both)

    def _contender(self, subject: Subject, on_cpu: Contender, path: Path, threads: int) -> Contender:
        def open() -> Predict:
            content = read_model(path)
            cpu = Classifier(content, engine="litert")
            manifest, encoder = cpu.manifest, cpu.manifest.encoder()
            loaded = self.load(content, len(cpu.labels), threads=threads)
            if loaded.cpu_ops:
                name = subject.model.source or subject.model.name
                subject.notes.append(
                    f"{name} in {manifest.precision}: its GPU time includes {loaded.cpu_ops} ops on the CPU"
                )

            def logits(text: str) -> Floats:
                return loaded.session(encoder.padded(text, manifest.window))

            lengths = np.linspace(1, manifest.max_chars, _CHECKED, dtype=int).tolist()
            texts = made_up_texts(lengths, manifest.alphabet, manifest.labels)
            with _native_log():
                found = np.stack([logits(text) for text in texts])
            error = _FLOAT_ERROR if manifest.precision == "float32" else _INT8_ERROR
            require_same_logits(found, cpu.logits_many(texts), error)
            return lambda text: cpu.task.predict(logits(text))

        return Contender(replace(on_cpu.case, device=SOFTWARE_GPU if self.software else GPU), open)


def adapter_in(log: str) -> tuple[str, bool]:
    """Its name, and whether it is the CPU standing in for a GPU. LiteRT's Metal back end gives no name."""
    if not (found := _ADAPTER.search(log)):
        return "the system's default, which LiteRT does not name", False
    name, interface, kind = (part.strip() for part in found.groups())
    software = kind.startswith("CPU")
    return f"{name} on {interface}, {'a software adapter' if software else kind}", software


def require_static(path: Path) -> None:
    content = read_model(path)
    with about(path):
        manifest = read_manifest(content)
    if format_of(content) != "tflite" or manifest.step:
        raise SvdcnnError(
            f"--device gpu needs a static .tflite file, and {path} is not one: give its checkpoint, "
            f"or a file from svdcnn-export --format tflite --window {manifest.length}"
        )


def _probe() -> bytes:
    """A model of one op, since LiteRT looks for an adapter only when it has a model to run."""
    from svdcnn.export.flatbuffer import ModelBuilder

    file = ModelBuilder()
    x, y = (file.tensor(name, [1, 1], "float32") for name in "xy")
    return file.finish(x, file.operator("LOGISTIC", 1, [x], y), {})
