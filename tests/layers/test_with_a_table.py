"""Ranking, shrinking and federating, on the networks that have a table of n-grams."""

import json
import random

import pytest

from svdcnn import Checkpoint, Classifier, export_model, train_model
from svdcnn.layers import federate_model, shrink_model, survey_model
from svdcnn.layers.cli import shrink_main

from words import KEYWORDS, write_made_up_rows


@pytest.fixture(scope="module", params=["svdcnn-ngram", "ngram"])
def done(request, trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "model.safetensors"
    return train_model(trained / "data.csv", path, arch=request.param, steps=80, folds=0)


@pytest.mark.slow
def test_the_table_is_ranked_as_critical(done, given):
    survey = survey_model(done, given[1], rows=60)
    harms = {layer.name: layer.harm for layer in survey.ranking.layers}
    assert harms["bag.table"] > 0.15 and ("stages.0.0" in harms) == (done.name != "ngram")
    assert "already learnt 60 of the 60" in survey.notes[-1]


@pytest.mark.slow
def test_shrinking_cuts_the_table_to_the_size(call, done, given):
    size = 30_000 if done.name == "ngram" else 70_000
    arguments = "--max-size", size, "--steps", 60, "--method", "even", "--json"
    shrunk = json.loads(call(shrink_main, done.path, "--data", given[1], "-o", "small", *arguments).stdout)
    assert shrunk["before"]["exported_bytes"] > 1.5 * size and shrunk["after"]["accuracy"] > 0.9
    sizes = [
        export_model("small", format=each, int8=True, data=given[1]).bytes for each in ("tflite", "onnx")
    ]
    assert 0.9 * size < max(sizes) <= size and Checkpoint.load("small").initial
    assert Classifier.load("small-int8.tflite").predict("qzx vbn kkj").unsure


def test_shrinking_is_not_scored_on_rows_that_it_goes_on_to_learn(trained):
    generator = random.Random(0)
    rows = [
        ("".join(generator.choices("parcelthnks", k=12)), generator.choice([*KEYWORDS])) for _ in range(300)
    ]
    first = train_model(trained / "data.csv", arch="ngram", steps=1, folds=0)
    assert shrink_model(first, rows, None, 40_000, steps=250).after.accuracy < 0.7


def test_clients_teach_it_a_new_label(done, given):
    data = write_made_up_rows(keywords=KEYWORDS | {"new": ["password", "login"]})
    tuned = federate_model(done, data, test=data, clients=3, rounds=12)
    assert tuned.accuracy_before < 0.8 and tuned.test_accuracy > 0.9
    assert tuned.checkpoint.model.config.labels[-1] == "new"
