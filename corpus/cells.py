"""From a cell of any type to a clean string."""

import datetime
import math
import re
import unicodedata
from decimal import Decimal

from svdcnn.corpus import limits

_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# How pandas and JSON write a list into one cell of a CSV.
_WRITTEN_LIST = re.compile(r"""\[(['"])[^'"]*\1(,? *(['"])[^'"]*\3)+\]""")


class CellError(Exception):
    """Says what is wrong with a cell; the caller knows where it is."""


def spell(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float() | Decimal() if math.isnan(value):  # pandas' missing value
            return ""
        case float() | Decimal() if math.isfinite(value) and value == int(value):
            return str(int(value))
        case datetime.datetime() if value.time() == datetime.time():
            return str(value.date())
        case list() | dict():
            return "[…]" if value else ""
        case _:
            return str(value)


def tidy(text: str) -> str:
    if len(text) > limits.ROW_CHARACTERS:
        raise CellError(f"a cell has more than {limits.ROW_CHARACTERS:,} characters; shorten it")
    if not text.isascii():
        if _SURROGATE.search(text):
            raise CellError("it holds half of a surrogate pair, such as a cut emoji; remove that character")
        text = unicodedata.normalize("NFC", _NO_BREAK_SPACE.sub(" ", text))
    return text.strip()


def single(value: object, role: str) -> str:
    if isinstance(value, list | dict):
        raise CellError(f"the {role} is a list or an object; name a column of strings with --{role}")
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise CellError(f"the {role} is binary data; name a column of strings with --{role}") from None
    return spell(value)


def label_of(value: object) -> str:
    if isinstance(value, list):
        labels = {tidy(single(item, "label")) for item in value} - {""}
        label, several = min(labels, default=""), len(labels) > 1
    else:
        label = tidy(single(value, "label"))
        several = label.startswith("[") and _WRITTEN_LIST.fullmatch(label) is not None
    if several:
        raise CellError("it has several labels, and multi-label data is not supported; keep one label a row")
    return label


def quote(cell: str) -> str:
    """A cell as it appears in a one-line message."""
    return repr(cell if len(cell) <= 30 else cell[:29] + "…")
