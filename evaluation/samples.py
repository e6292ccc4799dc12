"""Texts to check or time a model on: a seeded sample of a file, or made-up ones."""

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from svdcnn.corpus import Row
from svdcnn.runtime.manifest import MAX_LENGTH

_WORDS = (
    "the of and to in is for on with at by from my you it this that what how when please new today tomorrow "
    "time day week people market price game team report play set turn send find order call show good bad not "
    "very more first last open world home city music light food train money account 7 20 2019"
)


def sample_rows(rows: Iterable[Row], count: int) -> list[Row]:
    """Up to `count` rows in random order, the same on every call. It holds no more than that at once."""
    generator = random.Random(0)
    kept: list[Row] = []
    for seen, row in enumerate(rows):
        place = seen if seen < count else generator.randrange(seen + 1)
        if place < count:
            kept[place : place + 1] = [replace(row, text=row.text[:MAX_LENGTH])]
    generator.shuffle(kept)
    return kept


def made_up_texts(lengths: Iterable[int], alphabet: str, labels: Sequence[str] = ()) -> list[str]:
    """Common words, the words of one label, and now and then a run of the alphabet's characters."""
    generator = random.Random(0)

    def spellable(text: str) -> list[str]:
        return [
            word for word in re.findall(r"[^\W_]+", text.lower()) if all(each in alphabet for each in word)
        ]

    common = spellable(_WORDS)

    def text(length: int) -> str:
        topic = spellable(generator.choice(labels)) if labels else []
        pools = generator.choices([common, topic or common, []], [55, 40, 5], k=length // 2 + 1)
        words = (
            generator.choice(pool) if pool else "".join(generator.choices(alphabet, k=3)) for pool in pools
        )
        return " ".join(words)[:length]

    return [text(length) for length in lengths]
