"""Rewrite texts for a model to learn: add typos and cut spans (data augmentation), and redact secrets."""

import math
import random
import re
import string
from collections import Counter
from collections.abc import Sequence
from itertools import chain

TYPO_RATE = 0.05
_NUMBER_WORDS = re.compile(r"\b(?:(?:two|three|four|five|six|seven|eight|nine|ten)(?: thirty)?)\b")
_DECORATED = 0.15  # of the noisy texts
UNKNOWN_CHARACTER = "\U0010fffd"  # which no alphabet has
_COMMON, _OVER_CHANCE = 3, 20  # a code that so many texts have is no one's secret
_MUCH = 0.15  # of the characters
_MAY_HAVE_SECRET = re.compile(r"[\d@]|\.\w\w|://")
_IN_A_CODE = r"(?-i:[^\W_\u0e00-\U0010ffff])"  # a letter or digit, of the scripts that have spaces
_JOINER = r"[_./+=!@#$%&*-]"  # between those, as in a key or a password
# The commonest top-level domains, less those that are English words.
_DOMAINS = "com|org|net|edu|gov|info|biz|app|dev|xyz|io|ai|co|tv|ly|eu|uk|de|fr|nl|ch|es|pl|ru|cn|jp|br|ca|au"
_SECRET = re.compile(
    r"(?! |(?-i:(?<=[a-zA-Z]))\D|[a-z]++[ ,])(?:"  # for speed: no secret starts at a space or in a plain word
    r"(?<![\w.+'-])[\w.+'-]++@\w[\w-]*+(?:\.[\w-]++)+"  # an e-mail address
    r"|(?:\b[a-z]{2,9}://|\bwww\.)[!-~]*[\w/]"  # a URL, with its scheme or without
    rf"|(?<![a-z\d.-])(?:[a-z\d-]++\.)+(?:(?:{_DOMAINS})\b|[a-z]{{2,6}}(?=/))(?:[/?#][!-~]*\w)?"
    rf"|(?<!{_IN_A_CODE})(?=(?:{_IN_A_CODE}{_JOINER}?){{0,200}}?\d)(?=(?:\d{_JOINER}?)*+{_IN_A_CODE})"
    rf"{_IN_A_CODE}++(?:{_JOINER}{_IN_A_CODE}++)*"  # letters and digits
    r"|\d(?:[\W_]{0,3}\d){4,}[a-z\d]*)",  # five digits or more, however they are grouped
    re.IGNORECASE,
)
_PART = re.compile(r"(?<![^\W_])[^\W\d_]*+\d[^\W_]*")  # of a secret, between punctuation, with a digit
# The group is what belongs to a shape, and so stays.
_DRAWN = re.compile(r"(^\w+://|\bwww\.|(?:\.com|\.org|\.net|(?<=\d)(?:[ap]m|st|[nr]d|th))\b)|[^\W_]", re.I)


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


def redact(texts: Sequence[str], places: Sequence[int] = ()) -> list[str]:
    """Draw new letters and digits for each long number, address or code that under three texts have.

    A model can be searched for what it learnt, so it learns only their shape. A text's place seeds the draw.
    """
    having = [at for at, text in enumerate(texts) if _MAY_HAVE_SECRET.search(text) and _SECRET.search(text)]
    found = [{*_SECRET.findall(text)} for text in {_tidied(texts[at]) for at in having}]
    uses, changed = Counter(chain(*found)), [*texts]
    part_uses = Counter(part for tokens in found for part in {*_PART.findall(" ".join(tokens))})

    def is_common(part: str) -> bool:  # and not by chance, as a short group of a phone number's digits is
        return part_uses[part.lower()] >= _COMMON + int(_OVER_CHANCE * len(found) * 0.1 ** len(part))

    def hidden(token: re.Match[str]) -> str:
        if uses[_tidied(token[0])] >= _COMMON:
            return token[0]
        # An error number stays, though a time or a count beside it makes the whole a rare one.
        kept = {at for part in _PART.finditer(token[0]) if is_common(part[0]) for at in range(*part.span())}
        return _DRAWN.sub(lambda one: one[0] if one[1] or one.start() in kept else drawn(one[0]), token[0])

    def drawn(character: str) -> str:
        return generator.choice(string.digits if character.isdigit() else string.ascii_lowercase)

    for at in having:
        generator = random.Random(places[at] if places else at)
        changed[at] = _SECRET.sub(hidden, texts[at])
    return changed


def redaction_notes(texts: Sequence[str], redacted: Sequence[str]) -> list[str]:
    """Return a note if so much was drawn again that the labels may depend on it."""
    before, after = ("".join(own[:1000]) for own in (texts, redacted))
    if sum(map(str.__ne__, before, after)) <= _MUCH * len(before):
        return []
    cause = "much of the text is numbers, addresses or codes, which are learnt only by their shape"
    return [f"{cause}: if they decide the labels and are no secret, add --no-redact"]


def _tidied(text: str) -> str:
    return " ".join(text.lower().split())
