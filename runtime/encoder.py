"""Text to character ids. docs/format.md specifies this for other runtimes."""

import numpy as np
from numpy.typing import NDArray

PADDING, UNKNOWN, FIRST_CHARACTER = 0, 1, 2

Ids = NDArray[np.int32]
Floats = NDArray[np.float32]


class Encoder:
    def __init__(self, alphabet: str, lowercase: bool, max_chars: int) -> None:
        self._lowercase = lowercase
        self._max_chars = max_chars
        points = [ord(character) for character in alphabet]
        # One spare entry at the end, where every higher code point is clipped to.
        self._table = np.full(max(points) + 2, UNKNOWN, np.int32)
        self._table[points] = range(FIRST_CHARACTER, FIRST_CHARACTER + len(points))

    def __call__(self, text: str) -> Ids:
        """One id for each code point, cut to length and not padded."""
        # Lower-case before cutting: it can lengthen the text, and a sigma's form depends on what follows.
        kept = (text.lower() if self._lowercase else text)[: self._max_chars]
        points = np.frombuffer(kept.encode("utf-32-le", "surrogatepass"), "<i4")
        return self._table.take(points, mode="clip")


def pad(ids: Ids, window: int) -> Ids:
    padded = np.zeros((1, window), np.int32)
    padded[0, : len(ids)] = ids
    return padded
