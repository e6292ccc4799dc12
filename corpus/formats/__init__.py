"""Step 2: tell the formats apart, by content first, and parse plain text and fastText's."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, first_line, os_errors
from svdcnn.corpus import limits
from svdcnn.corpus.columns import Wanted
from svdcnn.corpus.decoding import GZIP, TextFile, open_bytes, open_text
from svdcnn.corpus.delimited import delimited_table
from svdcnn.corpus.folders import folder_table
from svdcnn.corpus.objects import is_json, json_table
from svdcnn.corpus.table import FENCE, FENCES, Record, Sheet, Tally, visible

_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "is an .xls or password-protected workbook: save it as plain xlsx or CSV",
    b"%PDF-": "is a PDF: save the texts as CSV",
}
# fastText's own example script writes `__label__1 , text`, and people write `__label__a,__label__b`.
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*(?:, )?", re.IGNORECASE)
_FASTTEXT_COMMA = re.compile(r"(?<![^\s,])__label__([^\s,]*)\s*,?", re.IGNORECASE)
_BETWEEN_LABELS = re.compile(r"(?<![^\s,])(__label__[^\s,]*),(?=__label__)", re.IGNORECASE)
_RULES = "ignored the rule of a Markdown table in {}"
_RULE = re.compile(r"[:| ]*-[-:| ]*")


def open_table(path: Path, wanted: Wanted, encoding: str | None) -> Sheet:
    with os_errors("read", path):
        mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        return folder_table(path, encoding)
    if not stat.S_ISREG(mode):
        raise SvdcnnError(f"{path} is a pipe or a device, which cannot be read twice: save it to a file")
    start = _first_bytes(path)
    if start.startswith(_ZIP):
        with _needs("openpyxl", path):
            from svdcnn.corpus.workbook import workbook_table

        return workbook_table(path, wanted)
    if start.startswith(_PARQUET):
        with _needs("pyarrow", path):
            from svdcnn.corpus.parquet import parquet_table

        return parquet_table(path)
    for signature, cause in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise SvdcnnError(f"{path} {cause}")
    file = open_text(path, encoding)
    table = _text_table(file, wanted)
    return replace(table, notes=(*file.notes, *table.notes))


@contextmanager
def _needs(package: str, path: Path) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SvdcnnError(f"{path} needs {package} ({first_line(error)}): pip install {package}") from error


def _first_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        start = file.read(512)
    if not start:
        raise SvdcnnError(f"{path} is empty: put one text in each row")
    with os_errors("read", path), path.open("rb") as file:
        packed = file.read(2) == GZIP
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:100]:
        raise SvdcnnError(f"{path} is a tar archive: unpack it first")
    if packed and start.startswith((_ZIP, _PARQUET, GZIP)):
        raise SvdcnnError(f"{path} is compressed with gzip, and is not text inside: unpack it first")
    return start


def _text_table(file: TextFile, wanted: Wanted) -> Sheet:
    if is_json(file):
        return json_table(file, wanted)
    head = _head(file)
    if file.suffix in (".yml", ".yaml") or _is_rasa(head):
        with _needs("PyYAML", file.path):
            from svdcnn.corpus.rasa import rasa_table

        return rasa_table(file)
    return without_markdown(_line_table(file, head, wanted))


def _is_rasa(head: list[str]) -> bool:
    lines = [line.strip() for line in head]
    return "nlu:" in lines and any(line.startswith("- intent:") for line in lines)


def _line_table(file: TextFile, head: list[str], wanted: Wanted) -> Sheet:
    lines = [_BETWEEN_LABELS.sub(r"\1 ", visible(line)) for line in head if line.strip()]
    if not lines:
        return plain_table(file)
    certain = file.suffix in (".csv", ".tsv") or wanted.given
    labels = [found[-1] for line in lines if (found := _FASTTEXT_LABEL.findall(line))]
    if 2 * sum("," not in label and ";" not in label for label in labels) >= len(lines):
        return fasttext_table(file, _FASTTEXT_LABEL)
    if 2 * len(labels) >= len(lines):
        # `__label__a,some text` is a CSV if it has a header, quotes, semicolons or a third column.
        certain = (
            certain
            or not _FASTTEXT_LABEL.search(lines[0])
            or any(',"' in line for line in lines)
            or all(";" in label for label in labels)
            or all(line.count(",") - line.count(", ") > 1 for line in lines)
        )
        if not certain:
            return fasttext_table(file, _FASTTEXT_COMMA)
    return delimited_table(file, head, wanted, certain=certain) or plain_table(file)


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


def plain_table(file: TextFile) -> Sheet:
    # A lone carriage return ends a line only in a file where that is the usual ending.
    start = file.start(limits.SAMPLE_CHARACTERS, newline="")
    newline = "\n" if start.count("\n") >= start.count("\r") - start.count("\r\n") else None

    def records(_: Tally) -> Iterator[Record]:
        for number, line in enumerate(file.lines(newline), 1):
            yield Record(number, [line] if line.strip() else [])

    return Sheet(records, names=["text"], our_names=True)


def fasttext_table(file: TextFile, label: re.Pattern[str]) -> Sheet:
    def records(_: Tally) -> Iterator[Record]:
        for number, line in enumerate(file.lines(), 1):
            line = _BETWEEN_LABELS.sub(r"\1 ", visible(line))
            found = [name.removesuffix(",") for name in label.findall(line)]
            # One label is a cell like any other, which may turn out to be several: `__label__a,b`.
            cells = [label.sub("", line), found[0] if len(found) == 1 else found]
            yield Record(number, cells if line.strip() else [])

    return Sheet(records, names=["text", "label"], our_names=True)


def is_fence(cell: object) -> bool:
    return isinstance(cell, str) and FENCE.fullmatch(cell.rstrip()) is not None


def without_markdown(table: Sheet) -> Sheet:
    """Records are dropped, not lines, because a quoted text may have a fence of its own."""
    piped = (table.separator or "").startswith("|")

    def records(tally: Tally) -> Iterator[Record]:
        for record in table.records(tally):
            if record.cells and is_fence(record.cells[0]) and not any(record.cells[1:]):
                tally.add(FENCES, record.number, line=record.line)
            elif piped and _RULE.fullmatch("|".join(map(str, record.cells))):
                tally.add(_RULES, record.number, line=record.line)
            else:
                yield record

    return replace(table, records=records)
