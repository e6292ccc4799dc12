"""What a pattern names, and every file that ships with it."""

import glob
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from svdcnn.base.errors import SvdcnnError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# How protobuf writes a side file's name, wherever in an ONNX model the tensor lies.
_LOCATION = re.compile(
    rb"""
    \x0a\x08location\x12                            # an entry's key, and the tag of its value
    (?: (?<=\x6a.{12}) | (?<=\x6a[\x80-\xff].{12}) ) # in TensorProto.external_data, and not in metadata
    (?P<length>[\x80-\xff]?[\x00-\x7f])             # of the name that follows
    """,
    re.VERBOSE | re.DOTALL,
)


def matches(pattern: str, root: Path) -> list[str]:
    """Paths from `root`, in order. As in a shell, a wildcard passes over hidden names such as .venv."""
    pattern = pattern.strip().replace("\\", "/")
    if os.path.lexists(root / pattern):  # even a name such as model[1].tflite
        return [pattern]
    found = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 (Path.glob takes hidden names)
    if pattern.endswith("**"):  # which names every file, and would add each folder's total
        found = [name for name in found if not (root / name).is_dir()]
    # Through a link, one file can match under several names. The shortest is kept.
    unique = {os.path.realpath(root / name): name for name in sorted(sorted(found), key=len, reverse=True)}
    return sorted(Path(name).as_posix() for name in unique.values())


def shipped_sizes(path: Path) -> list[int]:
    """The bytes of each file in a folder, or of a file itself, and of any ONNX side files."""
    members = set(_walk(path)) if path.is_dir() else {path}
    for member in list(members):
        members.update(_companions(member))
    sizes = [member.stat().st_size for member in members]
    if not any(sizes):
        raise SvdcnnError("it is empty")
    return sizes


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(parent, name) for name in names)


def _companions(path: Path) -> set[Path]:
    """Also refuses a file whose size would say nothing about the model's."""
    size = path.stat().st_size
    if not path.is_file():
        raise SvdcnnError(f"{path.name} is not a regular file")
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise SvdcnnError(f"{path.name} is a Git LFS pointer: run git lfs pull first")
        if path.suffix.lower() != ".onnx" or not size:
            return set()
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            names = sorted(set(_side_files(content)))
    for name in names:
        if not (path.parent / name).is_file():
            raise SvdcnnError(f"the side file {name} is missing")
    return {path.parent / name for name in names}


def _side_files(content: mmap.mmap) -> Iterator[str]:
    """Read from the bytes, because importing onnx alone can take the second that a check is allowed."""
    for match in _LOCATION.finditer(content):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match["length"]))
        yield os.fsdecode(content[match.end() : match.end() + length])
