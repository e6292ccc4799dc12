"""The table of formats, and where an export goes. It loads without torch, so that `--help` can read it."""

import importlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.base.files import staged, write_atomically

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
    folder_with: str = ""  # for a format that is a folder, the file that it is known by
    int8: bool = True
    # Whether the engine gains from the tails in windows.py. In ONNX Runtime they break up the blocked layout.
    tails: bool = False
    paired: bool = False  # whether int8 weights must be kept from saturating; see quantize.py
    core: bool = False  # whether the C core runs it, which is always in int8

    @property
    def writer(self) -> Writer:
        return cast(Writer, importlib.import_module(f"svdcnn.export.{self.module}"))


# The first is the default.
FORMATS = {
    "tflite": Format("to_tflite", tails=True),
    "onnx": Format("to_onnx", paired=True),
    "saved-model": Format("to_saved_model", folder_with="saved_model.pb", int8=False),
    "c": Format("to_c", folder_with="svdcnn.h", core=True),
    "web": Format("to_web", folder_with="svdcnn.wasm", core=True),
    "svdcnn": Format("to_core", core=True),
}


def write_files(files: Files, output: Path) -> None:
    for name, content in files.items():
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (output / name).write_bytes(content)


def put_in_place(files: Files, output: Path, format: Format) -> None:
    if format.core and output.is_dir():  # people build there, and add files of their own
        for name, content in files.items():
            write_atomically(output / name, content)
        return
    with staged(output, folder=bool(format.folder_with)) as scratch:
        write_files(files, scratch)


def choose_target(stem: str, format: str | None, output: str | os.PathLike[str] | None) -> tuple[str, Path]:
    """The format's name and the output's path, from whichever of them was given."""
    path = Path(output or ".")
    implied = path.suffix.lower().removeprefix(".")
    format = (format or (implied if implied in FORMATS else next(iter(FORMATS)))).lower().replace("_", "-")
    if format not in FORMATS:
        raise SvdcnnError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    if implied in FORMATS and implied != format:
        raise SvdcnnError(f"{path} is named as a .{implied} file, but --format is {format}")
    known_by = FORMATS[format].folder_with
    with os_errors("write", path):
        if not known_by:
            return format, path / f"{stem}.{format}" if path.is_dir() else path
        path = path if output else Path(f"{stem}-{format}")
        if path.is_dir() and any(path.iterdir()) and not (path / known_by).is_file():
            raise SvdcnnError(f"cannot write {path}: it holds other files, which the export would replace")
    return format, path
