"""Bounded reads and atomic writes."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from svdcnn.base import windows
from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.base.scratch import scratch_paths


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
    """
    with os_errors("write", path):
        target = Path(os.path.realpath(path))  # write through a link, as a plain open() does
        if target.exists() and not (target.is_dir() if folder else target.is_file()):
            raise SvdcnnError(f"cannot write {path}: it exists and is not a {'folder' if folder else 'file'}")
        if windows.is_read_only(target):
            raise SvdcnnError(f"cannot write {path}: it is read-only")
        with scratch_paths(target) as (new, aside):
            yield new
            for file in filter(Path.is_file, new.rglob("*")) if folder else [new]:
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            if folder:
                _swap_folder(new, target, aside)
            else:
                if target.exists():
                    shutil.copymode(target, new)
                windows.rename(new, target)


def _swap_folder(new: Path, target: Path, aside: Path) -> None:
    # No rename replaces a folder that has files in it.
    try:
        if target.exists():
            windows.rename(target, aside)
        windows.rename(new, target)
    finally:
        if aside.exists() and not target.exists():
            windows.rename(aside, target)


class _Probed(Exception):
    pass


def require_writable(path: Path, *, folder: bool = False) -> None:
    """Fail before long work, and leave no scratch folder about in case that work is killed."""
    with suppress(_Probed), staged(path, folder=folder):
        raise _Probed


def refuse_overwriting(output: Path, inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    with os_errors("write", output):
        for each in map(Path, filter(None, inputs)):
            if (
                output.samefile(each)
                if output.exists() and each.exists()
                else output.resolve() == each.resolve()
            ):
                raise SvdcnnError(f"cannot write {output}: it is one of the inputs")


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path) as scratch:
        scratch.write_bytes(content)
