"""Hidden folders beside an output. One that a killed process left is cleared by the next write there."""

import os
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from svdcnn.base import windows

_PREFIX = ".svdcnn-"
_LOCK, _NEW = "lock", "new"
_DAY = 24 * 60 * 60


@contextmanager
def scratch_path(target: Path) -> Iterator[Path]:
    """Yield the path to write what replaces `target`. Whatever is still there at the end is removed."""
    for each in target.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's, or has just gone
            _clear_if_abandoned(each)
    # Not mkdtemp: on Windows its folder is owner-only, and it tries for hours where it may not write.
    folder = target.parent / f"{_PREFIX}{os.urandom(6).hex()}"
    folder.mkdir(windows.scratch_mode())
    try:
        with (folder / _LOCK).open("wb", buffering=0) as lock:
            # Signed only once it is held, so that a folder that is being set up never looks abandoned.
            if _hold(lock):
                lock.write(_machine())
            (folder / _NEW).mkdir()
            yield folder / _NEW / target.name
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _clear_if_abandoned(folder: Path) -> None:
    if folder.is_symlink() or not {each.name for each in folder.iterdir()} <= {_LOCK, _NEW}:
        return
    lock = folder / _LOCK
    signature = lock.read_bytes() if lock.is_file() else b""
    # Another machine's lock may not show here, and some disks have no locks. Then only age can tell.
    if signature != _machine() and time.time() - folder.stat().st_mtime < _DAY:
        return
    if not (signature and _is_held(lock)):
        shutil.rmtree(folder)


def _machine() -> bytes:
    return f"{socket.gethostname()}\n".encode(errors="replace")


def _hold(lock: BinaryIO) -> bool:
    """Until the file is closed, as it is however the process ends. On Windows, to have it open is enough."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def _is_held(lock: Path) -> bool:
    if sys.platform == "win32":
        with suppress(PermissionError):  # an open file cannot be deleted there
            lock.unlink()
        return lock.exists()
    with lock.open("rb+") as file:
        return not _hold(file)
