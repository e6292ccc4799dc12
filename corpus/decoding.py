"""From bytes to lines of text."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import IO, cast

from svdcnn.base.errors import SvdcnnError, first_line, os_errors
from svdcnn.corpus import limits
from svdcnn.corpus.records import COLOUR_CODE, File, line_error

GZIP = b"\x1f\x8b"
_UNDECODED = re.compile("[\udc80-\udcff]")  # what surrogateescape leaves for a byte that it cannot decode
_COLOUR_CODE = re.compile(COLOUR_CODE.pattern.encode())
_NOT_ASCII = re.compile("[^\x00-\x7f]")


@dataclass(frozen=True, slots=True)
class TextFile:
    path: File
    encoding: str
    notes: tuple[str, ...] = ()

    def lines(self, newline: str | None = None) -> Iterator[str]:
        """Yield every line. `newline` is as for `open`: by default CR and CRLF are made into LF."""
        number, most = 0, limits.ROW_CHARACTERS
        with self._open(newline) as file:
            try:
                for number, line in enumerate(iter(partial(file.readline, most + 1), ""), 1):
                    if len(line) > most:
                        cause = f"longer than {most:,} characters; put one text on each line"
                        raise line_error(self.path, number, cause)
                    if line.isascii():
                        yield line
                    elif _UNDECODED.search(line):
                        raise self._invalid(number)
                    else:  # files joined with `cat` have a byte-order mark at each seam
                        yield line.lstrip("\ufeff")
            except UnicodeError as error:  # some codecs fail whatever the error handler
                raise self._invalid(number + 1) from error

    def start(self, characters: int, newline: str | None = None) -> str:
        """Return the start of the text. Bytes that do not decode are left for `lines` or `read` to report."""
        with self._open(newline) as file:
            try:
                return file.read(characters).lstrip("\ufeff")
            except UnicodeError as error:
                raise self._invalid(1) from error

    def read(self, most: int, remedy: str) -> str:
        text = self.start(most + 2)
        if len(text) > most:
            raise SvdcnnError(f"{self.path} has more than {most:,} characters: {remedy}")
        if not text.isascii() and (match := _UNDECODED.search(text)):
            raise self._invalid(text.count("\n", 0, match.start()) + 1)
        return text

    @contextmanager
    def _open(self, newline: str | None) -> Iterator[IO[str]]:
        with (
            open_bytes(self.path) as raw,
            io.TextIOWrapper(raw, self.encoding, "surrogateescape", newline) as file,
        ):
            yield file

    def _invalid(self, number: int) -> SvdcnnError:
        remedy = "name the encoding with --encoding, or save it as UTF-8"
        return line_error(self.path, number, f"not valid {self.encoding}; {remedy}")


@contextmanager
def open_bytes(path: File) -> Iterator[IO[bytes]]:
    """Open a file, and unpack it if it is gzip."""
    with os_errors("read", str(path)), path.open("rb") as file:
        try:
            packed = file.read(2) == GZIP
            file.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SvdcnnError(
                f"{path} is not a whole gzip file ({first_line(error)}): copy or pack it again"
            ) from error


def size_of(path: File) -> int:
    with os_errors("read", str(path)), path.open("rb") as file:
        return file.seek(0, io.SEEK_END)


def suffix_of(path: File) -> str:
    """Return the extension in lower case, less any ".gz"."""
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def _first_bytes(path: File) -> bytes:
    size = size_of(path)
    with open_bytes(path) as file:
        if not isinstance(file, gzip.GzipFile):
            return file.read(min(size, limits.ENCODING_BYTES))
        most = max(limits.GZIP_ANY_BYTES, limits.GZIP_PACKING * size)
        start = file.read(min(most, limits.ENCODING_BYTES))
        # Seeking unpacks and discards, so a bomb or a cut file is found before any line is parsed.
        if file.seek(most + 1) > most:
            raise SvdcnnError(f"{path} unpacks to more than {most:,} bytes: unpack it first")
        return start


def open_text(path: File, encoding: str | None) -> TextFile:
    start = _first_bytes(path)
    if encoding is not None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except (LookupError, ValueError):
            raise SvdcnnError(
                f"cannot read {path}: --encoding {encoding!r} is unknown; try utf-8, utf-16 or cp1252"
            ) from None
        return TextFile(path, encoding)
    if not start:
        return TextFile(path, "utf-8")

    import chardet

    start = _COLOUR_CODE.sub(b"", start) or start  # which chardet takes for binary data
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(start, encoding_era=era, max_bytes=len(start), compat_names=False)["encoding"]
    if found is None:
        raise SvdcnnError(
            f"{path} does not look like text: save it as UTF-8 text, or name its encoding with --encoding"
        )
    if found in ("ascii", "utf-8", "utf-8-sig"):
        return TextFile(path, "utf-8")
    shown = _example(start.decode(found, "ignore"))
    return TextFile(
        path, found, (f"read as {found}, which gives {shown!r}; if that is wrong, pass --encoding",)
    )


def _example(text: str) -> str:
    """Return the first line that is not plain ASCII, where a wrong encoding shows."""
    at = match.start() if (match := _NOT_ASCII.search(text)) else 0
    before, after = (
        re.split("[\r\n]", text[max(0, at - 30) : at])[-1],
        re.split("[\r\n]", text[at : at + 40])[0],
    )
    return before + after
