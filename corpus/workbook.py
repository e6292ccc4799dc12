"""Excel workbooks."""

import tempfile
import warnings
import zipfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.corpus import limits
from svdcnn.corpus.cells import quote
from svdcnn.corpus.header import Wanted, named_header
from svdcnn.corpus.table import Record, Table, Tally, row_error, take_sample


def workbook_table(path: Path, wanted: Wanted) -> Table:
    with _open(path) as book:
        samples = [
            (sheet, sample)
            for sheet in book.worksheets
            if (sample := take_sample(path, _records(path, sheet)))
        ]
    if not samples:
        raise SvdcnnError(f"{path} has only empty sheets: put one text in each row")
    # A cover sheet often comes first.
    chosen, _ = min(
        samples, key=lambda pair: (pair[0].sheet_state != "visible", named_header(pair[1], wanted) is None)
    )
    title = chosen.title
    others = ", ".join(quote(sheet.title) for sheet, _ in samples if sheet is not chosen)

    def records(_: Tally) -> Iterator[Record]:
        with _open(path) as book:
            yield from _records(path, book[title])

    return Table(records, notes=(f"read the sheet {quote(title)} and ignored {others}",) if others else ())


def _records(path: Path, sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some writers state a size that leaves rows out
    rows = sheet.iter_rows(values_only=True)
    for number in range(1, limits.SHEET_ROWS + 2):
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that we do not read
            cells = next(rows, None)
        if cells is None:
            return
        yield Record(number, [_text(cell) if isinstance(cell, str) else cell for cell in cells])
    raise row_error(path, number, f"a sheet has at most {limits.SHEET_ROWS:,} rows; save it as CSV")


def _text(cell: str) -> str:
    return unescape(cell).replace("\r\n", "\n")


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, tempfile.TemporaryFile() as scratch:
            if (
                sum(part.file_size for part in zipfile.ZipFile(file).infolist())
                > limits.WORKBOOK_UNPACKED_BYTES
            ):
                raise SvdcnnError(
                    f"{path} unpacks to more than {limits.WORKBOOK_UNPACKED_BYTES:,} bytes: "
                    "save the texts as CSV"
                )
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            # openpyxl would hold every string of the workbook in memory.
            reader.read_strings = lambda: setattr(reader, "shared_strings", _SharedStrings(reader, scratch))
            with warnings.catch_warnings(action="ignore"):
                reader.read()
            yield reader.wb
    except SvdcnnError:
        raise
    except Exception as error:  # a damaged workbook can raise almost any type
        raise SvdcnnError(
            f"{path} is not a readable xlsx workbook ({first_line(error)}): unpack it if it is an archive, "
            "or save it again as xlsx or CSV"
        ) from error


class _SharedStrings:
    """The workbook's table of strings, copied to a scratch file as far as it has been asked for."""

    def __init__(self, reader: Any, scratch: IO[bytes]) -> None:
        self._unread = self._parse(reader)
        self._scratch = scratch
        self._offsets = array("Q", [0])

    def __getitem__(self, index: int) -> str:
        while index + 1 >= len(self._offsets):
            text = next(self._unread, None)
            if text is None:
                raise IndexError("a cell's text is missing")
            self._scratch.seek(self._offsets[-1])
            self._offsets.append(self._offsets[-1] + self._scratch.write(text.encode()))
        self._scratch.seek(self._offsets[index])
        return self._scratch.read(self._offsets[index + 1] - self._offsets[index]).decode()

    @staticmethod
    def _parse(reader: Any) -> Iterator[str]:
        item, run, text = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("si", "r", "t"))
        with reader.archive.open(reader.package.find(SHARED_STRINGS).PartName[1:]) as part:
            events = iterparse(part, ("start", "end"))
            _, root = next(events)
            for event, node in events:
                if event == "end" and node.tag == item:
                    yield "".join(piece.findtext(text, "") for piece in (node, *node.findall(run)))
                    root.clear()
