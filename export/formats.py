"""The table of formats, and where an export goes. It loads without torch, so that `--help` can read it."""

import importlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.base.outputs import CORE_MODEL, ONNX, TFLITE, FileKind, FolderKind

if TYPE_CHECKING:
    from svdcnn.export.graph import Graph
    from svdcnn.runtime.engines import Session
    from svdcnn.runtime.manifest import Manifest

Files = dict[str, bytes]  # by path inside the output, which is "" where the output is one file


class Writer(Protocol):
    """What a format's module has."""

    def write(self, graph: "Graph", manifest: "Manifest") -> Files: ...

    def load(self, files: Files) -> "tuple[str, Session]":
        """The files on their real engine, and that engine's name."""


@dataclass(frozen=True)
class Format:
    module: str  # the writer, under svdcnn.export
    kind: FileKind | FolderKind
    int8: bool = True
    # Whether the engine gains from the tails in windows.py. In ONNX Runtime they break up the blocked layout.
    tails: bool = False
    paired: bool = False  # whether int8 weights must be kept from saturating; see quantize.py
    core: bool = False  # whether the C core runs it, which is always in int8

    @property
    def writer(self) -> Writer:
        return cast(Writer, importlib.import_module(f"svdcnn.export.{self.module}"))


_SAVED_MODEL = FolderKind("assets.extra/svdcnn.json", model=("*",))
_C = FolderKind(
    "svdcnn.h", model=("model.svdcnn", "model_data.c"), engine=("*.[ch]",), examples=("example.c",)
)
_WEB = FolderKind("svdcnn.wasm", model=("model.svdcnn", "svdcnn.wasm"), engine=("svdcnn.js",))

# The first is the default.
FORMATS = {
    "tflite": Format("to_tflite", TFLITE, tails=True),
    "onnx": Format("to_onnx", ONNX, paired=True),
    "saved-model": Format("to_saved_model", _SAVED_MODEL, int8=False),
    "c": Format("to_c", _C, core=True),
    "web": Format("to_web", _WEB, core=True),
    "svdcnn": Format("to_core", CORE_MODEL, core=True),
}


def write_files(files: Files, output: Path) -> None:
    for name, content in files.items():
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (output / name).write_bytes(content)


def choose_target(stem: str, format: str | None, output: str | os.PathLike[str] | None) -> tuple[str, Path]:
    """The format's name and the output's path, from whichever of them was given."""
    path = Path(output or ".")
    implied = path.suffix.lower().removeprefix(".")
    format = (format or (implied if implied in FORMATS else next(iter(FORMATS)))).lower().replace("_", "-")
    if format not in FORMATS:
        raise SvdcnnError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    if implied in FORMATS and implied != format:
        raise SvdcnnError(f"{path} is named as a .{implied} file, but --format is {format}")
    if isinstance(FORMATS[format].kind, FolderKind):
        return format, path if output else Path(f"{stem}-{format}")
    with os_errors("write", path):
        return format, path / f"{stem}.{format}" if path.is_dir() else path
