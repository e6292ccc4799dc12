"""From bytes to lines of text."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.corpus import limits
from svdcnn.corpus.table import row_error

# Offered every code page, the detector takes cp1252 with one "£" or "ñ" for cp1250, and "Café" for
# cp1251. A few accents cannot tell single-byte pages apart, so it is offered only the commonest.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "big5hkscs", "cp932", "cp949"),
)
_BLOCK = 4096
_EVIDENCE = 48 * _BLOCK


@dataclass(frozen=True, slots=True)
class TextFile:
    path: Path
    encoding: str
    notes: tuple[str, ...] = ()

    def lines(self) -> Iterator[str]:
        """Every line, with CR and CRLF made into LF."""
        with os_errors("read", self.path), self.path.open(encoding=self.encoding) as file:
            try:
                for number, line in enumerate(iter(partial(file.readline, limits.ROW_CHARACTERS + 1), ""), 1):
                    if len(line) > limits.ROW_CHARACTERS:
                        cause = f"longer than {limits.ROW_CHARACTERS:,} characters; put one text on each line"
                        raise row_error(self.path, number, cause)
                    # Files joined with `cat` have a byte-order mark at each seam.
                    yield line.lstrip("\ufeff")
            except UnicodeError as error:
                cause = f"not valid {self.encoding}; name the encoding with --encoding, or save it as UTF-8"
                raise row_error(self.path, self._first_undecodable_line(), cause) from error

    def _first_undecodable_line(self) -> int:
        # The file object decodes a block ahead, so the line that it had reached is not the one at fault.
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)("replace"), True)
        number = 1
        with self.path.open("rb") as file:
            for block in iter(partial(file.read, _BLOCK), b""):
                try:
                    good, fault, _ = decoder.decode(block).partition("\ufffd")
                except UnicodeError:  # UTF-16 with no byte-order mark fails whatever the error handler
                    break
                number += good.count("\n")
                if fault:
                    break
        return number


def open_text(path: Path, encoding: str | None) -> TextFile:
    if encoding is not None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except (LookupError, ValueError):
            raise SvdcnnError(
                f"cannot read {path}: --encoding {encoding!r} is unknown; try utf-8, utf-16 or cp1252"
            ) from None
        return TextFile(path, encoding)

    import chardet

    evidence = _evidence(path)
    found = chardet.detect(evidence, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
    if found is None:
        raise SvdcnnError(
            f"{path} does not look like text: save it as UTF-8 text, or name its encoding with --encoding"
        )
    if found in ("ascii", "utf-8", "utf-8-sig"):
        return TextFile(path, "utf-8")
    return TextFile(path, found, (f"read as {found}; if characters look wrong, pass --encoding",))


def _evidence(path: Path) -> bytes:
    """The file's first block and those that are not ASCII, since the first accent may come late."""
    with os_errors("read", path), path.open("rb") as file:
        evidence = file.read(_BLOCK)
        for block in islice(iter(partial(file.read, _BLOCK), b""), limits.ENCODING_SCAN_BYTES // _BLOCK):
            if len(evidence) >= _EVIDENCE:
                break
            if not block.isascii():
                evidence += block
    return evidence
