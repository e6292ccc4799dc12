"""Excel workbooks.

Even in read-only mode, openpyxl's `load_workbook` keeps every string and a dictionary for each row. So its
parsers are driven from here, one row at a time.
"""

import tempfile
import warnings
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.corpus import limits
from svdcnn.corpus.cells import quote
from svdcnn.corpus.header import Wanted, named_header
from svdcnn.corpus.table import Record, Table, Tally, take_sample

_NS = f"{{{SHEET_MAIN_NS}}}"
_UNCALCULATED = "save the workbook from a spreadsheet program: a formula has no saved value in {}"


def workbook_table(path: Path, wanted: Wanted) -> Table:
    sheets = []
    with _open(path) as book:
        for sheet, relation in book.reader.parser.find_sheets():
            if sample := take_sample(path, book.records(relation.target, Tally())):
                # A cover sheet often comes first.
                rank = (sheet.state not in ("visible", None), named_header(sample, wanted) is None)
                sheets.append((rank, sheet.name, relation.target))
    if not sheets:
        raise SvdcnnError(f"{path} has only empty sheets: put one text in each row")
    _, title, part = min(sheets, key=lambda sheet: sheet[0])
    others = ", ".join(quote(name) for _, name, _ in sheets if name != title)

    def records(tally: Tally) -> Iterator[Record]:
        with _open(path) as book:
            yield from book.records(part, tally)

    return Table(records, notes=(f"read the sheet {quote(title)} and ignored {others}",) if others else ())


class _Book:
    def __init__(self, reader: Any, scratch: IO[bytes]) -> None:
        self.reader = reader
        self._strings = _SharedStrings(reader, scratch)
        with warnings.catch_warnings(action="ignore"):  # about features that we do not read
            reader.read_manifest()
            reader.read_workbook()
            apply_stylesheet(reader.archive, reader.wb)  # only its style tells a date from a number

    def records(self, part: str, tally: Tally) -> Iterator[Record]:
        book = self.reader.wb
        parser = WorkSheetParser(
            None, self._strings, data_only=True, epoch=book.epoch, date_formats=book._date_formats
        )
        for row in _children(self.reader.archive, part, "sheetData"):
            number, cells = parser.parse_row(row)
            if any(map(_is_uncalculated, row)):
                tally.add(_UNCALCULATED, number)
            parser.row_dimensions.clear()
            values = {cell["column"]: cell["value"] for cell in cells if cell["value"] is not None}
            yield Record(number, [_plain(values.get(index + 1)) for index in range(max(values, default=0))])


@contextmanager
def _open(path: Path) -> Iterator[_Book]:
    try:
        with path.open("rb") as file, tempfile.TemporaryFile() as scratch:
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            if sum(part.file_size for part in reader.archive.infolist()) > limits.WORKBOOK_UNPACKED_BYTES:
                raise SvdcnnError(
                    f"{path} unpacks to more than {limits.WORKBOOK_UNPACKED_BYTES:,} bytes: "
                    "save the texts as CSV"
                )
            yield _Book(reader, scratch)
    except SvdcnnError:
        raise
    except Exception as error:  # a damaged workbook can raise almost any type
        raise SvdcnnError(
            f"{path} is not a readable xlsx workbook ({first_line(error)}): unpack it if it is an archive, "
            "or save it again as xlsx or CSV"
        ) from error


def _is_uncalculated(cell: Element) -> bool:
    """Libraries write a formula without its result, and take any text that begins with "=" for one."""
    return cell.find(f"{_NS}f") is not None and cell.get("t") != "str" and not cell.findtext(f"{_NS}v")


def _plain(value: object) -> object:
    return unescape(value).replace("\r\n", "\n") if isinstance(value, str) else value


def _children(archive: Any, part: str, tag: str) -> Iterator[Element]:
    """The children of the element named `tag`, each dropped from the tree once it has been used."""
    parent, depth = None, 0
    with archive.open(part) as file:
        for event, node in iterparse(file, ("start", "end")):
            if parent is None:
                parent = node if node.tag == _NS + tag else None
            elif node is parent:
                return
            else:
                depth += 1 if event == "start" else -1
                if depth == 0:
                    yield node
                    parent.clear()


class _SharedStrings:
    """The workbook's table of strings, copied to a scratch file as far as it has been asked for."""

    def __init__(self, reader: Any, scratch: IO[bytes]) -> None:
        self._unread = self._parse(reader)
        self._scratch = scratch
        self._offsets = array("I", [0])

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
        for item in _children(reader.archive, reader.package.find(SHARED_STRINGS).PartName[1:], "sst"):
            # Text with mixed formatting is in runs. Phonetic guides have text too, which is not the cell's.
            yield "".join(piece.findtext(f"{_NS}t", "") for piece in (item, *item.findall(f"{_NS}r")))
