"""The one rule for what an output may replace. Every command and function writes through this module.

An output replaces only an empty file, or a file of its own kind that svdcnn wrote, and never one of the
inputs. In an exported folder, a file that the user wrote or edited is kept.
"""

import mmap
import os
import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.base.files import require_writable, staged, write_atomically

Inputs = Iterable[str | os.PathLike[str] | None]


@dataclass(frozen=True)
class FileKind:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes  # a pattern that the file's contents start with, in every release

    def describes(self, path: Path) -> bool:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return bool(re.match(self.signature, content, re.DOTALL))


_SAFETENSORS, _MANIFEST = rb'.{8}\{"__metadata__":\{', rb'.*?\{"format":"svdcnn-model"'

CHECKPOINT = FileKind("a checkpoint", (".safetensors",), _SAFETENSORS + rb'"svdcnn":')
SAVED_RUN = FileKind("a saved run", (".resume",), _SAFETENSORS + rb'"(key|seconds|state)":')
TFLITE = FileKind("a TFLite export", (".tflite",), rb".{4}TFL3" + _MANIFEST)
ONNX = FileKind("an ONNX export", (".onnx",), rb"\x08" + _MANIFEST)
CORE_MODEL = FileKind("a .svdcnn export", (".svdcnn",), rb"SVDCNN\r\n")
HTML_REPORT = FileKind(
    "an HTML report",
    (".html", ".htm"),
    rb'<!doctype html>\s*<html lang="en">\s*<head>\s*<meta charset="utf-8">\s*'
    rb"""<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src""",
)
MARKDOWN_REPORT = FileKind(
    "a Markdown report", (".md",), rb"# (Text classifier benchmark\r?\n|[^\n]*\n<!-- svdcnn report -->)"
)
JSON_REPORT = FileKind("a JSON report", (".json",), rb'\{\s*"format":\s*"svdcnn-report"')
BENCH_RESULT = FileKind("a benchmark result", (".json",), rb'\{\s*"format":\s*"svdcnn-bench"')

_KINDS = (
    CHECKPOINT,
    SAVED_RUN,
    TFLITE,
    ONNX,
    CORE_MODEL,
    HTML_REPORT,
    MARKDOWN_REPORT,
    JSON_REPORT,
    BENCH_RESULT,
)


def check_output(path: Path, kind: FileKind, inputs: Inputs = ()) -> None:
    """Refuse a path that `write_output` would refuse, or that is an input. Call it before long work."""
    refuse_inputs(path, inputs)
    _require_replaceable(path, kind)
    require_writable(path)


def write_output(path: Path, kind: FileKind, content: bytes) -> None:
    """Write a file atomically, if the rule allows it."""
    _require_replaceable(path, kind)
    write_atomically(path, content)


def refuse_inputs(output: Path, inputs: Inputs) -> None:
    """Refuse an output that is one of the inputs, by any name."""
    with os_errors("write", output):
        for path in map(Path, filter(None, inputs)):
            both_exist = output.exists() and path.exists()
            if output.samefile(path) if both_exist else output.resolve() == path.resolve():
                raise SvdcnnError(f"cannot write {output}: it is one of the inputs")


def _require_replaceable(path: Path, kind: FileKind) -> None:
    with os_errors("write", path):
        if _has_content(path) and not kind.describes(path):
            found = next((other.name for other in _KINDS if other.describes(path)), None)
            what = f"is {found}, not {kind.name}" if found else f"exists, and is not {kind.name} from svdcnn"
            raise SvdcnnError(f"cannot write {path}: it {what}. Choose another name, or delete it first")
    suffix = path.suffix.lower()
    if suffix not in kind.suffixes and (named := [other for other in _KINDS if suffix in other.suffixes]):
        raise SvdcnnError(
            f"cannot write {path}: it is named as {named[0].name}, and this is {kind.name}. "
            f"End the name in {kind.suffixes[0]}"
        )


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


@dataclass(frozen=True)
class FolderKind:
    """An export of several files. Its parts are named by shell patterns."""

    known_by: str  # the file that shows a folder to be such an export
    model: tuple[str, ...]  # generated files, which nobody edits
    engine: tuple[str, ...] = ()  # sources that work only with the rest of their release
    examples: tuple[str, ...] = ()  # those that `engine` matches, but that nothing depends on


# A source file ends in a comment with its own checksum, so an edit shows even after the file is copied.
_COMMENTS = {
    **dict.fromkeys((".c", ".h", ".js", ".ts", ".css"), b"/* svdcnn-export %08x */\n"),
    **dict.fromkeys((".html", ".svg"), b"<!-- svdcnn-export %08x -->\n"),
}
_STAMP = re.compile(rb"^(?:/\*|<!--) svdcnn-export ([0-9a-f]{8}) (?:\*/|-->)\n?", re.MULTILINE)
# The checksums of the released sources that have no such comment.
_UNSTAMPED = """
01ec341b 0be885b8 1a03b366 1c24bdc9 442c90dc 453a1b25 4be69078 6288e530 70f0258b 723432f2 7309a020 7acaca4b
7cbdd106 7efa2386 8587b4fc 8a247e3d 9123a2c4 9dbeff32 a0800f2f bcadfcac c3de5bf0 c7a24c13 cdd637f1 d01d9f13
e323e17a e68214cf ea7817ac ea8c91b6 ef637af4
""".split()  # noqa: SIM905


def stamped(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Add its checksum to each source file, as the last line."""
    return {
        name: content + comment % _checksum(content)
        if (comment := _COMMENTS.get(Path(name).suffix))
        else content
        for name, content in files.items()
    }


def check_folder(path: Path, kind: FolderKind, inputs: Inputs = ()) -> None:
    """Refuse a folder that has files, unless it is an export of this kind. Call it before long work."""
    refuse_inputs(path, inputs)
    with os_errors("write", path):
        if path.is_dir() and any(path.iterdir()) and not (path / kind.known_by).is_file():
            raise SvdcnnError(
                f"cannot write {path}: it holds other files, and no earlier export ({kind.known_by}). "
                "Choose a new or empty folder"
            )
        if path.is_dir():
            require_writable(path / Path(kind.known_by).name)
        else:
            require_writable(path, folder=True)


def write_folder(path: Path, kind: FolderKind, files: Mapping[str, bytes]) -> list[str]:
    """Write or update an export's `stamped` files. Return the names of the user's files that were kept."""
    check_folder(path, kind)
    if not path.is_dir():
        with staged(path, folder=True) as scratch:
            for name, content in files.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(content)
        return []
    kept = [name for name, content in files.items() if _must_keep(path, name, kind, content)]
    with os_errors("write", path), ExitStack() as stack:  # no file moves into place until all are written
        for name in sorted(files.keys() - kept):
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(staged(path / name)).write_bytes(files[name])
    return kept


def _must_keep(folder: Path, name: str, kind: FolderKind, new: bytes) -> bool:
    path = folder / name
    with os_errors("write", path):
        if _matches(name, kind.model) or not _has_content(path):
            return False
        old = path.read_bytes().replace(b"\r\n", b"\n")  # git changes line endings on Windows
    checksum, stamps = b"%08x" % _checksum(_STAMP.sub(b"", old)), _STAMP.findall(old)
    if old == new or checksum in stamps or checksum.decode() in _UNSTAMPED:
        return False
    is_engine = _matches(name, kind.engine) and not _matches(name, kind.examples)
    if is_engine and stamps != _STAMP.findall(new):
        raise SvdcnnError(
            f"cannot update {folder}: {name} was edited or is not svdcnn's, and the model needs this "
            f"release's {name}. Move yours aside, and export again"
        )
    return True


def _checksum(content: bytes) -> int:
    return zlib.crc32(content.replace(b"\r\n", b"\n"))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
