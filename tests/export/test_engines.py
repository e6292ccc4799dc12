"""Engines that cannot share our environment, and a processor that we do not have."""

import json
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

from svdcnn.export import export_model
from svdcnn.models import Checkpoint
from svdcnn.runtime import Classifier
from svdcnn.runtime.encoder import pad
from svdcnn.runtime.engines import choose_engine

from support import NETWORKS, ROOT, assert_exact, exported, run, shut_gate, small_checkpoint, texts_for

pytestmark = pytest.mark.engines

# As a user who has none of our code would write it.
STOCK = """
import json, sys, numpy
engine, ids, *paths = sys.argv[1:]
def runner(path):
    if engine == "onnxruntime":
        import onnxruntime
        session = onnxruntime.InferenceSession(path)
        return lambda ids: session.run(None, {"ids": ids})[0]
    if engine == "tensorflow":
        import tensorflow
        Interpreter = tensorflow.lite.Interpreter
    else:
        from tflite_runtime.interpreter import Interpreter
    signature = Interpreter(path).get_signature_runner()
    return lambda ids: signature(ids=ids)["logits"]
print(json.dumps([[run(row)[0].tolist() for row in numpy.load(ids)] for run in map(runner, paths)]))
"""


def stock_logits(python, engine, ids, paths, tmp_path):
    np.save(tmp_path / "ids.npy", ids)
    command = [*python, "-c", STOCK, engine, tmp_path / "ids.npy", *paths]
    done = subprocess.run(command, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return np.array(json.loads(done.stdout))


def scripts(engine):
    folder = ROOT / "build" / engine / "bin"
    if not folder.exists():
        pytest.skip(f"needs the {engine} environment: run `make test-engines`")
    return folder


@pytest.mark.parametrize("engine", ["tflite-runtime", "tensorflow"])
def test_every_kind_of_file_runs_on_the_stock_interpreter(engine, tmp_path):
    precisions = ("float32", "int8", "int8-weights")
    cases = [(*NETWORKS[key], precision, None) for key in NETWORKS for precision in precisions]
    cases.append(("svdcnn-9", {"norm": "group"}, "float32", None))
    # Static graphs have ops of their own.
    cases.append((*NETWORKS["svdcnn-ngram"], "int8", 256))
    cases.append(("vdcnn-9", {"pooling": "bin-max", "length": 300}, "float32", 256))
    ids = np.random.default_rng(0).integers(0, 60, (6, 1, 256), np.int32)
    paths = [tmp_path / f"{number}.tflite" for number in range(len(cases))]
    for path, (name, fields, precision, window) in zip(paths, cases, strict=True):
        path.write_bytes(exported(small_checkpoint(name, **fields), "tflite", precision, window))
    found = stock_logits([scripts(engine) / "python"], engine, ids, paths, tmp_path)
    for logits, path, (name, fields, precision, _) in zip(found, paths, cases, strict=True):
        expected = np.stack(list(map(choose_engine("tflite").open(path.read_bytes()), ids)))
        if precision == "float32":
            assert_exact(logits, expected)
        else:  # each engine rounds in its own way, which reorders k-max's close values
            k_max = (name, fields) == NETWORKS["vdcnn-k-max"]
            assert np.abs(logits - expected).mean() < (0.6 if k_max else 0.15), (name, fields, precision)


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("engine", ["tflite-runtime", "tensorflow"])
def test_our_runtime_resizes_on_it(engine, int8, tmp_path):
    path = export_model(None, tmp_path / "m.tflite", int8=int8).path
    texts = [
        "wake me up at seven",
        "play some jazz",
        "what is the weather like in the city of london tomorrow",
    ]
    done = run("svdcnn-predict", path, *texts, "--json", "--engine", engine, scripts=scripts(engine))
    assert done.stderr == ""
    for line, expected in zip(
        done.stdout.splitlines(), Classifier.load(path).predict_many(texts), strict=True
    ):
        assert json.loads(line) == {
            "label": expected.label,
            "score": pytest.approx(expected.score, abs=0.1 if int8 else 1e-5),
            "unsure": expected.unsure,
            "labels": list(expected.labels),
            "truncated": False,
        }


# In one process, since TensorFlow is slow to import.
SAVED_MODELS = """
import json, sys
from svdcnn import export_model
for name, window in json.loads(sys.argv[1]):
    done = export_model(name, format="saved-model", window=window)
    print(json.dumps([str(done.path), done.check.engine, done.check.agreement, done.check.largest_error]))
"""


def test_every_network_as_a_saved_model(tmp_path):
    cases = {key: (*NETWORKS[key], None) for key in NETWORKS}
    cases |= {"k-max-static": ("vdcnn-9", {}, 128), "group": ("svdcnn-9", {"norm": "group"}, None)}
    for key, (name, fields, _) in cases.items():
        small_checkpoint(name, **fields).save(tmp_path / key)
    Checkpoint(shut_gate(-9.0)).save(tmp_path / "shut")
    cases["shut"] = (None,)
    jobs = json.dumps([(key, window) for key, (*_, window) in cases.items()])
    done = run("python", "-c", SAVED_MODELS, jobs, scripts=scripts("tensorflow"), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for key, line in zip(cases, done.stdout.splitlines(), strict=True):
        path, engine, agreement, error = json.loads(line)
        assert engine == "tensorflow" and agreement > 0.98, key
        assert "k-max" in key or error < 1e-4, key  # a close call in k-max can move a logit far
        assert (tmp_path / path / "assets.extra" / "svdcnn.json").is_file()


def test_a_saved_model_repeats_its_bytes(tmp_path):
    contents = []
    for _ in range(2):
        assert (
            run(
                "svdcnn-export", "--format", "saved-model", scripts=scripts("tensorflow"), cwd=tmp_path
            ).returncode
            == 0
        )
        contents.append({path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()})
    assert contents[0] == contents[1] and contents[0]


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user on x86"
)
def test_onnx_int8_is_the_same_without_vnni(tmp_path):
    path = export_model(None, tmp_path / "m.onnx", int8=True).path
    model = Checkpoint.load().model
    ids = np.stack([pad(model.config.encoder(128)(text), 168) for text in texts_for(model.config, 40)])
    emulated = ["qemu-x86_64", "-cpu", "Haswell", sys.executable]
    (found,) = stock_logits(emulated, "onnxruntime", ids, [path], tmp_path)
    (expected,) = stock_logits([sys.executable], "onnxruntime", ids, [path], tmp_path)
    assert found.argmax(1).tolist() == expected.argmax(1).tolist()
    assert np.abs(found - expected).max() < 0.05


def test_the_benchmark_runs_on_a_board_with_no_torch(tmp_path):
    path = export_model(None, tmp_path / "m.tflite", int8=True).path
    done = run("svdcnn-bench", path, "--runs", 5, "--json", scripts=scripts("tflite-runtime"))
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["models"][0]["cases"][0]["engine"] == "tflite-runtime"
    assert "torch" not in found["machine"]["libraries"]
