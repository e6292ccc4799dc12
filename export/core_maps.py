"""The encoder of a .svdcnn file: maps from code points that stand in for Unicode's tables."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

import numpy as np

from svdcnn.runtime import core_file
from svdcnn.runtime.encoder import FIRST_CHARACTER, UNKNOWN
from svdcnn.runtime.folding import DOT_ABOVE, STRANGER, SYLLABLES, read_folding
from svdcnn.runtime.manifest import Manifest

Numbers = tuple[int, ...]
Place = Callable[[bytes], int]  # adds an array to the file, and gives its offset

_UNLISTED = (2 * UNKNOWN,)
_CASED, _CASE_IGNORABLE = (4,), (6,)
_SKIPS, _REPEATS, _RISES = 1, 2, 4
_ENTRIES_A_PAGE = 16
_JAMO = [*range(0x1100, 0x1113), *range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]
_WITH_CASE = (*range(0x20000), *range(0xE0000, 0xE1000))  # no other plane has cased or ignorable characters


def write_encoder(manifest: Manifest, place: Place) -> core_file.Encoder:
    ids = {character: index for index, character in enumerate(manifest.alphabet, FIRST_CHARACTER)}
    characters = _characters(manifest, ids)
    quick = (characters.get(point, _UNLISTED) for point in range(128))
    ascii = [each[0] // 2 if len(each) == 1 and each[0] % 2 == 0 and each[0] < 2**17 else 0 for each in quick]
    space, letter_i, dot_above, sigma, final_sigma = (ids.get(each, UNKNOWN) for each in f" i{DOT_ABOVE}σς")
    sigmas = manifest.lowercase and not manifest.folding and sigma != final_sigma
    return core_file.Encoder(
        folded=bool(manifest.folding),
        max_chars=manifest.max_chars,
        vocabulary=FIRST_CHARACTER + len(ids),
        space=space,
        letter_i=letter_i,
        dot_above=dot_above,
        final_sigma=final_sigma,
        ascii_at=place(np.array(ascii, "<u2").tobytes()),
        characters=_write_map(characters, place),
        cases=_write_map(_cases() if sigmas else {}, place),
    )


def _characters(manifest: Manifest, ids: Mapping[str, int]) -> dict[int, Numbers]:
    """Each code point's ids, doubled, plus 1 for a mark."""
    texts = {ord(character): character for character in ids}
    numbers = {character: 2 * index for character, index in ids.items()}
    if not manifest.folding:
        texts |= _lower_case() if manifest.lowercase else {}
        return {
            point: tuple(numbers.get(each, 2 * UNKNOWN) for each in text) for point, text in texts.items()
        }
    folding = read_folding(manifest.folding)
    numbers |= {mark: numbers[mark] + 1 for mark in folding.marks if mark in numbers}
    found: dict[int, Numbers] = {point: (numbers[character],) for point, character in texts.items()}
    for point, text in folding.replacements.items():
        found[point] = tuple(
            2 * UNKNOWN if each == STRANGER else numbers.get(each, 2 * UNKNOWN) for each in text
        )
    # Syllables are split by arithmetic, which leaves their places free for the jamo.
    return found | {
        point: (numbers.get(chr(jamo), 2 * UNKNOWN),) for point, jamo in zip(SYLLABLES, _JAMO, strict=False)
    }


@cache
def _lower_case() -> dict[int, str]:
    return {point: lower for point in _WITH_CASE if (lower := chr(point).lower()) != chr(point)}


@cache
def _cases() -> dict[int, Numbers]:
    """Python tells no character's case properties, but they show in the sigma that follows it."""
    found: dict[int, Numbers] = {}
    for point in _WITH_CASE:
        if f"a{chr(point)}Σ".lower().endswith("ς"):
            found[point] = _CASED if f"{chr(point)}Σ".lower().endswith("ς") else _CASE_IGNORABLE
    return found


def _write_map(listed: Mapping[int, Numbers], place: Place) -> core_file.Map:
    pages, entries, end = [], bytearray(), 0
    for index, (first, span, rises, numbers) in enumerate(_runs(listed)):
        if index % _ENTRIES_A_PAGE == 0:
            pages.append((first, len(entries)))
            end = first
        flags = _SKIPS * (first > end) + _REPEATS * (span > 1) + _RISES * rises
        fields = [8 * len(numbers) + flags] + [first - end] * (first > end) + [span] * (span > 1)
        for number in (*fields, *numbers):
            while number >= 0x80:
                entries.append(number & 0x7F | 0x80)
                number >>= 7
            entries.append(number)
        end = first + span
    index_of = np.array([*pages, (0, len(entries))], "<u4")
    index_of[:, 1] += place(bytes(entries))
    return core_file.Map(len(pages), place(index_of.tobytes()))


def _runs(listed: Mapping[int, Numbers]) -> Iterator[tuple[int, int, bool, Numbers]]:
    """Neighbours that have the same numbers, or whose ids rise by one: first, span, rises and numbers."""
    first, span, rises = 0, 0, False
    for point in sorted(point for point, numbers in listed.items() if numbers != _UNLISTED):
        if span and point == first + span:
            rises = listed[point] != listed[first] if span == 1 else rises
            if listed[point] == tuple(number + 2 * span * rises for number in listed[first]):
                span += 1
                continue
        if span:
            yield first, span, rises and span > 1, listed[first]
        first, span = point, 1
    if span:
        yield first, span, rises and span > 1, listed[first]
