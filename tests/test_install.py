import json
import shutil
import subprocess
import sys

import pytest

from svdcnn import Classifier, evaluate_model

from support import FIXTURES, ROOT, assert_one_line, run
from words import write_made_up_rows

pytestmark = pytest.mark.install


def installer(folder):
    """Installs into one new environment, each time in place of the last, and returns its scripts' folder."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = folder / "bin" / "pip"

    def install(requirement):
        subprocess.run([pip, "uninstall", "-q", "-y", "svdcnn"], check=True)
        options = ["-q", "--no-compile", "-c", ROOT / "constraints.txt"]
        subprocess.run([pip, "install", *options, requirement], check=True)
        subprocess.run([pip, "check"], check=True)
        return pip.parent

    yield install
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def install_in_full(tmp_path_factory):
    yield from installer(tmp_path_factory.mktemp("full"))


@pytest.fixture(scope="module")
def install_to_predict(tmp_path_factory):
    yield from installer(tmp_path_factory.mktemp("predict"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readme_s_commands_in_a_clean_environment(source, install_in_full, tmp_path):
    """Both install the last commit."""
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":  # by way of the sdist
        subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, tmp_path / "clone"], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    outside = {"scripts": install_in_full(requirement), "cwd": tmp_path}

    done = run("svdcnn", "export", "--format", "tflite", "--int8", **outside)
    assert done.returncode == 0, done.stderr
    model = tmp_path / "massive-svdcnn9-int8.tflite"
    done = run("svdcnn-predict", model, "wake me up at seven", "--json", **outside)
    assert json.loads(done.stdout)["label"] == "alarm_set"
    done = run("python", "-m", "svdcnn", "bench", model, "--runs", 20, "--report", "bench.html", **outside)
    assert done.returncode == 0, done.stderr
    assert "<svg" in (tmp_path / "bench.html").read_text(encoding="utf-8")
    for name in ("models", "scripts"):
        assert run("python", "-c", f"import {name}", **outside).returncode == 1


@pytest.mark.parametrize("source", ["clone", "git"])
def test_the_predict_only_install(source, install_to_predict, tmp_path):
    requirement = f"git+{ROOT.as_uri()}#subdirectory=predict-only"
    if source == "clone":
        subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
        requirement = tmp_path / "clone" / "predict-only"
    outside = {"scripts": install_to_predict(requirement), "cwd": tmp_path}
    shutil.rmtree(tmp_path / "clone", ignore_errors=True)

    assert run("python", "-c", "import torch", **outside).returncode == 1
    for model in (FIXTURES / "model-v2.tflite", FIXTURES / "model-v2.onnx"):
        done = run("svdcnn", "predict", model, "red light", "--json", **outside)
        assert json.loads(done.stdout)["label"] == Classifier.load(model).predict("red light").label
        done = run("svdcnn", "bench", model, "--runs", 5, **outside)
        assert done.returncode == 0, done.stderr
    (tmp_path / "test.csv").write_text("text,label\nred light,red\ngreen tea,green\nblue sky,blue\n")
    scoring = (FIXTURES / "model-v2.tflite", "--data", "test.csv")
    done = run("svdcnn-eval", *scoring, "--json", **outside)
    assert json.loads(done.stdout)["accuracy"] == evaluate_model(scoring[0], tmp_path / "test.csv").accuracy
    assert "macro-F1" in run("svdcnn", "eval", *scoring, **outside).stdout
    assert_one_line(run("svdcnn-eval", *scoring, "--report", "a.html", **outside), "pip install matplotlib")
    assert "n-gram table" in run("svdcnn", "inspect", FIXTURES / "model-v2.tflite", **outside).stdout
    assert "n-gram table" in run("svdcnn", "inspect", FIXTURES / "model-v2.onnx", **outside).stdout

    data, tests = (write_made_up_rows(tmp_path / name, seed=len(name)) for name in ("a.csv", "other.csv"))
    for line in (
        f"train {data.name} -o mine.safetensors",
        *(f"export mine.safetensors --int8 -o mine.{format}" for format in ("tflite", "onnx", "svdcnn")),
        f"eval mine.safetensors --data {tests.name} --min-accuracy 0.95",
        "predict mine.tflite lovely --json",
    ):
        done = run("svdcnn", *line.split(), **outside)
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["label"] == "10"
    for line in ("train a.csv -o convs --depth 9", "train a.csv -o taught --teacher", "predict hi", "export"):
        assert_one_line(run("svdcnn", *line.split(), **outside), "need PyTorch", "pip install .")
