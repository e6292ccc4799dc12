"""Several labels in one cell, and how to tell them from one label that has a comma of its own."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from svdcnn.corpus import limits
from svdcnn.corpus.labels import label_key
from svdcnn.corpus.records import normal, to_str

# How Python, NumPy and JSON write a list into one cell of a CSV.
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_WRITTEN_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_ITEM})\s*(?:,\s*)?)+[\])}}]")
_NUMBER_LIST = re.compile(r"\[\d+(, *\d+){2,}\]")
_LABEL_STUDIO = re.compile(r"""\[?\{\s*["'](choices|taxonomy|rating)["']""")
_BRACKETED = re.compile(r"\([^()]*\)")
# Rarest within a name first. doccano joins labels with "#", which also ends "C#".
_SEPARATORS = tuple(map(re.compile, (r"\n", r"\|", r"(?<=\S)#(?=\w)", "[;；]", "[,，、]")))


def chosen(value: object) -> list[str] | None:
    """Return the labels in one of Label Studio's answers, or None if this is not one."""
    match value:
        case {"choices": list(choices)} | {"taxonomy": list(choices)}:
            # A label in a tree of them is given as its path.
            return ["/".join(map(to_str, path if isinstance(path, list) else [path])) for path in choices]
        case {"rating": rating}:
            return [to_str(rating)]
        case [dict() as only]:
            return chosen(only)
    return None


def written_list(cell: str) -> list[str] | None:
    """Return the labels of a list that was written into a cell, or None if the cell is not one."""
    if cell.startswith("__label__") and len(words := cell.replace(",", " ").split()) > 1:
        return words if all(word.startswith("__label__") for word in words) else None
    if _LABEL_STUDIO.match(cell):
        return chosen(literal(cell))
    if not _WRITTEN_LIST.fullmatch(cell):
        return None
    # NumPy writes no commas, and Python would then join the strings into one.
    items = literal(f"[{','.join(re.findall(_ITEM, cell))}]")
    return [normal(item) for item in items] if isinstance(items, list) else None


def literal(cell: str) -> object:
    """Return the value that JSON or Python wrote as this text, or None if neither did."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with (
        suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError),
        warnings.catch_warnings(action="ignore"),  # about a backslash that escapes nothing
    ):
        return ast.literal_eval(cell)
    return None


def _cut(cell: str) -> list[str]:
    """Split a cell at the first kind of separator that it has, other than within parentheses."""
    masked = _BRACKETED.sub(lambda match: "_" * len(match[0]), cell)
    for separator in _SEPARATORS:
        if cuts := [match.start() for match in separator.finditer(masked)]:
            spans = zip([-1, *cuts], [*cuts, len(cell)], strict=True)
            return [part for start, end in spans if (part := cell[start + 1 : end].strip())]
    return [cell]


def _parts(cell: str) -> list[str]:
    if (items := written_list(cell)) is not None:
        return items
    if cell[:1] + cell[-1:] in ("[]", "{}") and not re.search(r"[\[\]{}]", cell[1:-1]):
        inner = cell[1:-1].strip()
        return inner.split() if re.fullmatch(r"[\d ]+", inner) else _cut(inner)
    return _cut(cell)


class Splitter:
    """Judges a cell by the others in the sample."""

    def __init__(self, cells: Iterable[str], *, decimal_comma: bool) -> None:
        self._decimal_comma = decimal_comma
        self._alone: set[str] = set()
        self._joined_in: defaultdict[str, set[str]] = defaultdict(set)
        for cell in cells:
            self._alone.add(label_key(cell))
            if len(parts := _parts(cell)) > 1:
                for part in parts:
                    self._joined_in[label_key(part)].add(label_key(cell))

    def split(self, cell: str) -> list[str]:
        """Return a cell's labels. Beside "Arts, Culture|Sport", "Arts, Culture" is one label."""
        return [cell] if label_key(cell) in self._joined_in else _parts(cell)

    def is_unsupported(self, parts: list[str]) -> bool:
        """Whether these parts are only ever seen together, as the words of one name would be."""
        return not any(self._stands_alone(part) or self._partners(part) > 1 for part in parts)

    def is_several(self, cell: str) -> bool:
        """Whether other rows show that this cell is several labels, where a row should have one."""
        if len(parts := _parts(cell)) < 2 or (self._decimal_comma and re.fullmatch(r"\d+,\d+", cell)):
            return False
        if _NUMBER_LIST.fullmatch(cell):
            return True
        if cell[0] + cell[-1] == "[]":  # "[0, 10]" may be a range
            return any(self._stands_alone(f"[{part}]") for part in parts)
        # A tag such as "urgent" is never alone, but goes with many labels. So does the end of "Yes, partly".
        enough = 3 if ", " in cell else 2
        others = [part for part in parts if not self._stands_alone(part)]
        return len(others) < len(parts) and all(self._partners(part) >= enough for part in others)

    def meet(self, label: str) -> None:
        """Remember a label that first stands alone after the sample, which is evidence too."""
        if len(self._alone) < limits.REMEMBERED_LABELS and len(label) <= limits.REMEMBERED_LABEL_CHARACTERS:
            self._alone.add(label_key(label))

    def _stands_alone(self, part: str) -> bool:
        return label_key(part) in self._alone

    def _partners(self, part: str) -> int:
        return len(self._joined_in.get(label_key(part), ()))
