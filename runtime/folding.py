"""Make the ways of typing a text into one, and store that rule as a map that needs no Unicode tables.

Unicode's tables are read only to make a new model's map. The encoder follows the stored map, so a model's
ids are the same under every Python and in every runtime. docs/formats.md specifies the map.
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, groupby

from svdcnn.base.errors import SvdcnnError

ALWAYS_KNOWN = " 0123456789"
DOT_ABOVE = "\u0307"
SYLLABLES = range(0xAC00, 0xD7A4)  # Hangul, which is split by arithmetic and never stored

MAX_FOLDING = 65_536  # characters in a stored map, and also the code points that it may list
MAX_REPLACEMENT = 32  # Unicode's longest is 18

# Folded text has no capital letters, which leaves them free to be the stored map's syntax.
STRANGER = "U"  # stands for any character that the alphabet lacks
_SINGLES, _WHOLE, _REPEAT, _END = "SWRZ"
_TO_LETTERS = str.maketrans("0123456789abcdef", "ABCDEFGHIJKLMNOP")
_FROM_LETTERS = str.maketrans("ABCDEFGHIJKLMNOP", "0123456789abcdef")
_ENTRY = re.compile(r"([A-P]{0,6})([SWR])([^A-TV-Z]*)")
_MAP = re.compile(rf"(?P<marks>[^A-Z]*+)(?P<entries>(?:{_ENTRY.pattern})*+){_END}")

# What keyboards and word processors put for ' " and -. Dotless i is here because its capital is I.
_PLAIN = (
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2012\u2013\u2014\u2015\u2212", "-")
    | {"\u0131": "i"}
)
# Cyrillic, Greek, Armenian and phonetic letters, by the Latin letter that each can pass for.
_LOOK_ALIKES = {
    "a": "аАαΑɑ", "b": "ьВвЬβΒ", "c": "сСϲϹ", "d": "ԁԀ", "e": "еЕεΕєЄ", "g": "ɡԍց", "h": "һҺнНΗհ",
    "i": "іІιΙɩ", "j": "јЈϳ", "k": "кКκΚ", "l": "ӏӀ", "m": "мМΜ", "n": "пηΝո", "o": "оОοΟσօՕ",
    "p": "рРρΡ", "q": "ԛԚ", "r": "г", "s": "ѕЅ", "t": "тТτΤ", "u": "υս", "v": "νѵѴ", "w": "ԝԜω",
    "x": "хХχΧ", "y": "уУүҮγΥ", "z": "Ζ", "ae": "æÆ", "oe": "œŒ",
}  # fmt: skip
_NAMED_FOR_A_LETTER = re.compile(
    r".*LATIN (?:SMALL |CAPITAL )?LETTER (?:SMALL CAPITAL )?([A-Z])(?: WITH .*)?"
)
_RARE, _STRAY = 0.0005, 0.1  # of all the characters, and of the plain letter's count
# Invisible, but not of the control or format categories: fillers and variation selectors.
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# The other planes hold only ideographs and private characters, which stay as they are.
_FOLDED_RANGES = (range(0x20000), range(0x2F800, 0x2FA20), range(0xE0000, 0xE01F0))


@dataclass(frozen=True)
class Folding:
    """A stored map, once read."""

    replacements: dict[int, str]  # by code point
    marks: str  # the alphabet's accents and other combining marks


def normalize(text: str) -> str:
    """The text as a new model sees it: with a space at each end, or empty if nothing is left of it."""
    folded = text.translate(_replacements())
    if not folded.isascii():
        folded = _runs_of_marks().sub(_in_order, unicodedata.normalize("NFD", folded))
    words = folded.split()
    return f" {' '.join(words)} " if words else ""


def is_spaced(texts: Sequence[str]) -> bool:
    """Return whether spaces part the words, as they do not in Chinese, Japanese or Thai."""
    sample = "".join(text.strip() for text in texts[:1000])
    return sample.count(" ") > 0.05 * len(sample)


def has_digits(texts: Sequence[str]) -> bool:
    """Return whether enough texts have one to learn from. If not, a number's n-grams are only noise."""
    return 500 * sum(any(map(str.isdigit, text[:500])) for text in texts[:5000]) > len(texts[:5000])


def alphabet_for(texts: Sequence[str], most: int, always: str = "") -> str:
    """Return the space, the digits, `always`, and the commonest characters of the texts: `most` in all."""
    counts, known = Counter("".join(map(normalize, texts))), {*ALWAYS_KNOWN, *always}
    rare = _RARE * counts.total()

    def is_needed(character: str, count: int) -> bool:
        # A stray accent, or a letter of another script, reads as the usual letter, or it would hide its word.
        is_stray = any(counts[usual[0]] > count / _STRAY for usual in _passes_for(character))
        if unicodedata.combining(character) or is_stray:
            return count > max(1, rare)
        # A letter that occurs once stays unknown, so that the unknown id is trained. An emoji is a word.
        category = unicodedata.category(character)
        return category != "Cs" and (count > 1 or category == "So" or f" {character} " in alone)

    alone = {normalize(text) for text in texts if len(text) < 8}
    common = [
        found for found, count in counts.most_common() if found not in known and is_needed(found, count)
    ]
    return "".join(sorted([*known, *common[: max(0, most - len(known))]]))


def folding_for(alphabet: str, *, digits: bool = True) -> str:
    """Return the map that normalises text for this alphabet. A character that it lacks reads as a look-alike.

    Without `digits`, a whole number reads as one unknown character.
    """
    _require_space(alphabet)
    known, replacements = set(alphabet) - set(string.digits * (not digits)), {}

    def known_look_alike(character: str) -> str:
        return next(filter(known.issuperset, _passes_for(character)), "")

    for point in {*_replacements(), *_look_alikes(), *(string.digits + string.ascii_lowercase).encode()}:
        folded = _replacements().get(point, chr(point))
        kept = [each for each in folded if each in known or not unicodedata.combining(each)]
        if not known.issuperset(kept):
            # A capital may look like another letter than its small form does: Η is an H, and η an n.
            by_part = [each if each in known else known_look_alike(each) or each for each in kept]
            nearest = known_look_alike(chr(point)) or by_part
            kept = [*nearest] if known.issuperset(nearest) else kept
        spelt = "".join(each if each in known else STRANGER for each in kept)
        spelt = re.sub(f"{STRANGER}+", STRANGER, spelt)
        unlisted = chr(point) if chr(point) in alphabet else STRANGER
        if spelt != unlisted or chr(point) == STRANGER:
            replacements[point] = spelt
    marks = "".join(each for each in alphabet if unicodedata.combining(each))
    return _write(Folding(replacements, marks))


def check_folding(folding: str, alphabet: str) -> None:
    """Refuse a map that is damaged, too large or made for another alphabet. An empty one means none."""
    if not isinstance(folding, str):
        raise SvdcnnError("the folding must be a string")
    if not folding:
        return
    _require_space(alphabet)
    read_folding(folding)
    if any(not "A" <= each <= "Z" for each in set(folding).difference(alphabet)):
        raise SvdcnnError("the folding is damaged: it gives characters that the alphabet lacks")


@lru_cache(maxsize=4)  # a load checks the map, then builds an encoder from it
def read_folding(folding: str) -> Folding:
    too_large = SvdcnnError(f"the folding is too large: the limit is {MAX_FOLDING:,} characters")
    damaged = SvdcnnError("the folding is damaged: it is not a map of characters")
    if len(folding) > MAX_FOLDING:
        raise too_large
    parts = _MAP.fullmatch(folding)
    if not parts:
        raise damaged
    points: list[int] = []
    texts: list[str] = []
    point = 0
    for letters, kind, text in _ENTRY.findall(parts["entries"]):
        number = int(letters.translate(_FROM_LETTERS), 16) if letters else 0
        if kind == _REPEAT:
            if text or not texts:
                raise damaged
            if len(texts) + number > MAX_FOLDING:
                raise too_large
            added = texts[-1:] * number
        else:
            if kind == _WHOLE and len(text) > MAX_REPLACEMENT:
                raise damaged
            point += number
            added = [text] if kind == _WHOLE else list(text)
        points += range(point, point + len(added))
        texts += added
        point += len(added)
    if len(texts) > MAX_FOLDING:
        raise too_large
    if point > 0x110000 or " " in parts["marks"]:
        raise damaged
    return Folding(dict(zip(points, texts, strict=True)), parts["marks"])


def jamo_of(syllable: int) -> str:
    """A Hangul syllable's two or three letters."""
    rest, last = divmod(syllable - SYLLABLES.start, 28)
    first, vowel = divmod(rest, 21)
    letters = chr(0x1100 + first) + chr(0x1161 + vowel)
    return letters + chr(0x11A7 + last) if last else letters


def _require_space(alphabet: str) -> None:
    if " " not in alphabet:
        raise SvdcnnError("the alphabet of a model that normalises text must have the space")


def _write(folding: Folding) -> str:
    written = [folding.marks]
    end = 0  # the code point after the last one written
    in_singles = False
    for start, count, text in _runs(folding.replacements):
        skip = _letters(start - end)
        if len(text) != 1:
            written.append(skip + _WHOLE + text)
        elif skip or not in_singles:
            written.append(skip + _SINGLES + text)
        else:
            written.append(text)
        in_singles = len(text) == 1
        if in_singles and count < 5:  # shorter spelt out
            written.append(text * (count - 1))
        elif count > 1:
            written.append(_letters(count - 1) + _REPEAT)
            in_singles = False
        end = start + count
    return "".join(written) + _END


def _runs(replacements: dict[int, str]) -> Iterable[tuple[int, int, str]]:
    """The first code point, count and replacement of each run of neighbours that are replaced alike."""
    keys = [(point - index, text) for index, (point, text) in enumerate(sorted(replacements.items()))]
    index = 0
    for (offset, text), run in groupby(keys):
        count = len(list(run))
        yield offset + index, count, text
        index += count


def _letters(number: int) -> str:
    return f"{number:x}".translate(_TO_LETTERS) if number else ""


@cache
def _replacements() -> dict[int, str]:
    """Every code point that folding changes, and every combining mark, but for Hangul's syllables."""
    found = {}
    for point in chain(*_FOLDED_RANGES):
        character = chr(point)
        if point in SYLLABLES or unicodedata.category(character) in ("Cn", "Co", "Cs"):
            continue
        # Twice, since either step can leave work for the other: the sign ㎒ opens into capitals.
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold()).casefold()
        folded = "".join(map(_plain, folded))
        if folded != character or unicodedata.combining(character):
            found[point] = folded
    return found


def _passes_for(character: str) -> list[str]:
    """Return what a character can pass for: a plain letter or digit, and then those of other scripts."""
    if not (plain := _look_alikes().get(ord(character), character.lower() * character.isascii())):
        return []
    others = sorted(_LOOK_ALIKES.get(plain, ""), key=lambda other: other.isupper() != character.isupper())
    return [plain, *map(str.casefold, others)]


@cache
def _look_alikes() -> dict[int, str]:
    """Return, by code point, the plain letter or digit that a character stands in for."""
    found = {ord(other): plain for plain, others in _LOOK_ALIKES.items() for other in others}
    for point in chain(range(0x80, 0x3000), range(0xA720, 0xAB70), range(0x1F100, 0x1F18A)):
        if letter := _NAMED_FOR_A_LETTER.fullmatch(unicodedata.name(chr(point), "")):
            found.setdefault(point, letter[1].lower())
        elif (digit := unicodedata.digit(chr(point), None)) is not None:
            found[point] = str(digit)
    return found


def _plain(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) in ("Cc", "Cf") or _INVISIBLE.match(character):
        return ""
    return _PLAIN.get(character, character)


@cache
def _runs_of_marks() -> re.Pattern[str]:
    marks = "".join(chr(point) for point in _replacements() if unicodedata.combining(chr(point)))
    return re.compile(f"(i?)([{marks}]+)")


def _in_order(run: re.Match[str]) -> str:
    letter, marks = run[1], set(run[2])
    if letter:  # İ folds to an i with a second dot
        marks.discard(DOT_ABOVE)
    return letter + "".join(sorted(marks))
