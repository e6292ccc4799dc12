import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svdcnn.runtime.encoder import Encoder
from svdcnn.runtime.manifest import Manifest

from support import ROOT

GOLDEN = json.loads((ROOT / "docs" / "golden.json").read_text("utf-8"))


@pytest.mark.parametrize(
    "golden", GOLDEN["encoders"] + GOLDEN["folded_encoders"], ids=lambda golden: ascii(golden["alphabet"][:3])
)
def test_golden_ids(golden):
    encode = Encoder(golden["alphabet"], golden["lowercase"], golden["max_chars"], golden.get("folding", ""))
    assert [encode(case["text"]).tolist() for case in golden["cases"]] == [
        case["ids"] for case in golden["cases"]
    ]
    assert [encode.is_truncated(case["text"]) for case in golden["cases"]] == [
        case["truncated"] for case in golden["cases"]
    ]


def test_golden_windows():
    rest = {
        "name": "",
        "parameters": 0,
        "precision": "",
        "labels": ("a", "b"),
        "alphabet": "a",
        "lowercase": True,
    }
    for case in GOLDEN["windows"]:
        sizes = {key: case[key] for key in ("length", "margin", "step")}
        assert Manifest(**rest, **sizes, max_chars=1).window(case["characters"]) == case["window"]


@given(st.lists(st.characters(), min_size=1, unique=True), st.text(), st.booleans(), st.integers(1, 20))
def test_the_encoder_follows_its_specification(alphabet, text, lowercase, max_chars):
    text = "".join(alphabet[::2]) + text
    kept = (text.lower() if lowercase else text)[:max_chars]
    expected = [alphabet.index(each) + 2 if each in alphabet else 1 for each in kept]
    encode = Encoder("".join(alphabet), lowercase, max_chars)
    assert encode(text).tolist() == expected
    ids, lengths = encode.joined([text, "", text], 2)
    assert ids.tolist() == [*expected, 0, 0, 0, 0, *expected, 0, 0]
    assert lengths.tolist() == [len(kept), 0, len(kept)]
    assert encode.is_truncated(text) == (kept != (text.lower() if lowercase else text))
