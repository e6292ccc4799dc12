"""Text to character ids. docs/formats.md specifies this for other runtimes."""

import re
from codecs import utf_32_le_encode
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.runtime.folding import DOT_ABOVE, MAX_REPLACEMENT, STRANGER, SYLLABLES, jamo_of, read_folding

PADDING, UNKNOWN, FIRST_CHARACTER = 0, 1, 2
MAX_ALPHABET = 65_536

Ids = NDArray[np.int32]
Floats = NDArray[np.float32]

_INT32 = np.dtype("<i4")
_UNKNOWN = chr(UNKNOWN)
_TWO_UNKNOWNS = 2 * _UNKNOWN


class Encoder:
    """With a `folding`, text is normalised by that map, and `lowercase` plays no part."""

    def __init__(self, alphabet: str, lowercase: bool, max_chars: int, folding: str = "") -> None:
        self._rule = (
            _Folded(alphabet, folding, max_chars) if folding else _AsTyped(alphabet, lowercase, max_chars)
        )

    def __call__(self, text: str) -> Ids:
        """The text's ids, cut to length and not padded."""
        return np.frombuffer(bytearray(self._rule.encode(text)), _INT32)

    def joined(self, texts: Iterable[str], gap: int) -> tuple[Ids, Ids]:
        """Return all the texts' ids in one array, with `gap` of padding after each, and their lengths."""
        parts = [*map(self._rule.encode, texts)]
        lengths = np.fromiter(map(len, parts), np.int32, len(parts)) // 4
        return np.frombuffer(bytes(4 * gap).join([*parts, b""]), _INT32), lengths

    def is_truncated(self, text: str) -> bool:
        """Return whether the ids leave out part of the text. The closing space is no part of the text."""
        return self._rule.is_truncated(text)

    def padded(self, text: str, window: Callable[[int], int]) -> Ids:
        """As `pad(ids, window(len(ids)))`, but quicker, and read-only."""
        ids = self._rule.encode(text)
        length = window(len(ids) // 4)
        return np.ndarray((1, length), _INT32, ids.ljust(4 * length, b"\0"))


def pad(ids: Ids, window: int) -> Ids:
    padded = np.zeros((1, window), np.int32)
    padded[0, : len(ids)] = ids
    return padded


class _AsTyped:
    """Version 1: one id for each code point."""

    def __init__(self, alphabet: str, lowercase: bool, max_chars: int) -> None:
        self._lowercase = lowercase
        self._max_chars = max_chars
        points = [ord(character) for character in alphabet]
        # One spare entry at the end, where every higher code point is clipped to.
        self._table = np.full(max(points) + 2, UNKNOWN, _INT32)
        self._table[points] = range(FIRST_CHARACTER, FIRST_CHARACTER + len(points))

    def encode(self, text: str) -> bytes:
        # Lower-case before cutting: it can lengthen the text, and a sigma's form depends on what follows.
        kept = (text.lower() if self._lowercase else text)[: self._max_chars]
        points = np.frombuffer(kept.encode("utf-32-le", "surrogatepass"), _INT32)
        return self._table.take(points, mode="clip").tobytes()

    def is_truncated(self, text: str) -> bool:
        start = text[: self._max_chars + 1]  # lower-casing never shortens a text
        return len(start.lower() if self._lowercase else start) > self._max_chars


class _Folded:
    """Version 2. Ids are held as strings, with chr(id) for each, so that str's own methods do the work."""

    def __init__(self, alphabet: str, folding: str, max_chars: int) -> None:
        self._max_chars = max_chars
        self._table = _Table(alphabet, folding)
        self._space = self._table.ids_of(" ")
        self._two_spaces = 2 * self._space
        marks = self._table.ids_of(read_folding(folding).marks)
        self._marks = re.compile(f"[{re.escape(marks)}]+") if marks else None
        self._ascii = _ascii_tables(self._table, marks)
        self._dot = self._table.ids_of(DOT_ABOVE)
        self._dotted = (self._table.ids_of("i"), _UNKNOWN)
        # Later text can reorder a last run of marks, but nothing before it. A last space may end the text.
        self._enough = max_chars + len(marks) + 1
        self._piece = max_chars + 64

    def encode(self, text: str) -> bytes:
        ids = self._read(text)
        if ids == self._space:
            return b""
        if ids[-1] != self._space:
            ids += self._space
        return utf_32_le_encode(ids[: self._max_chars], "surrogatepass")[0]

    def is_truncated(self, text: str) -> bool:
        ids_per_character = 1 if self._ascii and text.isascii() else MAX_REPLACEMENT
        if len(text) * ids_per_character < self._max_chars:
            return False
        return len(self._read(text).removesuffix(self._space)) > self._max_chars

    def _read(self, text: str) -> str:
        """Return the ids from the opening space to the text's end, or to a little past the cut."""
        ids, start = self._space, 0
        # A piece at a time, so that a huge text is read no further than the cut.
        while len(ids) <= self._enough and (piece := text[start : start + self._piece]):
            start += self._piece
            if self._ascii and piece.isascii():
                ids += piece.encode().translate(*self._ascii).decode("latin-1")
            else:
                ids += piece.translate(self._table)
                if self._marks:
                    ids = self._marks.sub(self._in_order, ids)
            while self._two_spaces in ids:
                ids = ids.replace(self._two_spaces, self._space)
            while _UNKNOWN in ids and _TWO_UNKNOWNS in ids:  # one character is much the quicker to look for
                ids = ids.replace(_TWO_UNKNOWNS, _UNKNOWN)
        return ids

    def _in_order(self, run: re.Match[str]) -> str:
        marks = set(run[0])
        if run.string[run.start() - 1] in self._dotted:
            marks.discard(self._dot)
        return "".join(sorted(marks))


class _Table(dict[int, str]):
    """Each code point's ids, for str.translate. It fills as characters are met, to keep loading quick."""

    _MOST_KEPT = 50_000

    def __init__(self, alphabet: str, folding: str) -> None:
        self._ids = {character: chr(index) for index, character in enumerate(alphabet, FIRST_CHARACTER)}
        self._replacements = read_folding(folding).replacements

    def ids_of(self, characters: str) -> str:
        return "".join([self._ids.get(character, _UNKNOWN) for character in characters])

    def __missing__(self, point: int) -> str:
        if point in SYLLABLES:
            ids = self.ids_of(jamo_of(point))
        elif point in self._replacements:
            ids = _UNKNOWN.join(map(self.ids_of, self._replacements[point].split(STRANGER)))
        else:
            ids = self.ids_of(chr(point))
        if len(self) < self._MOST_KEPT:
            self[point] = ids
        return ids


def _ascii_tables(table: _Table, marks: str) -> tuple[bytes, bytes] | None:
    """The arguments of bytes.translate, which is four times as fast as str's. None if they cannot serve."""
    ascii_ids = [table[point] for point in range(128)]
    if any(len(ids) > 1 or ids > "\xff" or ids in marks for ids in ascii_ids if ids):
        return None
    dropped = bytes(point for point, ids in enumerate(ascii_ids) if not ids)
    return bytes(ord(ids or "\0") for ids in ascii_ids).ljust(256, b"\0"), dropped


def check_alphabet(alphabet: str) -> None:
    if not isinstance(alphabet, str) or not is_unicode(alphabet) or len(set(alphabet)) < len(alphabet):
        raise SvdcnnError("the alphabet must be a string with no repeated character")
    require_int("the alphabet's size", len(alphabet), 1, MAX_ALPHABET)


def is_unicode(text: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in text)
