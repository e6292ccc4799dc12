"""Telling the formats apart, by content first, because names are often wrong or missing."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, first_line, os_errors
from svdcnn.corpus import limits, lines
from svdcnn.corpus.decoding import TextFile, open_text
from svdcnn.corpus.delimited import delimited_table
from svdcnn.corpus.header import Wanted
from svdcnn.corpus.markdown import is_fence, without_markdown
from svdcnn.corpus.table import Table

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "is an .xls or password-protected workbook: save it as plain xlsx or CSV",
    b"\x1f\x8b": "is compressed with gzip: unpack it first",
    b"%PDF-": "is a PDF: save the texts as CSV",
}


def open_table(path: Path, wanted: Wanted, encoding: str | None) -> Table:
    start = _first_bytes(path)
    if start.startswith(b"PK\x03\x04"):
        with _needs("openpyxl", path):
            from svdcnn.corpus.workbook import workbook_table

        return workbook_table(path, wanted)
    if start.startswith(b"PAR1"):
        with _needs("pyarrow", path):
            from svdcnn.corpus.parquet import parquet_table

        return parquet_table(path)
    for signature, cause in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise SvdcnnError(f"{path} {cause}")
    file = open_text(path, encoding)
    return replace(without_markdown(_text_table(file, wanted)), notes=file.notes)


@contextmanager
def _needs(package: str, path: Path) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SvdcnnError(f"{path} needs {package} ({first_line(error)}): pip install {package}") from error


def _first_bytes(path: Path) -> bytes:
    with os_errors("read", path):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise SvdcnnError(f"{path} is a folder: name a file of texts inside it")
        if not stat.S_ISREG(mode):
            raise SvdcnnError(f"{path} is a pipe or a device, which cannot be read twice: save it to a file")
        with path.open("rb") as file:
            start = file.read(8)
    if not start:
        raise SvdcnnError(f"{path} is empty: put one text in each row")
    return start


def _text_table(file: TextFile, wanted: Wanted) -> Table:
    head = _head(file)
    suffix = file.path.suffix.lower()
    if not any(line.strip() for line in head):
        return lines.plain_table(file)
    if suffix in (".jsonl", ".ndjson", ".json") or lines.is_json(head):
        return lines.json_table(file)
    if lines.is_fasttext(head):
        return lines.fasttext_table(file)
    certain = suffix in (".csv", ".tsv") or wanted != Wanted()
    return delimited_table(file, head, wanted, certain=certain) or lines.plain_table(file)


def _head(file: TextFile) -> list[str]:
    head: list[str] = []
    size = 0
    for line in file.lines():
        if size > limits.SAMPLE_CHARACTERS or size + len(line) > limits.ROW_CHARACTERS:
            break
        head.append("\n" if is_fence(line) else line)
        size += len(line)
        if len(head) == limits.SAMPLE_ROWS:
            break
    return head
