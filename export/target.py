"""Which format to write, and where."""

import os
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, os_errors

SAVED_MODEL = "saved-model"
FORMATS = ("tflite", "onnx", SAVED_MODEL)


def choose_target(stem: str, format: str | None, output: str | os.PathLike[str] | None) -> tuple[str, Path]:
    path = Path(output or ".")
    implied = path.suffix.lower().removeprefix(".")
    format = (format or (implied if implied in FORMATS else "tflite")).lower().replace("_", "-")
    if format not in FORMATS:
        raise SvdcnnError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    if implied in FORMATS and implied != format:
        raise SvdcnnError(f"{path} is named as a .{implied} file, but --format is {format}")
    with os_errors("write", path):
        if format != SAVED_MODEL:
            return format, path / f"{stem}.{format}" if path.is_dir() else path
        path = path if output else Path(f"{stem}-{SAVED_MODEL}")
        if path.is_dir() and any(path.iterdir()) and not (path / "saved_model.pb").is_file():
            raise SvdcnnError(f"cannot write {path}: it holds other files, which a SavedModel would replace")
    return format, path
