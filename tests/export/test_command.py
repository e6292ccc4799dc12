import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from svdcnn.base import SvdcnnError
from svdcnn.export import export_model
from svdcnn.export.check import agreement
from svdcnn.export.cli import main
from svdcnn.export.pipeline import convert
from svdcnn.models import Checkpoint
from svdcnn.runtime import Classifier, inspect_model
from svdcnn.runtime.task import MultiLabel

from support import FIXTURES, LABELS, assert_one_line, run, small_checkpoint, texts_for


@pytest.fixture(scope="module")
def checkpoint():
    return small_checkpoint(length=128)


@pytest.fixture(autouse=True)
def folder(checkpoint, quick_check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checkpoint.save("model.safetensors")


def write_data(checkpoint, count=60):
    """Labelled with the model's own answers, in another letter case."""
    classifier = Classifier.load(export_model("model.safetensors", "teacher.onnx").path)
    texts = [text.strip() for text in texts_for(checkpoint.model.config, count + 1)[1:]]
    rows = [json.dumps({"text": text, "label": classifier.predict(text).label.upper()}) for text in texts]
    Path("data.jsonl").write_text("\n".join(rows))


def test_the_first_command_needs_no_file_and_repeats_its_bytes():
    done = run("svdcnn-export", "--format", "tflite", "--int8", env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert done.returncode == 0 and "XNNPACK" not in done.stderr
    content = Path("massive-svdcnn9-int8.tflite").read_bytes()
    assert content == convert(Checkpoint.load(), int8=True).content  # in this process, which has one thread
    for words in (
        "checkpoint's ranges",
        "made-up texts",
        f"{len(content):,}",
        "S = P·4/1024²",
        "agreement",
    ):
        assert words in done.stdout
    classifier = Classifier(content)
    assert classifier.predict("set an alarm for seven tomorrow").label == "alarm_set"
    assert "MASSIVE" in classifier.manifest.credit


def test_json_reports_the_check(call, checkpoint):
    write_data(checkpoint)
    done = call(main, "model.safetensors", "--data", "data.jsonl", "-o", "m.ONNX", "--json")
    found = json.loads(done.stdout)
    assert (found["format"], found["bytes"]) == ("onnx", Path("m.ONNX").stat().st_size)
    assert found["check"].pop("largest_error") < 1e-4
    scores = {"agreement": 1, "accuracy": 1, "pytorch_accuracy": 1}
    assert found["check"] == {
        "engine": "onnxruntime",
        "texts": 60,
        "made_up": False,
        "reference": "PyTorch",
        **scores,
    }


def test_json_says_what_a_gpu_takes(call, checkpoint):
    static, resizable = (
        json.loads(call(main, "model.safetensors", "--json", *more).stdout)["placement"]["gpu"]
        for more in (["--window", 96], [])
    )
    assert "convs" in static and resizable == []


def test_an_onnx_file_works_alone_in_an_empty_folder(tmp_path):
    expected = Classifier.load(export_model("model.safetensors", format="onnx").path).predict("red")
    (tmp_path / "empty").mkdir()
    assert Classifier.load(shutil.move("model.onnx", tmp_path / "empty")).predict("red") == expected
    assert sorted(each.name for each in tmp_path.iterdir()) == ["empty", "model.safetensors"]


def test_one_conv_op_a_layer_and_no_transpose():
    ops = inspect_model(export_model("model.safetensors").path).ops
    assert (ops["DEPTHWISE_CONV_2D"], ops["CONV_2D"]) == (
        8,
        1 + 8 + 3 + 1,
    )  # stem, pointwise, shortcuts, head
    assert "TRANSPOSE" not in ops


def test_one_row_is_not_calibrated_on(call):
    Path("one.csv").write_text("text,label\nthe red light,red\n")
    done = call(main, "model.safetensors", "--int8", "--data", "one.csv")
    assert "warning: too few texts to calibrate on: the data has 1" in done.stderr
    assert Classifier.load("model-int8.tflite").manifest.precision == "int8-weights"


def test_group_norm_stays_float_and_says_so(call):
    small_checkpoint(norm="group", length=128).save("model.safetensors")
    done = call(main, "model.safetensors", "--int8", "--window", 96, "-o", "m.tflite")
    manifest = Classifier.load("m.tflite").manifest
    assert "GroupNorm" in done.stderr and (manifest.precision, manifest.length) == ("float32", 128)


def test_below_the_floor_the_old_file_is_kept(call, tmp_path, monkeypatch):
    monkeypatch.setattr("svdcnn.export.check._MADE_UP", 256)  # enough that int8 changes an answer
    shutil.copy(FIXTURES / "model-v1.tflite", "old.tflite")
    before = sorted(tmp_path.iterdir())
    done = call(main, "--int8", "--min-agreement", 1, "-o", "old.tflite")
    assert_one_line(done, "below the floor of 100.0%", "old.tflite was not written")
    assert Path("old.tflite").read_bytes() == (FIXTURES / "model-v1.tflite").read_bytes()
    assert sorted(tmp_path.iterdir()) == before


def test_weights_that_overflow_are_refused(call):
    checkpoint = Checkpoint.load("model.safetensors")
    checkpoint.model.stem.weight.data *= 1e37
    checkpoint.save("model.safetensors")
    assert_one_line(call(main, "model.safetensors"), "not finite")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "cannot read missing"),
        (["two.txt"], "not a checkpoint"),
        (["model.safetensors", "--labels", "two.txt"], "3 classes, but 2 labels"),
        (["-o", "no/such/folder/m.tflite"], f"cannot write {Path('no/such/folder')}"),
        (["-o", "two.txt/m.tflite"], f"cannot write {Path('two.txt/m.tflite')}"),
        (["model.safetensors", "-o", "model.safetensors"], "one of the inputs"),
        (["--data", "two.txt", "-o", "two.txt"], "one of the inputs"),
        (["--format", "onnx", "-o", "m.tflite"], "--format is onnx"),
        (["--format", "coreml"], "must be one of tflite, onnx, saved-model"),
        (["--format", "saved-model"], "pip install tensorflow"),
        (["--format", "saved-model", "--int8"], "float only"),
        (["--format", "saved-model", "-o", "."], "holds other files"),
        (["--min-agreement", "98"], "fraction"),
        (["model.safetensors", "--threshold", "90"], "from 0 to 1"),
        (["model.safetensors", "--threshold", "nan"], "from 0 to 1"),
        (["--window", "many"], "--window"),
        (["--int-8"], "--int8"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(call, monkeypatch, tmp_path, arguments, cause):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    Path("two.txt").write_text("yes\nno\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert_one_line(call(main, *arguments), cause)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["ngram-v2", "multi-label-v3"])
def test_a_threshold_replaces_all_of_the_checkpoint_s(call, name):
    source = FIXTURES / f"{name}.safetensors"
    assert "below a score of 0.9" in call(main, source, "--threshold", 0.9, "-o", "m.onnx").stdout
    manifest = Classifier.load("m.onnx").manifest
    assert (manifest.threshold, manifest.thresholds) == (0.9, ())
    never = Classifier.load(export_model(source, threshold=0).path)
    assert not any(each.unsure for each in never.predict_many(texts_for(manifest)))
    with pytest.raises(SvdcnnError, match="from 0 to 1"):
        export_model(source, threshold=True)


@pytest.mark.parametrize(
    ("expected", "found", "agrees"),
    [
        ([4, 0.1, -0.1], [4, -0.1, 0.1], True),
        ([4, 3.9, -4], [3.9, 4, -4], True),
        ([4, 2, -4], [9, 1, -1], True),
        ([4, 1, -4], [4, -0.1, -4], False),
        ([4, -1, -4], [4, 0.1, -4], False),
        ([4, 2, -4], [2, 4, -4], False),
    ],
)
def test_several_labels_must_all_agree_but_for_close_calls(expected, found, agrees):
    assert agreement(MultiLabel(LABELS), np.float32([found]), np.float32([expected])) == agrees


def test_nothing_is_beside_the_output_until_the_last_moment():
    """So a kill, which no handler sees, has nothing to leave behind."""
    seen = set()
    export_model("model.safetensors", progress=lambda *_: seen.update(Path().iterdir()))
    assert seen == {Path("model.safetensors")}


def test_an_output_that_cannot_be_written_is_refused_before_the_work():
    with pytest.raises(SvdcnnError, match="cannot write"):
        export_model("model.safetensors", "no/m.tflite", progress=lambda *_: pytest.fail("it began"))
