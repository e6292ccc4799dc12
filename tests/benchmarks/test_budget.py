import json
import os
import re
import shutil
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from svdcnn import Classifier
from svdcnn.benchmarks.budget import check_budget
from svdcnn.benchmarks.budget.cli import main
from svdcnn.models import architectures
from svdcnn.models.network import count_parameters

from support import FIXTURES, assert_one_line, exported, run, small_checkpoint

STORAGE = "[tool.svdcnn.budget.storage_mb]"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder. Its name would be a pattern if it were read as one."""
    root = tmp_path / "app [1]"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return root


@pytest.fixture
def write(project):
    def write(*limits, files=()):
        for name, content in dict(files).items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(bytes(content))
        (project / "pyproject.toml").write_text("\n".join(["[tool.svdcnn.budget]", *limits]))
        return project / "pyproject.toml"

    return write


def sizes(config):
    return {check.name: check.problem or check.size for check in check_budget(config).checks}


def save_with_side_files(path, **options):
    """One tensor is an initializer, and the other a constant in a subgraph."""
    outer, inner = (numpy_helper.from_array(np.ones(1000, np.float32), name) for name in ("outer", "inner"))
    branch = helper.make_graph([helper.make_node("Constant", [], ["y"], value=inner)], "branch", [], [])
    graph = helper.make_graph(
        [helper.make_node("If", ["x"], ["y"], then_branch=branch)], "g", [], [], [outer]
    )
    path.parent.mkdir(exist_ok=True)
    model = helper.make_model(graph)
    helper.set_model_props(model, {"location": "Recife"})
    onnx.save(model, path, save_as_external_data=True, convert_attribute=True, **options)
    return path.stat().st_size + 8000


def test_version_1_still_opens(write, project):
    files = {"app/a.tflite": 800_000, "app/labels.txt": 10, "saved_model/a.pb": 5, "checkpoints/x": 1}
    config = shutil.copy(FIXTURES / "budget-v1.toml", write(files=files))
    shutil.copy(FIXTURES / "svdcnn-v1.safetensors", project / "checkpoints")
    budget = check_budget(config)
    assert budget.passed
    assert [(check.name, check.limit) for check in budget.checks] == [
        ("app/a.tflite", 800_000),
        ("app/labels.txt", 2000),
        ("saved_model", 3_670_016),
        ("svdcnn-9", 2.8),
        ("svdcnn-17, 10 classes", 5.7),
        ("checkpoints/svdcnn-v1.safetensors", 0.9),
    ]
    assert budget.checks[4].size == (1_446_932 + 6 * 4097) * 4 / 1024**2


@pytest.fixture
def shipped():
    """A model, and ten rows of which it gets nine right."""
    model = FIXTURES / "model-v2.tflite"
    classifier = Classifier.load(model)
    texts = [f"text number {number}" for number in range(10)]
    labels = [each.label for each in classifier.predict_many(texts)]
    labels[0] = next(each for each in classifier.labels if each != labels[0])
    rows = "".join(f"{text},{label},x\n" for text, label in zip(texts, labels, strict=True))
    return {"app/a.tflite": model.read_bytes(), "data/test.csv": f"message,team,label\n{rows}".encode()}


def test_version_2_holds_a_floor_on_data_beside_the_config(write, shipped, monkeypatch, tmp_path):
    config = shutil.copy(FIXTURES / "budget-v2.toml", write(files=shipped))
    monkeypatch.chdir(tmp_path)
    budget = check_budget(config)
    assert budget.passed and [check.limit for check in budget.checks] == [800_000]
    assert [(floor.name, floor.accuracy, floor.rows) for floor in budget.floors] == [
        ("app/a.tflite", 0.9, 10)
    ]


def test_a_model_below_its_floor_fails(write, shipped, call):
    floor = 'min_accuracy = "90.1%", data = "data/test.csv", text = 1, label = "team"'
    write(f'"app/a.tflite" = {{ size = "1 MB", {floor} }}', files=shipped)
    done = call(main)
    assert_one_line(done, "app/a.tflite: accuracy is 90% (9 of 10 rows), below the floor of 90.1%", status=1)
    assert "Size budget met" in done.stdout and "BELOW FLOOR" in done.stdout
    found = json.loads(call(main, "--json").stdout)
    assert (found["passed"], found["floors"][0]["passed"], found["floors"][0]["accuracy"]) == (
        False,
        False,
        0.9,
    )


@pytest.mark.parametrize(
    ("model", "data", "cause"),
    [
        ("*.onnx", "data/test.csv", "matches nothing"),
        ("app/a.tflite", "gone.csv", "gone.csv"),
        ("app/a.tflite", "data/test.csv", "no row has one of the model's labels"),
        ("data/test.csv", "data/test.csv", "no svdcnn manifest"),
    ],
)
def test_a_floor_that_cannot_be_measured_fails(write, shipped, model, data, cause):
    budget = check_budget(write(f'"{model}" = {{ min_accuracy = 0, data = "{data}" }}', files=shipped))
    assert not budget.passed and cause in budget.floors[0].problem


def test_rows_whose_label_the_model_lacks_count_against_a_floor(write, shipped, call, project, monkeypatch):
    shipped["data/test.csv"] += b"another text,purple,x\n" * 2
    write('"app/*" = { min_accuracy = 0.9, data = "data/test.csv", label = "team" }', files=shipped)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project / "summary.md"))
    done = call(main)
    assert done.returncode == 1 and "accuracy is 75% (9 of 12 rows)" in done.stderr
    assert "off_topic_labels" in done.stderr and "46.8% to 91.1%" in done.stdout
    assert "2 rows of 12 count as wrong" in (project / "summary.md").read_text(encoding="utf-8")


def test_version_3_names_off_topic_labels(write, shipped):
    shipped["data/test.csv"] += b"another text,other,x\nhow are you,chat,x\n"
    (floor,) = check_budget(shutil.copy(FIXTURES / "budget-v3.toml", write(files=shipped))).floors
    assert (floor.passed, floor.accuracy, floor.rows, floor.off_topic) == (True, 0.9, 10, 2)


@pytest.mark.parametrize(("limit", "most"), [("1 KB", 1000), ("1 KiB", 1024)])
def test_one_byte_over_fails(write, call, limit, most):
    write(f'"*.tflite" = "{limit}"', files={"a.tflite": most})
    done = call(main)
    assert (done.returncode, done.stderr) == (0, "")
    write(f'"*.tflite" = "{limit}"', files={"b.tflite": most + 1})
    done = call(main)
    assert_one_line(done, "b.tflite is over budget by 1 B", status=1)
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert f"a.tflite {most:,} B {most:,} B 0 B 0.0% ok" in rows
    assert f"b.tflite {most + 1:,} B {most:,} B -1 B -0.1% OVER BUDGET" in rows


def test_a_grown_model_fails(write, call, project):
    model, wider = small_checkpoint(), small_checkpoint(width=1 / 7)
    most = len(exported(model, "tflite")), round(count_parameters(model.model) * 4.04 / 1024**2, 4)
    write(f'"news.tflite" = {most[0]}', STORAGE, f'"news.safetensors" = {most[1]}')
    for checkpoint, passed in ((model, True), (wider, False)):
        checkpoint.save(project / "news.safetensors")
        (project / "news.tflite").write_bytes(exported(checkpoint, "tflite"))
        done = call(main, "--json")
        assert done.returncode == (0 if passed else 1)
        assert [check["passed"] for check in json.loads(done.stdout)["checks"]] == [passed, passed]


def test_a_grown_preset_fails(write, call, monkeypatch):
    config = write(STORAGE, "svdcnn-9 = 2.80", "SVDCNN-17 = 5.53", "svdcnn-29 = 6.03")
    assert [round(size, 2) for size in sizes(config).values()] == [2.80, 5.52, 6.03]
    assert call(main).returncode == 0
    monkeypatch.setitem(architectures.BLOCKS_PER_STAGE, 9, (2, 1, 1, 1))
    assert_one_line(call(main), "svdcnn-9 is over budget by", "parameters", status=1)


def test_s_is_not_rounded_down_to_its_limit(write):
    assert not check_budget(write(STORAGE, "char-cnn = 43.25")).passed  # 43.2510


def test_a_pattern_that_matches_nothing_fails_and_the_rest_are_checked(write, call):
    write('"*.onnx" = 10', '"a.bin" = 10', STORAGE, '"gone/*" = 1', files={"a.bin": 4})
    done = call(main, "--json")
    assert_one_line(done, "*.onnx: matches nothing", "1 more", status=1)
    found = json.loads(done.stdout)
    assert (found["format"], found["version"], found["passed"]) == ("svdcnn-budget", 1, False)
    assert [(check["size"], check["headroom"]) for check in found["checks"]] == [
        (None, None),
        (4, 6),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ('"**/*.bin"', {"a.bin": 1, "m[1].bin": 2, "sub/b.bin": 4, "sub/deep/c.bin": 8}),
        ('"sub"', {"sub": 4 + 8 + 16}),
        ('"sub/**"', {"sub/b.bin": 4, "sub/deep/c.bin": 8}),
        ('"m[1].bin"', {"m[1].bin": 2}),
        (r"'sub\*.bin'", {"sub/b.bin": 4}),
    ],
)
def test_paths_are_from_the_config(write, monkeypatch, tmp_path, key, expected):
    files = {"a.bin": 1, "m[1].bin": 2, "sub/b.bin": 4, "sub/deep/c.bin": 8, "sub/.hidden/d.bin": 16}
    config = write(f"{key} = 100", files=files)
    monkeypatch.chdir(tmp_path)
    assert sizes(config) == expected


def test_the_nearest_pyproject_is_found(write, project, monkeypatch):
    write('"sub/a.bin" = 10', files={"sub/a.bin": 3})
    monkeypatch.chdir(project / "sub")
    assert sizes(None) == {"sub/a.bin": 3}


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_links_are_followed_once(write, project):
    config = write('"model" = 100', '"model/**/*.bin" = 100', files={"model/a.bin": 3, "weights/b.bin": 4})
    (project / "model/weights").symlink_to("../weights", target_is_directory=True)
    (project / "model/again").symlink_to(".", target_is_directory=True)
    assert sizes(config) == {"model": 7, "model/a.bin": 3, "model/weights/b.bin": 4}


@pytest.mark.parametrize(
    "options", [*({"location": "é" * length} for length in (1, 60, 100)), {"all_tensors_to_one_file": False}]
)
def test_side_files_count_once(write, project, options):
    total = save_with_side_files(project / "net/m.onnx", **options)
    config = write('"net/*.onnx" = "5 KB"', '"net" = "5 KB"')
    assert sizes(config) == {"net/m.onnx": total, "net": total}
    assert not check_budget(config).passed


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_what_cannot_be_measured_fails(write, project):
    save_with_side_files(project / "m/alone.onnx", location="w.data")
    (project / "m/w.data").unlink()
    (project / "m/link").symlink_to("nowhere")
    (project / "m/folder").mkdir()
    os.mkfifo(project / "m/pipe")
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9000000\n"
    files = {"m/empty": 0, "m/lfs": pointer}
    budget = check_budget(write('"m/*" = "1 MB"', STORAGE, '"pyproject.toml" = 1', files=files))
    causes = ["w.data is missing", "empty", "empty", "LFS", "No such", "regular file", "checkpoint"]
    for check, cause in zip(budget.checks, causes, strict=True):
        assert cause in check.problem and not check.passed


@pytest.mark.skipif(sys.platform == "win32", reason="its file names are not allowed there")
def test_the_step_summary_is_appended_and_names_stay_text(write, call, project, monkeypatch):
    write('"*.bin" = 10', files={"<script>|[x](y)\x1b[2J.bin": 11, "summary.md": b"An earlier step"})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project / "summary.md"))
    done = call(main)
    assert r"<script>|[x](y)\x1b[2J.bin" in done.stdout and "\x1b" not in done.stdout + done.stderr
    summary = (project / "summary.md").read_text(encoding="utf-8")
    assert summary.startswith("An earlier step\n## Size budget FAILED")
    assert r"| \<script\>\|\[x\](y)\\x1b\[2J.bin | 11 B | 10 B | -1 B |" in summary


def test_a_step_summary_that_cannot_be_written_only_warns(write, call, project, monkeypatch):
    write('"a.bin" = 10', files={"a.bin": 1})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project))
    done = call(main)
    assert done.returncode == 0 and done.stderr.startswith("warning: cannot write the step summary")


def test_checking_files_imports_nothing_slow(write, project):
    save_with_side_files(project / "m.onnx")
    write('"m.onnx" = "1 MB"')
    done = run("svdcnn-budget", env=os.environ | {"PYTHONVERBOSE": "1"})
    assert done.returncode == 0 and "m.onnx (2 files)" in done.stdout
    assert "import 'typer'" in done.stderr and not re.search("import '(torch|onnx|numpy)'", done.stderr)
