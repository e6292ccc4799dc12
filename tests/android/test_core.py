"""The Java Classifier on the C core, in the app that has no LiteRT."""

from functools import partial

import pytest
from android import jvm
from android.jvm import largest_gap
from android.trained import export_with_texts

from support import small_checkpoint, texts_for
from typing_styles import awkward_texts

pytestmark = pytest.mark.android

probe = partial(jvm.probe, engine="core")

# Java's own conversions to UTF-8 would change a NUL, an emoji and half a surrogate pair.
AWKWARD = ["", " ", "TITLE İ ß", "a\0b", "😀 e\u0301 it’s", "a\ud800b", "a\udc00", "word " * 300_000]
TEXTS = [*texts_for(small_checkpoint().model.config), *AWKWARD, *awkward_texts(100)]


@pytest.mark.parametrize("name", ["demo", "svdcnn", "svdcnn-ngram", "multi-label", "odd-labels"])
def test_python_s_answers_for_each_network_and_awkward_texts(models, name):
    model = models / f"{name}.svdcnn"
    found = probe("predict", file=model, texts=TEXTS)
    assert largest_gap(found, model, TEXTS) < 1e-5
    assert {each["unsure"] for each in found} == {True, False}


def test_python_s_probabilities_on_real_texts(tmp_path):
    model = tmp_path / "model.svdcnn"
    texts = export_with_texts("ag_news", "int8", model, 300)
    gap = largest_gap(probe("predict", file=model, texts=texts), model, texts)
    print(f"largest gap in a probability: {gap:.1e}")
    assert gap < 1e-5


def test_a_threshold_replaces_the_file_s(models):
    model = models / "multi-label.svdcnn"
    assert largest_gap(probe("predict", file=model, texts=TEXTS, threshold=0.3), model, TEXTS, 0.3) < 1e-5


def test_threads_share_a_classifier_until_one_closes_it(models):
    model, texts = models / "svdcnn.svdcnn", TEXTS[:40] * 10
    assert probe("share", file=model, texts=texts) == [probe("predict", file=model, texts=texts)] * 4
    assert probe("closeUnderLoad", file=model) == ["the classifier is closed"] * 4


def test_a_bad_file_gives_one_line(models):
    expected = {
        "small.tflite": "IOException: small.tflite: not a model for the C core",
        "empty.svdcnn": "IOException: empty.svdcnn: not a model for the C core",
        "cut.svdcnn": "IOException: cut.svdcnn: no svdcnn manifest: the file is cut short",
        "flipped.svdcnn": "IOException: flipped.svdcnn: the file was damaged",
        "newer.svdcnn": "newer",
        "no-network.svdcnn": "IOException: no-network.svdcnn: ",
        "mislabelled.svdcnn": "IllegalStateException: the C core cannot run the model (its labels",
        "svdcnn.svdcnn": "no failure",
    }
    found = probe("failures", files=[models / name for name in expected])
    for message, words in zip(found, expected.values(), strict=True):
        assert words in message.replace("newer.svdcnn", "") and "\n" not in message


def test_the_build_with_litert_refuses_the_core_s_file(models):
    (message,) = jvm.probe("failures", files=[models / "svdcnn.svdcnn"])
    assert "not a TFLite model" in message


def test_no_native_memory_leaks(models):
    growth = probe("leaks", options=["-Xint"], file=models / "svdcnn.svdcnn", predictions=10_000, loads=1000)
    print(growth)
    assert growth["predictions"] < 32_000 and growth["loads"] < 32_000
    assert growth["mappings"] == growth["descriptors"] == 0
    assert growth["left_open"] > 10_000 and growth["mappings_left_open"] == 3
