"""Names that fit a chart, and still tell its rows apart."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from os.path import commonprefix

from svdcnn.base.terminal import printable
from svdcnn.report.direction import MARK

_WIDEST = 26
_END, _SHORT_END, _MIDDLE, _LEAD_IN = 12, 6, 12, 4


def text_width(text: str) -> int:
    """Return a text's width in Latin letters. A Chinese character or an emoji takes two."""
    from rich.cells import cell_len

    return cell_len(printable(MARK.sub("", text)))


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Shorten the names that are too wide. No two different names come out alike."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[_without_middle(name)].append(name)
    short = {}
    for shortened, group in alike.items():
        for name in group:
            short[name] = shortened if len(group) == 1 else _around_difference(name, group)

    # Numbers tell apart what is left, such as names that differ only by an invisible mark.
    taken: set[str] = set()
    for name in sorted(short, key=lambda name: short[name] != name):
        numbered = (f"{short[name]} ({copy})" if copy > 1 else short[name] for copy in count(1))
        short[name] = next(text for text in numbered if _appearance(text) not in taken)
        taken.add(_appearance(short[name]))
    return short


def _without_middle(name: str) -> str:
    """Cut from the middle, because names of files and layers mostly differ at their ends."""
    return name if text_width(name) <= _WIDEST else f"{_head(name, _END)}…{_tail(name, _END)}"


def _around_difference(name: str, group: list[str]) -> str:
    """Keep both ends, and the place where the name parts from the one most like it."""
    if text_width(name) <= _WIDEST:
        return name
    same = max(len(commonprefix([name, other])) for other in group if other != name)  # noqa: RUF071
    head, tail = _head(name, _SHORT_END), _tail(name, _SHORT_END)
    start = max(len(head), same - len(_tail(name[:same], _LEAD_IN)))
    middle = _head(name[start : len(name) - len(tail)], _MIDDLE)
    before, after = start > len(head), start + len(middle) < len(name) - len(tail)
    return f"{head}{'…' * before}{middle}{'…' * after}{tail}"


def _head(text: str, width: int) -> str:
    used = 0
    for index, letter in enumerate(text):
        if (used := used + text_width(letter)) > width:
            return text[:index]
    return text


def _tail(text: str, width: int) -> str:
    return _head(text[::-1], width)[::-1]


def _appearance(text: str) -> str:
    return " ".join(printable(MARK.sub("", text)).split())
