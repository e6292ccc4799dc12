"""The Java Classifier on the C core, in the app that has no LiteRT."""

import json
from functools import partial

import numpy as np
import pytest
from android import jvm
from android.jvm import largest_gap
from android.trained import export_with_texts
from core.golden_models import answer_model, summing_model

from support import ROOT, small_checkpoint, texts_for
from typing_styles import awkward_texts

pytestmark = pytest.mark.android

probe = partial(jvm.probe, engine="core")

# Java's own conversions to UTF-8 would change a NUL, an emoji and half a surrogate pair.
AWKWARD = ["", " ", "TITLE İ ß", "a\0b", "😀 e\u0301 it’s", "a\ud800b", "a\udc00", "word " * 300_000]
AWKWARD += [" " * 1_000_001 + "wake me at six"]
GOLDEN = json.loads((ROOT / "docs" / "golden.json").read_text("utf-8"))
TEXTS = [*texts_for(small_checkpoint().model.config), *AWKWARD, *awkward_texts(100)]


@pytest.mark.parametrize("name", ["demo", "svdcnn", "svdcnn-ngram", "multi-label", "odd-labels"])
def test_python_s_answers_for_each_network_and_awkward_texts(models, name):
    model = models / f"{name}.svdcnn"
    found = probe("predict", file=model, texts=TEXTS)
    assert largest_gap(found, model, TEXTS) < 1e-5
    assert {each["unsure"] for each in found} == {True, False}


def predictions(jobs, folder):
    """For each model's bytes and its texts, the answer to each text."""
    for number, (model, _) in enumerate(jobs):
        (folder / f"{number}.svdcnn").write_bytes(model)
    files = [{"file": folder / f"{number}.svdcnn", "texts": texts} for number, (_, texts) in enumerate(jobs)]
    return probe("predictJobs", jobs=files)


def test_golden_texts_are_read_as_python_reads_them(tmp_path):
    """Java never sees the core's ids, so these models turn any change of an id into a change of score."""
    entries, numbers, jobs = GOLDEN["encoders"] + GOLDEN["folded_encoders"], np.random.default_rng(0), []
    for entry in entries:
        size = len(entry["alphabet"]) + 2
        table = np.pad(numbers.integers(-1, 2, (size - 1, 16), "i1"), ((1, 0), (0, 0)))
        encoder = {name: value for name, value in entry.items() if name != "cases"}
        jobs.append(
            (summing_model(encoder, np.arange(size), table, (1,)), [case["text"] for case in entry["cases"]])
        )
    for number, (entry, found) in enumerate(zip(entries, predictions(jobs, tmp_path), strict=True)):
        assert largest_gap(found, tmp_path / f"{number}.svdcnn", jobs[number][1]) < 1e-5
        assert [answer["truncated"] for answer in found] == [case["truncated"] for case in entry["cases"]]


def test_golden_answers(tmp_path):
    cases = [(entry, case) for entry in GOLDEN["answers"] for case in entry["cases"]]
    found = predictions([(answer_model(entry, case), ["a"]) for entry, case in cases], tmp_path)
    assert [(answer["labels"], answer["unsure"]) for (answer,) in found] == [
        (case["labels"], case["unsure"]) for _, case in cases
    ]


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
