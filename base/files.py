"""Bounded reads and atomic writes. `outputs.py` decides what a write may replace."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from svdcnn.base import windows
from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.base.scratch import scratch_path


def check_file(path: Path, kind: str, limit: int) -> None:
    """Refuse what is not a readable, non-empty, regular file of at most `limit` bytes."""
    with os_errors("read", path):
        size = path.stat().st_size
        if not path.is_file():
            raise SvdcnnError(f"{path} is not a regular file: expected a {kind}")
        path.open("rb").close()
    if size == 0:
        raise SvdcnnError(f"{path} is empty: expected a {kind}")
    if size > limit:
        raise SvdcnnError(f"{path} has {size:,} bytes, and the limit for a {kind} is {limit:,}")


def read_bytes(path: Path, kind: str, limit: int) -> bytes:
    check_file(path, kind, limit)
    with os_errors("read", path):
        return path.read_bytes()


@contextmanager
def staged(path: Path, *, folder: bool = False) -> Iterator[Path]:
    """Yield a scratch path, and move what was written there to `path` only if the block succeeds.

    A kill inside the block leaves a hidden folder, so keep it short: call `require_writable` earlier.
    A `folder` must be a new one.
    """
    with os_errors("write", path):
        target = Path(os.path.realpath(path))  # write through a link, as a plain open() does
        if target.exists() and not (target.is_dir() if folder else target.is_file()):
            raise SvdcnnError(f"cannot write {path}: it exists and is not a {'folder' if folder else 'file'}")
        if windows.is_read_only(target):
            raise SvdcnnError(f"cannot write {path}: it is read-only")
        with scratch_path(target) as new:
            yield new
            for file in filter(Path.is_file, new.rglob("*")) if folder else [new]:
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, new)
            windows.rename(new, target)


class _Probed(Exception):
    pass


def require_writable(path: Path, *, folder: bool = False) -> None:
    """Fail before long work, and leave no scratch folder about in case that work is killed."""
    with suppress(_Probed), staged(path, folder=folder):
        raise _Probed


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path) as scratch:
        scratch.write_bytes(content)
