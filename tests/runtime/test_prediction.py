"""A prediction from any engine is the frozen dataclass that the docs show, though `scores` come on demand."""

import copy
import pickle
from dataclasses import FrozenInstanceError, asdict, replace

import pytest

from svdcnn.runtime import Classifier, Prediction
from svdcnn.runtime.task import LazyPrediction

from support import FIXTURES

FIELDS = ["label", "score", "scores", "unsure", "labels", "truncated"]


@pytest.fixture(
    scope="module",
    params=[("v1.svdcnn", None), ("v1.svdcnn", "svdcnn-wasm"), ("v2.onnx", None), ("v3.tflite", None)],
    ids=str,
)
def predict(request):
    name, engine = request.param
    return Classifier.load(FIXTURES / f"model-{name}", engine=engine).predict


def test_it_compares_and_prints_as_one_that_was_made_by_hand(predict):
    found = predict("red light")
    by_hand = Prediction(*(getattr(found, name) for name in FIELDS))
    assert isinstance(found, Prediction) and found.scores is found.scores
    assert by_hand == predict("red light") == predict("red light") == by_hand
    assert by_hand != predict("blue sky") != predict("red light") != "red"
    assert repr(predict("red light")) == repr(by_hand)


def test_it_pickles_and_copies_without_its_model(predict):
    pickled = pickle.dumps(predict("red light"))
    assert len(pickled) < 300
    for copied in (
        pickle.loads(pickled),
        copy.copy(predict("red light")),
        copy.deepcopy(predict("red light")),
    ):
        assert type(copied) is Prediction and repr(copied) == repr(predict("red light"))


def test_the_dataclass_functions_work_on_it(predict):
    found = predict("red light")
    assert asdict(predict("red light")) == {name: getattr(found, name) for name in FIELDS}
    assert asdict(replace(found, label="other")) == asdict(found) | {"label": "other"}
    for name in FIELDS:
        with pytest.raises(FrozenInstanceError):
            setattr(found, name, None)


def test_the_scores_are_found_once_and_only_when_read():
    calls = []
    found = LazyPrediction.of("a", 1.0, ("a",), False, lambda: calls.append("found") or {"a": 1.0})
    assert (found.label, found.score, found.unsure, calls) == ("a", 1.0, False, [])
    assert (found.scores, found.scores, calls) == ({"a": 1.0}, {"a": 1.0}, ["found"])
