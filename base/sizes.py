"""Sizes, as the paper counts them and as people type them."""

import re
from decimal import Decimal

from svdcnn.base.errors import SvdcnnError

MAX_SIZE = 10**15
STORAGE_FORMULA = "S = parameters × 4 ÷ 1024², as the paper counts storage."

_UNITS = {
    **dict.fromkeys(("", "b", "byte"), 1),
    **dict.fromkeys(("kb", "kilobyte"), 1000),
    **dict.fromkeys(("mb", "megabyte"), 1000**2),
    **dict.fromkeys(("gb", "gigabyte"), 1000**3),
    "kib": 1024,
    "mib": 1024**2,
    "gib": 1024**3,
}
_SIZE = re.compile(r"(?P<number>[\d.][\d.,_' ]{0,30}?) ?(?P<unit>[a-z]*)", re.ASCII | re.IGNORECASE)
_NUMBER = re.compile(r"(\d*|[1-9]\d{0,2}([,_' ])\d{3}(\2\d{3})*)(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,\d\d?")  # where it cannot be a comma between thousands


def storage_mb(parameters: int) -> float:
    """The paper's S: four bytes a parameter, in units of 1024² bytes."""
    return parameters * 4 / 1024**2


def parse_size(size: str | int | float) -> int:
    """Bytes, from such as "800 KB", "0.8mb", "1 MiB", "800,000" or 800000. KB is 1,000 and KiB 1,024.

    What could be read in two ways is refused. Part of a byte is dropped.
    """
    shown = f"{size!r:.40}"
    typed = str(int(size) if isinstance(size, float) and size.is_integer() and size >= 1000 else size)
    match = _SIZE.fullmatch(" ".join(typed.split()))
    if not match:
        raise SvdcnnError(f'{shown} is not a size: write it as "800 KB", "1.5 MiB" or a count of bytes')
    number, unit = match["number"], match["unit"].lower()
    scale = _UNITS.get(unit.removesuffix("s") if "byte" in unit else unit)
    if unit in ("k", "m", "g"):
        letter = unit.upper()
        raise SvdcnnError(f"{shown} could count in 1,000s or in 1,024s: write {letter}B or {letter}iB")
    if scale is None:
        raise SvdcnnError(f"{shown} has an unknown unit: use B, KB, MB, GB, KiB, MiB or GiB")
    if _DECIMAL_COMMA.fullmatch(number) and scale > 1:
        number = number.replace(",", ".")
    if not _NUMBER.fullmatch(number):
        raise SvdcnnError(
            f"{shown} has an unclear number: use a point for decimals, and commas only between thousands"
        )
    if scale == 1 and "." in number:
        raise SvdcnnError(f"{shown} is not a whole number of bytes: drop the point, or add a unit such as MB")
    # Much of the world reads 1,500 MB as one and a half. Nobody means that of KB: no model is so small.
    if scale > 1024 and re.fullmatch(r"\d+,\d{3}", number):
        raise SvdcnnError(
            f"{shown} could be {number.replace(',', '')} or {number.replace(',', '.')}: write one of those"
        )
    count = int(Decimal(re.sub("[,_' ]", "", number)) * scale)
    if not 1 <= count <= MAX_SIZE:
        raise SvdcnnError(f"{shown} is not from 1 to {MAX_SIZE:,} bytes")
    return count


def format_size(count: int) -> str:
    """For people, in 1,000s: "512 B", "854.0 KB", "2.93 MB"."""
    for unit, scale, decimals in (("B", 1, 0), ("KB", 10**3, 1), ("MB", 10**6, 2)):
        if abs(round(count / scale, decimals)) < 1000:
            return f"{count / scale:.{decimals}f} {unit}"
    return f"{count / 10**9:,.2f} GB"
