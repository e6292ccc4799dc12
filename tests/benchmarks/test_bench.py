import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from svdcnn import evaluate_model
from svdcnn.benchmarks import android, bench, load_result, networks, run_benchmark
from svdcnn.benchmarks.cli import main
from svdcnn.benchmarks.footprint import footprint
from svdcnn.benchmarks.result import Case, Machine, Model, Timing
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.models import Checkpoint, Config, build
from svdcnn.runtime import Classifier
from svdcnn.runtime.engines import choose_engine

from support import FIXTURES, LABELS, assert_one_line, exported, small_checkpoint, texts_for


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """data.jsonl has the model's own answers for three quarters of its labels."""
    folder, checkpoint = tmp_path_factory.mktemp("originals"), small_checkpoint(length=128)
    checkpoint.save(folder / "checkpoint")
    (folder / "m.tflite").write_bytes(exported(checkpoint, "tflite"))
    texts = [text.strip() for text in texts_for(checkpoint.model.config, 41)[1:]]
    ranked = [list(each.scores) for each in Classifier.load(folder / "m.tflite").predict_many(texts)]
    rows = [{"text": text, "label": ranked[at][at % 4 == 0]} for at, text in enumerate(texts)]
    (folder / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.fixture(autouse=True)
def files(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path, dirs_exist_ok=True))


def test_a_checkpoint_runs_on_every_engine_and_fills_every_report(call, monkeypatch):
    measured = {}

    def once_an_engine(path, engine, threads):
        if engine not in measured:
            measured[engine] = footprint(path, engine, threads)
        return measured[engine]

    monkeypatch.setattr("svdcnn.benchmarks.measure.footprint", once_an_engine)
    reports = [word for suffix in ("html", "md", "json") for word in ("--report", f"out.{suffix}")]
    done = call(main, "checkpoint", "m.tflite", "--data", "data.jsonl", "--runs", 12, "--json", *reports)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(Path("out.json").read_text(encoding="utf-8"))
    assert all("svdcnn-9" in Path(name).read_text(encoding="utf-8") for name in ("out.html", "out.md"))

    result = load_result("out.json")
    network, file = result.models
    assert [(case.engine, case.precision) for case in network.cases] == [
        ("pytorch", "float32"),
        ("litert", "float32"),
        ("litert", "int8"),
        ("onnxruntime", "float32"),
        ("onnxruntime", "int8"),
        (choose_engine("svdcnn").name, "int8"),
    ]
    assert network.conv_parameters + network.dense_parameters == network.parameters == file.parameters
    assert network.cases[1].bytes == file.cases[0].bytes == Path("m.tflite").stat().st_size
    for case in (*network.cases, *file.cases):
        assert case.full.runs == case.texts.runs == 12 and case.load_ms > 0
        assert [each.characters for each in case.by_length] == [16, 32, 64, 128]
        assert case.accuracy == pytest.approx(0.75, abs=0.15 if case.precision == "int8" else 0)
    if sys.platform == "linux":  # each in a process of its own, so the runtime's figure holds no torch
        assert network.cases[1].peak_bytes < 150e6 < network.cases[0].peak_bytes
    assert {"stem", "stages.3.0.pointwise1", "stages.1.pool", "head"} < {each.name for each in network.layers}
    assert "litert" in " ".join(result.machine.libraries)

    assert "hange" in call(main, "m.tflite", "--runs", 5, "--compare", "out.json").stdout


@pytest.fixture
def quick(monkeypatch):
    """Without a new process for each case."""
    monkeypatch.setattr("svdcnn.benchmarks.measure.footprint", lambda *arguments: (None, None))


def scores(found):
    return found.accuracy, found.accuracy_interval, found.macro_f1, found.macro_f1_interval


@pytest.mark.parametrize("off_topic", [[], ["other"]])
def test_bench_and_eval_give_the_same_scores(quick, call, off_topic):
    with Path("data.jsonl").open("a") as data:
        data.writelines(
            f'\n{{"text": "a {label} text", "label": "{label}"}}' for label in ("purple", "other")
        )
    named = [word for label in off_topic for word in ("--off-topic-label", label)]
    done = call(main, "m.tflite", "--data", "data.jsonl", "--runs", 1, "--report", "out.json", *named)
    (case,) = load_result("out.json").models[0].cases
    found = evaluate_model("m.tflite", "data.jsonl", **({"off_topic_labels": off_topic} if off_topic else {}))
    assert case.accuracy == found.accuracy == 30 / (42 - len(off_topic))
    assert scores(case) == scores(found) and case.scored_rows == found.rows
    assert "--off-topic-label" in done.stdout
    assert "{:.2%} ({:.1%} to {:.1%})".format(found.accuracy, *found.accuracy_interval) in done.stdout
    again = call(main, "m.tflite", "--data", "data.jsonl", "--runs", 1, "--compare", "out.json")
    assert ("off-topic labels" in again.stdout) == bool(off_topic)  # it warns that the runs are not alike


def test_every_row_is_scored_though_only_a_sample_is_timed(quick, monkeypatch):
    monkeypatch.setattr(bench, "TIMED_TEXTS", 100)
    model = FIXTURES / "model-v2.tflite"
    rows = [(f"text {number % 50}", LABELS[number % 3]) for number in range(307)]
    result = run_benchmark([model], data=rows, runs=1)
    assert result.settings.texts == 100
    (case,) = result.models[0].cases
    assert (case.accuracy, case.scored_rows) == (evaluate_model(model, rows).accuracy, 307)


def test_a_phone_s_answers_score_as_in_eval(monkeypatch):
    def run_on_phone(phone, files, texts, **options):
        classifier = Classifier.load(files[0])
        classes = tuple(classifier.logits_many(texts).argmax(1).tolist())
        machine, case = Machine(processor="", system="", cores=1), Case(engine="litert", precision="float32")
        return android.PhoneRun(machine=machine, cases=(case,), predictions=(classes,), notes=())

    monkeypatch.setattr(android, "find_phone", lambda serial: "a phone")
    monkeypatch.setattr(android, "run_on_phone", run_on_phone)
    options = {"data": "data.jsonl", "off_topic_labels": ["red"]}
    (case,) = run_benchmark(["m.tflite"], device="android", **options).models[0].cases
    assert scores(case) == scores(evaluate_model("m.tflite", **options)) and 0 < case.scored_rows < 40


def test_a_multi_label_checkpoint_scores_as_in_eval(quick):
    model = FIXTURES / "multi-label-v3.safetensors"
    texts = made_up_texts(range(5, 45), "abcdefghijklmnopqrstuvwxyz ", LABELS)
    rows = [{"text": text, "label": list(LABELS[at % 2 : at % 4])} for at, text in enumerate(texts)]
    cases = run_benchmark([model], data=rows, runs=1).models[0].cases
    assert {case.macro_f1 for case in cases if case.precision == "float32"} == {
        evaluate_model(model, rows).macro_f1
    }


@pytest.mark.slow
def test_the_paper_s_storage_column_and_no_accuracy_without_training(quick, monkeypatch):
    monkeypatch.setattr(networks, "convert", None)  # exporting all seven is slow, so let those cases fail
    models = run_benchmark(data="data.jsonl", runs=1).models
    assert {model.name: round(model.storage_mb, 2) for model in models} == {
        "svdcnn-9": 2.80,
        "svdcnn-17": 5.52,
        "svdcnn-29": 6.03,
        "vdcnn-9": 54.75,
        "vdcnn-17": 62.74,
        "vdcnn-29": 64.16,
        "char-cnn": 43.25,
    }
    for model in models:
        eager, *exports = model.cases
        assert not model.trained and eager.full and eager.accuracy is None
        assert [bool(case.error) for case in exports] == [True] * (5 if "svdcnn" in model.name else 4)


def test_a_checkpoint_that_has_seen_no_text_is_untrained(quick):
    Checkpoint(build(Config.preset(labels=("red", "green", "blue"), width=1 / 8, length=64))).save("fresh")
    (model,) = run_benchmark(["fresh"], data="data.jsonl", runs=1).models
    assert not model.trained and {case.accuracy for case in model.cases} == {None}


def test_with_no_compiler_the_core_is_timed_as_webassembly_and_says_so(quick, call, monkeypatch):
    monkeypatch.setitem(sys.modules, "svdcnn.runtime._native", None)
    done = call(main, FIXTURES / "model-v1.svdcnn", "--runs", 3)
    assert done.returncode == 0, done.stderr
    assert "svdcnn, WebAssembly" in done.stdout and "no C compiler" in done.stdout
    assert "native" not in done.stdout


def test_the_engine_chooses_among_each_file_s_own(quick):
    result = run_benchmark([FIXTURES / "model-v1.svdcnn", "m.tflite"], engine="svdcnn-wasm", runs=1)
    assert [case.engine for model in result.models for case in model.cases] == ["svdcnn-wasm", "litert"]
    assert not any("compiler" in note for note in result.notes)


def test_what_fails_is_shown_and_the_rest_go_on(call):
    Path("cut.tflite").write_bytes(Path("m.tflite").read_bytes()[:-5])
    Path("m.onnx").write_bytes(exported(small_checkpoint(), "onnx"))
    done = call(main, "cut.tflite", "m.tflite", "m.onnx", "--engine", "tflite-runtime", "--runs", 3, "--json")
    absent, fine = (model["cases"][0] for model in json.loads(done.stdout)["models"])
    assert "pip install tflite-runtime" in absent["error"] and fine["full"]["runs"] == 3
    assert done.returncode == 1 and "error: cut.tflite" in done.stderr and "Traceback" not in done.stderr


def test_the_notes_say_where_int8_is_slower_and_runs_were_cut():
    def model(source, precision, milliseconds):
        case = Case(engine="tflite-runtime", precision=precision, texts=Timing.of(milliseconds))
        return Model(name="svdcnn-9", source=source, trained=True, parameters=1, storage_mb=0, cases=(case,))

    fast, slow = model("f.tflite", "float32", [1] * 5), model("q.tflite", "int8", [4] * 2)
    fewer, slower = bench._remarks([fast, slow], 5)
    assert (
        fewer.endswith("2 for q.tflite") and "slower than float for q.tflite" in slower and "4.0×" in slower
    )
    assert not list(bench._remarks([replace(fast, source="f"), model("q", "int8", [0.5] * 5)], 5))


@pytest.mark.parametrize(
    ("device", "int8_ms", "notes"),
    [
        ("gpu", 0.5, []),
        ("gpu", 1.5, ["int8 is slower than float for svdcnn-9 on litert's GPU: it takes 3.0× as long"]),
        ("software-gpu", 1.5, []),
    ],
)
def test_int8_is_compared_with_float_on_the_same_device(device, int8_ms, notes):
    times = [("cpu", "float32", 4), (device, "float32", 0.5), ("cpu", "int8", 1), (device, "int8", int8_ms)]
    cases = tuple(
        Case(engine="litert", device=where, precision=precision, texts=Timing.of([ms]))
        for where, precision, ms in times
    )
    model = Model(name="svdcnn-9", source=None, trained=True, parameters=1, storage_mb=0, cases=cases)
    assert list(bench._remarks([model], 1)) == notes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.tflite"], "cannot read missing.tflite"),
        (["data.jsonl"], "no svdcnn manifest"),
        (["--device", "tpu"], "cpu, cuda, gpu, android"),
        (["--device", "gpu", "--engine", "tensorflow"], "cannot use --engine"),
        (["--serial", "x"], "--device android"),
        (["--runs", "0"], "--runs"),
        (["--off-topic-label", "other"], "needs --data"),
        (["--engine", "jax"], "not an engine"),
        (["--report", "out.pdf"], ".html, .md, .json"),
        (["--report", "no/folder/out.html"], "cannot write"),
        (["--compare", "m.tflite"], "m.tflite"),
        (["--data", "missing.csv"], "cannot read"),
    ],
)
def test_a_mistake_is_one_line_before_any_timing(call, arguments, cause):
    assert_one_line(call(main, *arguments), cause)
