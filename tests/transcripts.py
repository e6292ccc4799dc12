"""Compare a command's output with what a page of the manual shows."""

import re

import pytest

_NUMBER = re.compile(r"(?<![\w.-])(\d+(?:,\d{3})*(?:\.\d+)?%?)")


def assert_shows(shown, printed):
    """Assert the same words, and nearly the same numbers. A line of `...` stands for any lines."""
    words = _words(printed)
    pieces = [_words(piece) for piece in re.split(r"^\.\.\.$", shown, flags=re.M)]
    position = 0
    for index, piece in enumerate(pieces):
        expected = [*map(_nearly, piece)]
        if index:
            starts = range(position, len(words) - len(piece) + 1)
            starts = starts[-1:] if index == len(pieces) - 1 else starts
            position = next((at for at in starts if words[at : at + len(piece)] == expected), position)
        found = words[position : position + len(piece)]
        assert found == expected, f"the page shows:\n{shown}\nand the command printed:\n{printed}"
        position += len(piece)
    assert not words[position:], f"the page lacks the end of:\n{printed}"


class _Percent(float):
    pass


def _words(text):
    """Return the words and the numbers, without what depends on the clock or the terminal's width."""
    text = re.sub(r"\d[\d,.]* s$|─+", "", text, flags=re.M)
    words = []
    for index, part in enumerate(_NUMBER.split(text)):
        if index % 2:
            kind = _Percent if "%" in part else float if "." in part else int
            words.append(kind(part.replace(",", "").removesuffix("%")))
        else:
            words += part.split()
    return words


def _nearly(word):
    """Allow for rounding, which differs between processors. A count under 200 must be exact."""
    if isinstance(word, _Percent):
        return pytest.approx(word, abs=1)
    if isinstance(word, float):
        return pytest.approx(word, rel=0.01, abs=0.03)
    return pytest.approx(word, rel=0.005) if isinstance(word, int) else word
