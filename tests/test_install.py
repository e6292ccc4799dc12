import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from zipfile import ZipFile

import pytest

from svdcnn import Classifier, evaluate_model

from support import FIXTURES, ROOT, assert_one_line, require_tool, run
from words import write_made_up_rows

pytestmark = pytest.mark.install

PREDICT = """
import sys, svdcnn
classifier = svdcnn.Classifier.load(sys.argv[1], threads=2)
(answer,) = classifier.predict_many(["red light"])
print(classifier.engine, answer.label, f"{answer.score:.4f}")
"""


def installer(folder):
    """Installs into one new environment, each time in place of the last, and returns its scripts' folder."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = folder / "bin" / "pip"

    def install(requirement, **variables):
        subprocess.run([pip, "uninstall", "-q", "-y", "svdcnn"], check=True)
        options = ["-q", "--no-compile", "-c", ROOT / "constraints.txt"]
        subprocess.run([pip, "install", *options, requirement], env=os.environ | variables, check=True)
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


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Return a folder with the last commit's sdist, and the wheel that was built from that."""
    folder = tmp_path_factory.mktemp("built")
    subprocess.run(["git", "clone", "-q", ROOT, folder / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "build", "-o", folder, folder / "clone"], check=True)
    shutil.rmtree(folder / "clone")
    return folder


def assert_runs_the_core(engine, outside):
    model = FIXTURES / "model-v1.svdcnn"
    done = run("python", "-c", PREDICT, model, **outside)
    expected = Classifier.load(model).predict("red light")
    assert done.stdout.split() == [engine, expected.label, f"{expected.score:.4f}"], done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the symbols of an ELF file")
def test_the_wheel_s_extension_needs_only_the_stable_abi(built):
    listed = pytest.importorskip("test.test_stable_abi_ctypes", reason="needs CPython's own tests")
    (wheel,) = built.glob("*-cp311-abi3-*.whl")
    with ZipFile(wheel) as archive:
        extension = archive.extract("svdcnn/runtime/_native.abi3.so", built)
    symbols = subprocess.check_output([require_tool("nm"), "-D", "--undefined-only", extension], text=True)
    needed = set(re.findall(r"\b_?Py\w+", symbols))
    assert "PyThread_start_new_thread" in needed and needed - set(listed.SYMBOL_NAMES) == set()


def test_the_sdist_builds_the_core(built, install_in_full, tmp_path):
    (sdist,) = built.glob("*.tar.gz")
    assert_runs_the_core("svdcnn-native", {"scripts": install_in_full(sdist), "cwd": tmp_path})


def test_with_no_compiler_the_install_succeeds_on_webassembly(install_to_predict, tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    scripts = install_to_predict(tmp_path / "clone" / "predict-only", CC="no-such-compiler")
    assert_runs_the_core("svdcnn-wasm", {"scripts": scripts, "cwd": tmp_path})


def test_with_no_compiler_a_release_wheel_fails(tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    variables = {"CC": "no-such-compiler", "CIBUILDWHEEL": "1"}
    done = run("python", "-m", "build", "--wheel", tmp_path / "clone", env=os.environ | variables)
    assert done.returncode == 1 and "no-such-compiler" in done.stdout + done.stderr
    assert not [*tmp_path.rglob("*.whl")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readme_s_commands_in_a_clean_environment(source, built, install_in_full, tmp_path):
    """Both install the last commit."""
    requirement = next(built.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    outside = {"scripts": install_in_full(requirement), "cwd": tmp_path}
    assert_runs_the_core("svdcnn-native", outside)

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

    assert_runs_the_core("svdcnn-native", outside)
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
        "export mine.safetensors --format web -o site",
        f"eval mine.safetensors --data {tests.name} --min-accuracy 0.95",
        "predict mine.tflite lovely --json",
    ):
        done = run("svdcnn", *line.split(), **outside)
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["label"] == "10"
    for line in ("train a.csv -o convs --depth 9", "predict hi", "export"):
        assert_one_line(run("svdcnn", *line.split(), **outside), "need PyTorch", "pip install .")
    assert_one_line(run("svdcnn", "train", "a.csv", "-o", "taught", "--teacher", **outside), "'.[teacher]'")


def test_a_table_trains_on_the_oldest_libraries_that_the_install_allows(tmp_path):
    project = tomllib.loads((ROOT / "predict-only" / "pyproject.toml").read_text())["project"]
    floors = re.findall(r"(numpy|scipy|scikit-learn)>=([\d.]+)", " ".join(project["dependencies"]))
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "oldest"], check=True)
    scripts, oldest = tmp_path / "oldest" / "bin", [f"{name}=={floor}" for name, floor in floors]
    install = [scripts / "pip", "install", "-q", "--no-compile", tmp_path / "clone" / "predict-only", *oldest]
    subprocess.run(install, check=True)
    data = write_made_up_rows(tmp_path / "a.csv")
    done = run("svdcnn", "train", data, "-o", "m", "--folds", 0, "--json", scripts=scripts, cwd=tmp_path)
    shutil.rmtree(scripts.parent)
    assert done.returncode == 0, done.stderr
    assert len(oldest) == 3 and json.loads(done.stdout)["evaluation"]["model"]["accuracy"] > 0.9
