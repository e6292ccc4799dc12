"""New models read the same text alike, however it was typed."""

import string

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from svdcnn import Classifier, SvdcnnError
from svdcnn.export.pipeline import classifier_for
from svdcnn.models import Checkpoint
from svdcnn.runtime.encoder import UNKNOWN, Encoder
from svdcnn.runtime.folding import alphabet_for, check_folding, folding_for, normalize

from support import FIXTURES
from typing_styles import ALPHABET, FOLDING, STYLES, TEXTS, awkward_texts

ENCODE = Encoder(ALPHABET, True, 2000, FOLDING)


def spelt(ids):
    return "".join("?" if each == UNKNOWN else ALPHABET[each - 2] for each in ids)


@pytest.mark.parametrize("style", STYLES)
def test_each_way_of_typing_gives_the_same_ids(style):
    assert [spelt(ENCODE(STYLES[style](text))) for text in TEXTS] == [normalize(text) for text in TEXTS]


def test_the_built_in_model_gives_the_same_scores_however_a_text_is_typed():
    classifier = classifier_for(Checkpoint.load(), int8=True)
    for text in TEXTS[:4]:
        assert all(classifier.predict(typed(text)) == classifier.predict(text) for typed in STYLES.values())
    assert classifier.predict("wake me at 6:45").label == "alarm_set"


def test_a_version_1_file_still_reads_text_as_it_was_typed():
    classifier = Classifier.load(FIXTURES / "model-v1.tflite")
    assert classifier.predict(" red light").scores != classifier.predict("red light").scores


def test_digits_are_known_even_if_the_data_has_none():
    alphabet = alphabet_for(["aa bb"], 100)
    assert UNKNOWN not in Encoder(alphabet, True, 99, folding_for(alphabet))("0123456789 ９²")


def test_without_digits_any_number_reads_as_one_unknown_character():
    encode = Encoder(ALPHABET, True, 99, folding_for(ALPHABET, digits=False))
    assert {spelt(encode(f"at {number}")) for number in ("6", "48213", "９²", "٤٢", "😊")} == {" at ? "}


@given(st.one_of(st.text(), st.sampled_from(awkward_texts(300))))
def test_the_stored_map_agrees_with_unicode_s_tables(text):
    assume(not any(map(str.isupper, {*text} - {*string.ascii_uppercase})))  # Η looks like H, but η like n
    assert ENCODE(text).tolist() == ENCODE(normalize(text)).tolist()


@pytest.mark.parametrize("typed", ["frée prïzé", "frее рrizе", "FRΕΕ ΡRΙΖΕ", "ꜰʀᴇᴇ ᴘʀɪᴢᴇ", "🅵🆁🅴🅴 prɨƶe"])
def test_a_stray_accent_or_look_alike_reads_as_the_plain_letter(typed):
    alphabet = alphabet_for(["a free prize for you"] * 500 + ["café", "touché", "рrе рrе"], 100)
    encode = Encoder(alphabet, True, 99, folding_for(alphabet))
    assert encode(typed).tolist() == encode("free prize").tolist()


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("вам новый приз, хорошо быть", "Bam Hoвый npиз, xopóшo быTb"),
        ("νέο δώρο και τώρα", "vέo δώpo KAI tώpa"),
    ],
)
def test_a_latin_look_alike_reads_as_the_letter_of_the_models_own_script(text, typed):
    alphabet = alphabet_for([text] * 500 + ["a cap"], 100)
    encode = Encoder(alphabet, True, 99, folding_for(alphabet))
    assert encode(typed).tolist() == encode(text).tolist()


def test_a_language_keeps_its_own_accents_and_letters():
    for texts, one, other in (
        (["où est la crème ou pas"], "où", "ou"),
        (["сон и рост", "a copy"], "со", "co"),
    ):
        alphabet = alphabet_for(texts * 20, 100)
        encode = Encoder(alphabet, True, 99, folding_for(alphabet))
        assert encode(one).tolist() != encode(other).tolist()


@pytest.mark.parametrize("length", [1, 2, 7, 30])
def test_a_cut_text_is_the_start_of_the_whole(length):
    short = Encoder(ALPHABET, True, length, FOLDING)
    for text in awkward_texts(200):
        text = " " * (60 + length) + text  # so that it is read in several pieces
        assert short(text).tolist() == ENCODE(text)[:length].tolist()
        assert short.is_truncated(text) == (len(ENCODE(text)) - 1 > length)


@pytest.mark.parametrize("gap", [0, 1, 70, 500])
def test_the_closing_space_and_trailing_spaces_are_no_truncation(gap):
    short = Encoder("ab ", True, 4, folding_for("ab "))
    assert not short.is_truncated("aba" + " " * gap)
    assert short.is_truncated("aba" + " " * gap + "b")


@pytest.mark.parametrize("folding", ["S", "BRZ", "SaPPPPPPRZ", "PPPPPPSaZ", "SqZ", "SaZZ", " Z", 7])
def test_a_damaged_map_is_refused(folding):
    with pytest.raises(SvdcnnError, match="folding"):
        check_folding(folding, "a ")
