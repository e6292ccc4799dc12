"""The core's encoder and answers against golden.json and Python's, and its accuracy on public test sets."""

import ctypes
import json
import random
import unicodedata
from ctypes import byref, c_double, c_size_t
from functools import cache

import numpy as np
import pytest
from core.golden_models import MULTIPLIERS, answer_model, encoder_model, summing_model
from hypothesis import given
from hypothesis import strategies as st

from svdcnn.base import SvdcnnError
from svdcnn.corpus import Corpus, read_labels
from svdcnn.export.check import choose_texts
from svdcnn.export.lower import lower
from svdcnn.export.pipeline import choose_scheme, convert, finish
from svdcnn.models import Checkpoint
from svdcnn.runtime import Classifier, native
from svdcnn.runtime.encoder import Encoder
from svdcnn.runtime.native import Core

from support import FIXTURES, ROOT, require_tool, shared
from typing_styles import ALPHABET, FOLDING, awkward_texts

pytestmark = pytest.mark.core

GOLDEN = json.loads((ROOT / "docs" / "golden.json").read_text())
ENCODERS = GOLDEN["encoders"] + GOLDEN["folded_encoders"]
SHORT = [
    {"alphabet": ALPHABET, "folding": FOLDING, "lowercase": True, "max_chars": most} for most in (1, 2, 5)
]


@pytest.fixture(autouse=True, scope="module")
def compiler():
    require_tool("cc")


@cache
def encoders():
    return [
        (
            Core(encoder_model(each)),
            Encoder(each["alphabet"], each["lowercase"], each["max_chars"], each.get("folding", "")),
        )
        for each in ENCODERS + SHORT
    ]


def utf8(text):
    return text.encode("utf-8", "surrogatepass")


def is_truncated(core, text):
    core(utf8(text))
    return core._answer.truncated == 1


def test_golden_ids():
    for entry, (core, _) in zip(ENCODERS, encoders(), strict=False):
        assert [core.encode(utf8(case["text"])) for case in entry["cases"]] == [
            case["ids"] for case in entry["cases"]
        ]
        assert [is_truncated(core, case["text"]) for case in entry["cases"]] == [
            case["truncated"] for case in entry["cases"]
        ]


def assert_same_ids(texts):
    for core, encode in encoders():
        assert [core.encode(utf8(text)) for text in texts] == [encode(text).tolist() for text in texts]
        assert [is_truncated(core, text) for text in texts] == [*map(encode.is_truncated, texts)]


@given(st.text(st.characters() | st.sampled_from("ΣΣaiİ'.  \u0307\u0301\u0323\u0345\u200b한")))
def test_any_text_gets_python_s_ids(text):
    assert_same_ids([text])


def test_so_do_awkward_ones_and_every_character_that_a_map_may_list():
    points = [*range(0x20000), *range(0x2F800, 0x2FA20), *range(0xE0000, 0xE0200), 0x10FFFF]
    texts = ["a".join(map(chr, points[start : start + 8])) for start in range(0, len(points), 8)]
    for core, encode in (encoders()[1], encoders()[len(ENCODERS) - 1]):
        assert [core.encode(utf8(text)) for text in texts] == [encode(text).tolist() for text in texts]
    assert_same_ids(awkward_texts(300))


@given(
    st.lists(st.sampled_from(b"a\x00\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xc3\xe0\xe2\xf0\xf4\xf5\xff")).map(bytes)
)
def test_invalid_utf_8_reads_as_python_replaces_it(text):
    for core, encode in encoders():
        assert core.encode(text) == encode(text.decode(errors="replace")).tolist()


@pytest.mark.parametrize("max_chars", [143, 144, 145, 256, 272, 4096])
@pytest.mark.parametrize("kind", ["folded", "many-marks", "sigmas"])
def test_a_table_sums_a_long_text_in_pieces_as_the_format_says(kind, max_chars):
    marks = "".join(filter(unicodedata.combining, map(chr, range(0x300, 0x1E00))))
    alphabet = {"folded": ALPHABET, "many-marks": f" ai{marks}", "sigmas": " aσς"}[kind]
    folding = "" if kind == "sigmas" else f"{marks}Z" if kind == "many-marks" else FOLDING
    settings = {"alphabet": alphabet, "lowercase": True, "max_chars": max_chars, "folding": folding}
    numbers, runs = np.random.default_rng(0), (1, 3, 16)
    codes, table = (
        numbers.integers(1, 131_063, len(alphabet) + 2),
        numbers.integers(-127, 128, (997, 20), "i1"),
    )
    codes[0] = table[0] = 0
    core, encode = Core(summing_model(settings, codes, table, runs)), Encoder(**settings)

    generator = random.Random(0)
    pieces = [*awkward_texts(50), "a" * 100, " " * 200, "aΣ", "Σ" + "'" * 150, marks[::-1]]
    texts = ["".join(generator.choices(pieces, k=count)) for count in range(0, 400, 5)]
    for text in [*texts, *("a" * count + "\u0301\u0300 " for count in range(120, 290))]:
        ids = encode(text)
        ahead = np.lib.stride_tricks.sliding_window_view(codes[np.pad(ids, (0, 16))], 16)
        hashes = (ahead * MULTIPLIERS).cumsum(1)[:, np.array(runs) - 1]
        sums = table[hashes % len(table)].sum((0, 1))
        assert np.rint(core(utf8(text)) * np.sqrt(len(ids) + 1)).tolist() == sums.tolist()
        assert is_truncated(core, text) == encode.is_truncated(text)


def test_a_table_s_workspace_does_not_grow_with_the_model_s_length():
    models = [encoder_model(SHORT[0] | {"max_chars": length}) for length in (512, 4096, 8192)]
    assert len({Core(model).workspace_size for model in models}) == 1


def answer_of(core, text):
    core(text)
    answer, count = core._answer, core._model.labels

    def array(address, kind, size):
        return list((kind * size).from_address(address))

    ranking = array(answer.ranking, ctypes.c_uint32, count)
    assert answer.label == ranking[0] and answer.unsure == (not answer.given_count)
    scores = array(answer.scores, c_double, count)
    return (
        ranking,
        [scores[label] for label in ranking],
        array(answer.given, ctypes.c_uint32, answer.given_count),
    )


def test_golden_answers():
    for entry in GOLDEN["answers"]:
        for case in entry["cases"]:
            ranking, scores, chosen = answer_of(Core(answer_model(entry, case)), b"any text")
            assert [entry["labels"][label] for label in ranking] == case["ranked"]
            assert scores == pytest.approx(case["scores"], abs=1e-9)
            assert [entry["labels"][label] for label in chosen] == case["labels"]


def test_the_api_refuses_bad_arguments():
    content, library = (FIXTURES / "model-v1.svdcnn").read_bytes(), native._library()
    core = Core(content)
    model, (workspace, size, answer) = byref(core._model), core._rest
    assert library.svdcnn_predict(model, b"a", c_size_t(1), workspace, c_size_t(size.value - 1), answer) == 6
    assert library.svdcnn_predict(model, None, c_size_t(1), workspace, size, answer) == 7
    assert [library.svdcnn_set_threshold(model, c_double(each)) for each in (1.5, np.nan, 1)] == [7, 7, 0]
    assert answer_of(core, b"red light")[2] == [] and not library.svdcnn_label(model, 3)
    shifted = ctypes.create_string_buffer(b"." + content)
    assert library.svdcnn_load(model, byref(shifted, 1), c_size_t(len(content))) == 5
    assert library.svdcnn_predict(model, b"a", c_size_t(1), workspace, size, answer) == 7
    with pytest.raises(SvdcnnError, match="no avx kernels"):
        Core(content, "avx")


@pytest.mark.parametrize("name", ["built-in", "massive", "ag_news"])
def test_it_agrees_with_int8_tflite_and_keeps_the_accuracy(name):
    if name == "built-in":
        checkpoint, data, texts = Checkpoint.load(), "massive", []
    else:
        labels = "data/ag_news/classes.txt" if name == "ag_news" else "checkpoints/massive-svdcnn9.labels"
        checkpoint, data = (
            Checkpoint.load(shared(f"checkpoints/{name}-svdcnn9"), labels=read_labels(shared(labels))),
            name,
        )
        texts = choose_texts(checkpoint.model.config, Corpus(shared(f"data/{name}/train.csv"))).calibration
    rows = list(Corpus(shared(f"data/{data}/test.csv")))
    scheme = choose_scheme(checkpoint, lower(checkpoint.model), texts)

    def labels_of(content, engine=None):
        classifier = Classifier(content, engine=engine)
        return np.array(classifier.labels)[classifier.logits_many(row.text for row in rows).argmax(1)]

    ours, lite = (finish(checkpoint, scheme, format).content for format in ("svdcnn", "tflite"))
    found, truth = labels_of(ours, "svdcnn-native"), np.array([row.label for row in rows])
    in_float = 0.893 if name == "ag_news" else np.mean(labels_of(convert(checkpoint).content) == truth)
    assert len(ours) < len(lite) and np.mean(found == labels_of(lite)) >= 0.99
    assert np.mean(found == truth) >= in_float - 0.003
