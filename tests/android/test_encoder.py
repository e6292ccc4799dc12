"""The Java library turns a text into the ids and the window that Python does."""

import json
import sys
import unicodedata

import pytest
from android.jvm import probe

from svdcnn.runtime.encoder import Encoder

from support import ROOT
from typing_styles import ALPHABET, FOLDING, STYLES, TEXTS, awkward_texts

pytestmark = pytest.mark.android

GOLDEN = json.loads((ROOT / "docs" / "golden.json").read_text("utf-8"))
# Unicode moved these in or out of Cased or Case_Ignorable between its versions 13 and 16.
RECLASSIFIED = set("\u0295\u10fc\u1734\ua7f2\ua7f3\ua7f4\uab69\U0001171e")


@pytest.mark.parametrize(("language", "lower_i"), [("en", "i"), ("tr", "ı")])
@pytest.mark.parametrize("encoder", GOLDEN["encoders"] + GOLDEN["folded_encoders"])
def test_golden_ids(encoder, language, lower_i):
    texts = [case["text"] for case in encoder["cases"]]
    found = probe("encode", options=[f"-Duser.language={language}"], texts=texts, **encoder)
    assert found["lower_i"] == lower_i  # the locale took hold
    assert found["ids"] == [case["ids"] for case in encoder["cases"]]
    assert found["truncated"] == [case["truncated"] for case in encoder["cases"]]


def test_golden_windows():
    assert probe("windows", cases=GOLDEN["windows"]) == [case["window"] for case in GOLDEN["windows"]]


def test_every_character_alone_and_beside_a_sigma():
    known = [c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c) not in ("Cn", "Co", "Cs")]
    skipped = RECLASSIFIED | set(probe("unassigned", texts=known))
    characters = [each for each in known if each not in skipped]
    assert len(characters) > 140_000
    texts = [f"{each}Σ a{each}Σ aΣ{each} aΣ{each}a" for each in characters]
    settings = {"alphabet": "".join(known), "lowercase": True, "max_chars": 99}
    encode = Encoder(**settings)
    found = probe("encode", texts=texts, **settings)["ids"]
    assert [text for text, ids in zip(texts, found, strict=True) if ids != encode(text).tolist()] == []


def test_each_way_of_typing_gives_the_same_ids():
    typed = [style(text) for text in TEXTS for style in STYLES.values()]
    settings = {"alphabet": ALPHABET, "lowercase": True, "max_chars": 99, "folding": FOLDING}
    expected = [Encoder(**settings)(text).tolist() for text in TEXTS for _ in STYLES]
    assert probe("encode", texts=typed, **settings)["ids"] == expected


@pytest.mark.parametrize("length", [1, 9, 400])
def test_folding_is_python_s_for_every_character_and_awkward_mixtures(length):
    texts = awkward_texts(3000)
    if length > 9:
        points = [point for point in range(sys.maxunicode + 1) if not 0xD800 <= point < 0xE000]
        texts += [" ".join(map(chr, points[at : at + 16])) for at in range(0, len(points), 16)]
    settings = {"alphabet": ALPHABET, "lowercase": True, "max_chars": length, "folding": FOLDING}
    encode, found = Encoder(**settings), probe("encode", texts=texts, **settings)
    assert [text for text, ids in zip(texts, found["ids"], strict=True) if ids != encode(text).tolist()] == []
    assert found["truncated"] == [*map(encode.is_truncated, texts)]
