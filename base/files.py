"""Bounded reads."""

from pathlib import Path

from svdcnn.base.errors import SvdcnnError, os_errors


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
