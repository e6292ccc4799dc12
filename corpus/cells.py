"""From a cell of any type to a clean string."""

import datetime
import math
import re
import unicodedata
from decimal import Decimal

from svdcnn.corpus import limits

_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")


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
        case [str() | int() as only]:
            return spell(only)
        case list() | dict():
            return "[…]" if value else ""
        case _:
            return str(value)


def visible(text: str) -> str:
    """Without a terminal's colour codes, or the NULs that pad a fixed-width export."""
    return (_COLOUR_CODE.sub("", text) if "\x1b" in text else text).replace("\0", "")


def normal(text: str) -> str:
    text = visible(text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _NO_BREAK_SPACE.sub(" ", text)).strip().strip("\u200b\ufeff")
    return text.strip()


def tidy(text: str) -> str:
    """`normal`, for a cell that is about to be used."""
    if len(text) > limits.ROW_CHARACTERS:
        raise CellError(f"a cell has more than {limits.ROW_CHARACTERS:,} characters; shorten it")
    if not text.isascii() and _SURROGATE.search(text):
        raise CellError("it holds half of a surrogate pair, such as a cut emoji; remove that character")
    return normal(text)


def single(value: object, role: str) -> str:
    if isinstance(value, list | dict):
        raise CellError(f"the {role} is a list or an object; name a column of strings with --{role}")
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise CellError(f"the {role} is binary data; name a column of strings with --{role}") from None
    return spell(value)


def quote(cell: str) -> str:
    """A cell as it appears in a one-line message."""
    return repr(cell if len(cell) <= 30 else cell[:29] + "…")
