"""One spelling for each label, however it was typed or saved, and files of label names."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.files import check_file
from svdcnn.corpus import limits
from svdcnn.corpus.decoding import open_text, size_of
from svdcnn.corpus.records import File, normal, quote, row_error, tidy

SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})

_PLAIN_PUNCTUATION = str.maketrans("‘’“”‐–—−", "''\"\"----")
# As pandas and spreadsheets write one. "01" is a code, and "1.000" may be a thousand, so both are kept.
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(?:[.,]00?)?")
_EXPONENT = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+0[0-9]")
_LIST_OF_ONE = re.compile(r"""\[(?:(['"])([^'"]*)\1)?\]""")


def label_name(cell: str) -> str:
    """Return a cell less what its format added: a list around one label, `__label__`, the ".0" of "1.0"."""
    if match := _LIST_OF_ONE.fullmatch(cell):
        cell = (match[2] or "").strip()
    if cell[:9].lower() == "__label__":
        cell = cell[9:]
    plain = _plain(cell)
    if match := _WHOLE_NUMBER.fullmatch(plain):
        return match[1]
    if _EXPONENT.fullmatch(plain) and float(plain).is_integer():
        return str(int(float(plain)))
    return cell


class Spellings:
    """The labels met so far. Of several spellings of one, the first stands for the rest."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._names: dict[str, str] = {}
        for cell in cells:
            self._names.setdefault(label_key(cell), label_name(normal(cell)))

    def __contains__(self, cell: str) -> bool:
        return label_key(cell) in self._names

    def usual(self, label: str) -> str:
        if len(self._names) < limits.REMEMBERED_LABELS and len(label) <= limits.REMEMBERED_LABEL_CHARACTERS:
            return self._names.setdefault(label_key(label), label)
        return self._names.get(label_key(label), label)


def _plain(label: str) -> str:
    return label if label.isascii() else unicodedata.normalize("NFKC", label).translate(_PLAIN_PUNCTUATION)


def label_key(cell: str) -> str:
    """Return a key that is the same for every spelling of a label."""
    label = label_name(normal(cell))
    if len(label) == 1:  # "a" and "A" may well be two classes
        return label
    return " ".join(_plain(label).casefold().removesuffix(".").split())


def read_labels(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """Return the class names in a file that has one a line. Blank lines are ignored."""
    check_file(Path(path), "file of label names", limits.LABELS_FILE_BYTES)
    return label_names(Path(path))


def label_names(path: File) -> tuple[str, ...]:
    if size_of(path) > limits.LABELS_FILE_BYTES:
        raise SvdcnnError(f"{path} is past the limit of {limits.LABELS_FILE_BYTES:,} bytes for label names")
    rows: dict[str, int] = {}
    for number, line in enumerate(open_text(path, None).lines(), 1):
        name = label_name(tidy(line))
        if name in rows:
            raise row_error(path, number, f"{quote(name)} repeats row {rows[name]}; name each label once")
        if name:
            rows[name] = number
    if not rows:
        raise SvdcnnError(f"{path} has no label names: put one on each line")
    return tuple(rows)
