"""Ranking, shrinking and federating, on the networks that have a table of n-grams."""

import json
import random
from functools import cache

import numpy as np
import pytest

from svdcnn import Checkpoint, Classifier, export_model, train_model
from svdcnn.layers import federate_model, shrink_model
from svdcnn.layers.cli import main, shrink_main
from svdcnn.layers.federated import cli as federate

from support import assert_one_line
from words import KEYWORDS, overlapping_rows, write_made_up_rows

NEW_LABEL = {"new": ["password", "login"]}
MODELS = {
    "default": (KEYWORDS, {}),
    "one column": ({label: KEYWORDS[label] for label in ("-1", "2")}, {}),
    "wide": (KEYWORDS | {letter: [4 * letter] for letter in "abcdefghijklmnopq"}, {"max_size": "100KB"}),
    "convs": (KEYWORDS, {"arch": "svdcnn-ngram", "width": 0.125, "length": 48, "steps": 20}),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory, train_quickly):
    """A function that returns a training and its data, and trains each kind once."""

    @cache
    def model(kind):
        (keywords, options), folder = MODELS[kind], tmp_path_factory.mktemp("table")
        data = write_made_up_rows(folder / "data.csv", each=300 // len(keywords), keywords=keywords)
        return train_quickly(data, folder / "model.safetensors", folds=0, **options), data

    return model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", ["default", pytest.param("convs", marks=pytest.mark.slow)])
def test_the_table_is_ranked_as_critical(call, model, kind):
    done, data = model(kind)
    survey = json.loads(call(main, done.path, "--data", data, "--rows", 60, "--json").stdout)
    harms = {layer["name"]: layer["harm"] for layer in survey["ranking"]["layers"]}
    assert harms["bag.table"] > 0.15 and ("stages.0.0" in harms) == (kind == "convs")
    assert "already learnt 60 of the 60" in survey["notes"][-1]


@pytest.mark.parametrize(
    ("kind", "size"), [("default", 30_000), pytest.param("convs", 70_000, marks=pytest.mark.slow)]
)
def test_shrinking_cuts_the_table_to_the_size(call, model, kind, size):
    done, data = model(kind)
    arguments = "--max-size", size, "--steps", 60, "--method", "even", "--json"
    shrunk = json.loads(call(shrink_main, done.path, "--data", data, "-o", "small", *arguments).stdout)
    assert shrunk["before"]["exported_bytes"] > 1.5 * size and shrunk["after"]["accuracy"] > 0.9
    sizes = [export_model("small", format=name, int8=True, data=data).bytes for name in ("tflite", "onnx")]
    assert 0.9 * size < max(sizes) <= size and bool(Checkpoint.load("small").initial) == (kind == "convs")
    assert Classifier.load("small-int8.tflite").predict("qzx vbn kkj").unsure


def test_shrinking_refuses_data_that_lacks_a_label(call, model, tmp_path):
    arguments = (
        "--data",
        write_made_up_rows(keywords=MODELS["one column"][0]),
        "--max-size",
        "30KB",
        "-o",
        "small",
    )
    done = call(shrink_main, model("default")[0].path, *arguments)
    assert done.returncode == 1 and not (tmp_path / "small").exists()
    assert "has no rows of '10', which the smaller model would forget" in done.stderr.splitlines()[-1]


def test_shrinking_is_not_scored_on_rows_that_it_goes_on_to_learn(model):
    generator = random.Random(0)
    rows = [
        ("".join(generator.choices("parcelthnks", k=12)), generator.choice([*KEYWORDS])) for _ in range(300)
    ]
    shrunk = shrink_model(model("default")[0], rows, None, 40_000, steps=250)
    assert shrunk.steps == 250 and shrunk.after.accuracy < 0.7


@pytest.mark.parametrize("kind", ["one column", "wide", "convs"])
def test_flat_dropout_sends_fewer_bytes_and_still_teaches_a_new_label(model, quick_ranges, kind):
    done = model(kind)[0]
    data = write_made_up_rows(keywords=dict([*MODELS[kind][0].items()][:3]) | NEW_LABEL, each=40)
    tuned = federate_model(done, data, test=data, clients=2, rounds=7, dropout="flat:20")
    whole = federate_model(done, data, clients=2, rounds=1, local_steps=1, dropout="none").rounds[0]
    assert tuned.rounds[0].bytes_down < 0.85 * whole.bytes_down
    assert tuned.rounds[0].bytes_up < 0.85 * whole.bytes_up
    assert tuned.accuracy_before < 0.8 and tuned.test_accuracy > 0.9
    assert tuned.checkpoint.config.labels[-1] == "new"


def test_new_labels_do_not_take_the_texts_of_labels_that_no_client_has(quick_training):
    def split(rows):
        return rows[: len(rows) * 6 // 8], rows[len(rows) * 6 // 8 :]

    def accuracy(checkpoint, rows):
        best = checkpoint.logits([text for text, _ in rows]).argmax(1)
        return np.mean(np.array(checkpoint.config.labels)[best] == [label for _, label in rows])

    (old, new), (old_tests, new_tests) = split(overlapping_rows()), split(overlapping_rows(seed=1))
    first = train_model(old, folds=0, max_size="30KB").checkpoint
    tuned = federate_model(first, new, clients=2, rounds=10).checkpoint
    # All eight labels share their words. With no rehearsal, the two new ones take nearly every text.
    assert accuracy(tuned, old_tests) > 0.35 and accuracy(tuned, new_tests) > 0.5


def test_a_ranked_plan_says_that_it_needs_convs(call, model):
    done, data = model("default")
    refused = call(federate.main, done.path, "--data", data, "-o", "out", "--dropout", "ambient:1")
    assert_one_line(refused, "--arch svdcnn-ngram")
