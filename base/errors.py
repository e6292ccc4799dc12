"""The exceptions that a user can put right."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class SvdcnnError(Exception):
    """Something the user can put right. The message is one line that names the cause and the remedy."""


class SvdcnnTypeError(SvdcnnError, TypeError):
    """An argument of the wrong type, such as None in place of a text."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__


@contextmanager
def os_errors(verb: str, path: Path | str) -> Iterator[None]:
    """Report the system's refusal as "cannot <verb> <path>: <reason>"."""
    try:
        yield
    except OSError as error:
        raise SvdcnnError(f"cannot {verb} {path}: {error.strerror or first_line(error)}") from error


def require_int(name: str, value: object, lowest: int, highest: int) -> None:
    if type(value) is not int or not lowest <= value <= highest:
        raise SvdcnnError(f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r:.40}")


@contextmanager
def about(subject: Path | str) -> Iterator[None]:
    """Name the file in errors raised by code that only sees its contents."""
    try:
        yield
    except SvdcnnError as error:
        raise SvdcnnError(f"{subject}: {error}") from error


def require_positive(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise SvdcnnError(f"{name} must be above 0, not {value:g}")
