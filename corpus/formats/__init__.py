"""Tell the formats apart, by content first. A format's module is imported only when a file needs it."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, first_line, os_errors
from svdcnn.corpus import limits
from svdcnn.corpus.decoding import GZIP, TextFile, open_bytes, open_text, suffix_of
from svdcnn.corpus.records import FENCE, File, ReadOptions, Table, visible

JSON_SUFFIXES, YAML_SUFFIXES = (".json", ".jsonl", ".ndjson"), (".yml", ".yaml")

_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
_UNSUPPORTED: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "is an .xls or password-protected workbook: save it as plain xlsx or CSV",
    b"%PDF-": "is a PDF: save the texts as CSV",
    b"SQLite format 3\0": "is an SQLite database: export its table as CSV",
    (b"ARROW1\0", b"\xff\xff\xff\xff"): "is an Arrow file: save it as Parquet or CSV",
    (
        b"7z\xbc\xaf",
        b"Rar!\x1a",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"BZh91AY",
    ): "is compressed: unpack it first",
}
_JSON_START = re.compile(rf'\s*({FENCE.pattern}\s*)?(\[\s*)?\{{\s*"')


def open_table(path: Path, options: ReadOptions) -> Table:
    """Return the table in a file, a folder or a zip archive. A path may go on into an archive."""
    with os_errors("read", path):
        outer = None if path.exists() else next(filter(Path.is_file, path.parents), None)
        mode = (outer or path).stat().st_mode
    if outer:
        from svdcnn.corpus.formats.archive import find_member

        return table_in(find_member(outer, path), options)
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise SvdcnnError(f"{path} is a pipe or a device, which cannot be read twice: save it to a file")
    return table_in(path, options)


def table_in(path: File, options: ReadOptions) -> Table:
    if path.is_dir():
        from svdcnn.corpus.formats.folder import folder_table

        return folder_table(path, options)
    start = _first_bytes(path)
    if start.startswith(_ZIP):
        from svdcnn.corpus.formats.archive import archive_table

        return archive_table(path, options)
    if start.startswith(_PARQUET):
        with needs("pyarrow", path):
            from svdcnn.corpus.formats.parquet import parquet_table

        return parquet_table(path, options)
    file = open_text(path, options.encoding)
    table = text_table(file, options)
    return replace(table, notes=(*file.notes, *table.notes), file=path)


@contextmanager
def needs(package: str, path: File) -> Iterator[None]:
    """Report a failed import with the command that installs the package."""
    try:
        yield
    except ImportError as error:
        raise SvdcnnError(f"{path} needs {package} ({first_line(error)}): pip install {package}") from error


def _first_bytes(path: File) -> bytes:
    """Return the start of a file, or refuse a kind of file that we do not read."""
    with open_bytes(path) as file:
        start = file.read(512)
    if not start:
        raise SvdcnnError(f"{path} is empty: put one text in each row")
    with os_errors("read", str(path)), path.open("rb") as file:
        packed = file.read(2) == GZIP
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:100]:
        raise SvdcnnError(f"{path} is a tar archive: unpack it first")
    if packed and start.startswith((_ZIP, _PARQUET, GZIP)):
        raise SvdcnnError(f"{path} is compressed with gzip, and is not text inside: unpack it first")
    for signature, cause in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise SvdcnnError(f"{path} {cause}")
    return start


def text_table(file: TextFile, options: ReadOptions) -> Table:
    suffix = suffix_of(file.path)
    if suffix in JSON_SUFFIXES or _JSON_START.match(file.start(limits.SAMPLE_CHARACTERS)):
        from svdcnn.corpus.formats.json import json_table

        return json_table(file, options)
    head = _head(file)
    lines = [shown for line in head if (shown := visible(line).strip())]
    if suffix in YAML_SUFFIXES or ("nlu:" in lines and any(line.startswith("- intent:") for line in lines)):
        with needs("PyYAML", file.path):
            from svdcnn.corpus.formats.yaml import yaml_table

        return yaml_table(file, options)

    named_csv = suffix in (".csv", ".tsv")
    certain = named_csv or options.given
    if any("__label__" in line.lower() for line in lines):
        from svdcnn.corpus.formats.fasttext import fasttext_table, has_label_column

        if table := fasttext_table(file, head, certain=certain):
            return table
        certain = certain or has_label_column(head)

    from svdcnn.corpus.formats.csv import csv_table

    if lines and (table := csv_table(file, head, options, certain=named_csv)):
        return table

    from svdcnn.corpus.formats import text

    return (
        text.labelled_table(file, lines, options)
        or (csv_table(file, head, options, certain=True) if lines and certain else None)
        or text.plain_table(file, lines)
    )


def _head(file: TextFile) -> list[str]:
    """Return the first lines, with any Markdown code fence left blank."""
    head: list[str] = []
    size = 0
    for line in file.lines():
        if size > limits.SAMPLE_CHARACTERS or size + len(line) > limits.ROW_CHARACTERS:
            break
        head.append("\n" if FENCE.fullmatch(line.rstrip()) else line)
        size += len(line)
        if len(head) == limits.SAMPLE_ROWS:
            break
    return head
