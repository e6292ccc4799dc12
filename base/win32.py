"""What Windows does differently. Callers ask here, so that tests on any system can take its side."""

import errno
import glob
import os
import sys
import time
from pathlib import Path

from svdcnn.base.errors import SvdcnnError

ACTIVE = sys.platform == "win32"

_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds


def file_names(argument: str) -> list[str]:
    """Expand `~`, `*` and `?`, as other systems' shells already have. No file there has the last two."""
    if not ACTIVE:
        return [argument]
    name = os.path.expanduser(argument) if argument[:2] in ("~", "~/", "~\\") else argument  # noqa: PTH111
    if "*" not in name and "?" not in name:
        return [name]
    return sorted(glob.glob(name.replace("[", "[[]"), recursive=True)) or [name]  # noqa: PTH207


def file_name(argument: str) -> str:
    first, *more = file_names(argument)
    if more:
        raise SvdcnnError(f"{argument} matches {len(more) + 1} files: name one of them")
    return first


def end_of_input_keys() -> str:
    return "Ctrl-Z then Enter" if ACTIVE else "Ctrl-D"


def is_broken_pipe(error: OSError) -> bool:
    """Windows calls a write to a pipe with no reader an invalid argument."""
    return isinstance(error, BrokenPipeError) or (ACTIVE and error.errno == errno.EINVAL)


def scratch_mode() -> int:
    """For a folder that files are moved out of.

    Windows takes 0o700 as an owner-only access list, which the files inherit and keep when they move.
    """
    return 0o777 if ACTIVE else 0o700


def is_read_only(file: Path) -> bool:
    """Elsewhere a rename replaces such a file."""
    return ACTIVE and file.is_file() and not file.stat().st_mode & 0o200


def rename(source: Path, target: Path) -> None:
    """Windows moves no file that is open, and its virus scanner and indexer open new ones for a moment."""
    for pause in _PAUSES if ACTIVE else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)
