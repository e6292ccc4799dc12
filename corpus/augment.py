"""Change a text as people might have typed it, to train on and to score with: data augmentation."""

import math
import random
import re
import string

TYPO_RATE = 0.05
_NUMBER_WORDS = re.compile(r"\b(?:(?:two|three|four|five|six|seven|eight|nine|ten)(?: thirty)?)\b")
_DECORATED = 0.15  # of the noisy texts
UNKNOWN_CHARACTER = "\U0010fffd"  # which no alphabet has


def mistyped(text: str, generator: random.Random, rate: float = TYPO_RATE) -> str:
    """Drop, double, replace or swap each letter, with the probability `rate`."""
    letters, place = list(text), -1
    # The gaps between typos are geometric, so one draw finds the next.
    while (place := place + 1 + int(math.log(1 - generator.random()) / math.log(1 - rate))) < len(letters):
        if not letters[place].isalpha():
            continue
        kind = generator.randrange(4)
        if kind == 3 and place + 1 < len(letters):
            letters[place : place + 2] = letters[place + 1], letters[place]
            place += 1
        elif kind == 2:  # by a letter of the same script
            ascii = letters[place].isascii()
            letters[place] = generator.choice("abcdefghijklmnopqrstuvwxyz" if ascii else text)
        else:
            letters[place] *= 2 * kind if kind < 2 else 1
    return "".join(letters)


def noisy(text: str, generator: random.Random) -> str:
    """Return the text with typos. Now and then it gains a number or an emoji, or digits in place of words."""
    text = _NUMBER_WORDS.sub(lambda _: _number(generator, 2), text) if generator.random() < 0.5 else text
    return mistyped(decorated(text, generator) if generator.random() < _DECORATED else text, generator)


def decorated(text: str, generator: random.Random) -> str:
    """Add a number, a time or an emoji, none of which says what a text is about."""
    added, words = generator.choice([_number(generator, 7)] * 2 + [UNKNOWN_CHARACTER]), text.split()
    words.insert(generator.choice([len(words), generator.randint(0, len(words))]), added)
    return " ".join(words)


def _number(generator: random.Random, longest: int) -> str:
    digits = "".join(generator.choices(string.digits, k=generator.randint(1, longest)))
    return f"{digits[:2]}:{generator.randrange(0, 60, 5):02}" if generator.random() < 0.4 else digits


def words_of(text: str, spaced: bool) -> list[str]:
    return (text.split() if spaced else list(text)) or [text]


def span(text: str, spaced: bool, generator: random.Random) -> str:
    """Return two or more of its words in a row, and more often few than many."""
    words = words_of(text, spaced)
    count = round(2 * max(1, len(words) / 2) ** generator.random())
    start = generator.randint(0, max(0, len(words) - count))
    return (" " if spaced else "").join(words[start : start + count])


def thinned(words: list[str], generator: random.Random) -> list[str]:
    """Return a span of 40 to 100% of the words, with up to a quarter of those dropped."""
    count = max(1, round(len(words) * generator.uniform(0.4, 1.0)))
    start = generator.randint(0, len(words) - count)
    kept, dropped = words[start : start + count], generator.uniform(0, 0.25)
    return [word for word in kept if generator.random() >= dropped] or kept


def splice(words: list[str], other: list[str], generator: random.Random) -> int:
    """Put a few of the `other` words somewhere among these. Return how many."""
    added = thinned(other, generator)
    added = added[generator.randrange(len(added)) :]
    place = generator.randint(0, len(words))
    words[place:place] = added
    return len(added)
