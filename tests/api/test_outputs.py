"""What each command may replace."""

import json
import shutil
from itertools import permutations
from pathlib import Path

import pytest
import safetensors.numpy

from svdcnn import Checkpoint, Classifier, SvdcnnError, export_model
from svdcnn.base import outputs
from svdcnn.benchmarks import cli as bench
from svdcnn.evaluate import main as evaluate
from svdcnn.export import cli as export
from svdcnn.layers import cli as layers
from svdcnn.layers.federated import cli as federate
from svdcnn.training import cli as train

from support import FIXTURES, assert_one_line

RELEASED = {
    outputs.CHECKPOINT: "*.safetensors",
    outputs.TFLITE: "*.tflite",
    outputs.ONNX: "*.onnx",
    outputs.CORE_MODEL: "*.svdcnn",
    outputs.BENCH_RESULT: "bench-*.json",
}
MODEL, CHECKPOINT = FIXTURES / "model-v1.tflite", FIXTURES / "ngram-v2.safetensors"
EVAL = evaluate, MODEL, "--data", "data.csv", "--report"
WRITERS = {
    "export": (export.main, "-o"),
    "train": (train.main, "data.csv", "-o"),
    "train --report": (train.main, "data.csv", "-o", "new.safetensors", "--report"),
    "eval": EVAL,
    "bench": (bench.main, MODEL, "--report"),
    "layers": (layers.main, CHECKPOINT, "--data", "data.csv", "--report"),
    "shrink": (layers.shrink_main, CHECKPOINT, "--data", "data.csv", "--max-size", "9KB", "-o"),
    "federate": (federate.main, CHECKPOINT, "--data", "data.csv", "-o"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = Classifier.load(MODEL).labels
    rows = (f"text number {number},{labels[number % len(labels)]}" for number in range(30))
    Path("data.csv").write_text("\n".join(["text,label", *rows]))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["other.csv", "index.html", "README.md", "package.json", "notes"])
def test_no_command_replaces_a_file_of_the_users(call, writer, name):
    Path(name).write_text("text,label\nmine,too\n")
    before = contents(".")
    assert_one_line(call(*WRITERS[writer], name), name)
    assert contents(".") == before


def test_an_export_that_forgets_its_checkpoint_does_not_replace_it(call):
    shutil.copy(CHECKPOINT, "mine.safetensors")
    assert_one_line(call(export.main, "-o", "mine.safetensors"), "is a checkpoint, not a TFLite export")
    assert Path("mine.safetensors").read_bytes() == CHECKPOINT.read_bytes()
    assert_one_line(call(export.main, "-o", "new.safetensors"), "named as a checkpoint", ".tflite")


@pytest.mark.parametrize(("old", "new"), [*permutations(RELEASED, 2)])
def test_a_released_file_is_replaced_by_its_own_kind_only(old, new):
    for path in FIXTURES.glob(RELEASED[old]):
        shutil.copy(path, "out")
        with pytest.raises(SvdcnnError, match=f"is {old.name}, not {new.name}"):
            outputs.write_output(Path("out"), new, b"new")
        outputs.write_output(Path("out"), old, b"new")
    assert Path("out").read_bytes() == b"new"


def test_saving_keeps_another_librarys_safetensors_and_takes_an_empty_file():
    safetensors.numpy.save_file({}, "theirs.safetensors", {"format": "pt"})
    with pytest.raises(SvdcnnError, match="not a checkpoint from svdcnn"):
        Checkpoint.load(CHECKPOINT).save("theirs.safetensors")
    Path("temporary").touch()
    Checkpoint.load(CHECKPOINT).save("temporary")
    assert Checkpoint.load("temporary").model.config.name == "ngram"


def test_a_reports_name_chooses_its_form_and_a_second_run_replaces_it(call):
    for name in 2 * ("out.json", "out.md", "out.HTML"):
        assert call(*EVAL, name).returncode == 0
    assert json.loads(Path("out.json").read_text())["rows"] == 30
    assert Path("out.md").read_text("utf-8").startswith("# ")
    assert Path("out.HTML").read_text("utf-8").startswith("<!doctype html>")
    assert_one_line(call(*EVAL, "out.txt"), ".html, .md, .json")
    shutil.copy(FIXTURES / "bench-v1.json", "bench.json")
    assert_one_line(call(*EVAL, "bench.json"), "is a benchmark result")


def test_a_web_export_into_an_app_keeps_the_apps_files_and_updates_the_model(call):
    export_model(CHECKPOINT, "site", format="web")
    Path("app").mkdir()
    for name in ("svdcnn.js", "svdcnn.wasm", "model.svdcnn"):
        shutil.copy(f"site/{name}", "app")
    own = {"index.html": b"<h1>My app</h1>", "package.json": b'{"name": "my-app"}', "main.js": b"go()"}
    for name, content in own.items():
        Path("app", name).write_bytes(content)
    done = call(export.main, CHECKPOINT, "--format", "web", "-o", "app", "--threshold", "0.77")
    assert done.returncode == 0 and "kept your own index.html, package.json" in done.stderr
    assert contents("app").items() >= own.items()
    assert Classifier.load("app/model.svdcnn").manifest.threshold == 0.77


@pytest.mark.parametrize(
    ("format", "name"), [("web", "index.html"), ("web", "svdcnn.js"), ("c", "example.c"), ("c", "load.c")]
)
def test_an_edited_file_is_kept_and_named(format, name):
    export_model(CHECKPOINT, "out", format=format)
    assert not export_model(CHECKPOINT, "out", format=format).notes
    edited = Path("out", name).read_bytes() + b"/* mine */\n"
    Path("out", name).write_bytes(edited)
    (note,) = export_model(CHECKPOINT, "out", format=format, threshold=0.77).notes
    assert f"kept your own {name} " in note and Path("out", name).read_bytes() == edited
    assert Classifier.load("out/model.svdcnn").manifest.threshold == 0.77


KIND = outputs.FolderKind("model", model=("model",), engine=("engine.c",))


def release(number):
    return outputs.stamped(dict.fromkeys(("model", "engine.c", "page.html"), b"release %d\n" % number))


def test_an_unedited_file_is_updated_even_with_windows_line_endings():
    outputs.write_folder(Path("out"), KIND, release(1))
    Path("out/page.html").write_bytes(release(1)["page.html"].replace(b"\n", b"\r\n"))
    assert outputs.write_folder(Path("out"), KIND, release(2)) == []
    assert contents("out") == release(2)


@pytest.mark.parametrize("engine", [b"int mine;\n", b"// edited\n" + release(1)["engine.c"]])
def test_an_engine_that_can_be_neither_kept_nor_replaced_stops_the_whole_update(engine):
    outputs.write_folder(Path("out"), KIND, release(1))
    Path("out/engine.c").write_bytes(engine)
    with pytest.raises(SvdcnnError, match=r"engine\.c was edited or is not svdcnn's"):
        outputs.write_folder(Path("out"), KIND, release(2))
    assert contents("out") == release(1) | {"engine.c": engine}


def test_a_released_file_with_no_checksum_is_updated():
    outputs.write_folder(Path("out"), KIND, release(1))
    Path("out/package.json").write_bytes(b'{\n  "type": "module"\n}\n')
    assert outputs.write_folder(Path("out"), KIND, release(2) | {"package.json": b"{}"}) == []
    assert Path("out/package.json").read_bytes() == b"{}"


def test_another_programs_saved_model_is_refused():
    Path("theirs").mkdir()
    Path("theirs/saved_model.pb").write_bytes(b"theirs")
    with pytest.raises(SvdcnnError, match="holds other files"):
        export_model(CHECKPOINT, "theirs", format="saved-model")
    assert contents("theirs") == {"saved_model.pb": b"theirs"}
