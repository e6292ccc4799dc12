import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from svdcnn.benchmarks import litert_gpu, load_result, run_benchmark
from svdcnn.benchmarks.cli import main
from svdcnn.benchmarks.measure import _with_ratio
from svdcnn.benchmarks.result import Case, Timing
from svdcnn.models import Block

from software_gpu import software_adapter
from support import FIXTURES, assert_one_line, exported, run, small_checkpoint

SELECTED = "I0000 environment.cc:571] Selected adapter: {}, arch=a, vendor=v, backend={}, adapterType={}\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("svdcnn.benchmarks.measure.footprint", lambda *arguments: (None, None))
    checkpoint = small_checkpoint(length=32, stages=((Block(8, 8, 8),),))
    checkpoint.save("checkpoint")
    Path("m.tflite").write_bytes(exported(checkpoint, "tflite", window=32))
    with software_adapter():
        yield


@pytest.mark.gpu
def test_a_software_adapter_is_timed_and_named_and_gets_no_ratio(files, call):
    reports = [word for suffix in ("html", "json") for word in ("--report", f"out.{suffix}")]
    done = call(main, "checkpoint", "m.tflite", "--device", "gpu", "--runs", 2, *reports)
    assert done.returncode == 0, done.stderr
    result = load_result("out.json")
    assert "SwiftShader" in result.machine.gpu and result.settings.device == "gpu"
    network, file = result.models
    assert [(case.precision[:4], case.device) for case in network.cases] == [
        (precision, device) for precision in ("floa", "int8") for device in ("cpu", "software-gpu")
    ]
    for case in (*network.cases, *file.cases):
        assert (case.engine, case.full.runs, case.gpu_cpu_ratio) == ("litert", 2, None)
    compared = call(main, "out.json", "--compare", "out.json").stdout
    for shown in (done.stdout, Path("out.html").read_text(encoding="utf-8"), compared):
        assert "a software adapter" in shown and "LiteRT, software GPU" in shown and "÷ CPU" not in shown


@pytest.mark.gpu
def test_a_hardware_adapter_gets_the_ratio(files, call, monkeypatch):
    monkeypatch.setattr(litert_gpu, "adapter_in", lambda log: ("stand-in", False))
    done = call(main, "m.tflite", "--device", "gpu", "--runs", 2, "--report", "out.json")
    cpu, gpu = load_result("out.json").models[0].cases
    assert gpu.gpu_cpu_ratio == gpu.full.mean_ms / cpu.full.mean_ms
    assert "GPU ÷ CPU" in done.stdout and f"{gpu.gpu_cpu_ratio:.2f}" in done.stdout


@pytest.mark.gpu
def test_a_gpu_that_answers_before_it_has_finished_is_not_timed(files, monkeypatch):
    load = litert_gpu.LiteRtGpu.load

    def one_behind(self, content, classes, **options):
        loaded, answers = load(self, content, classes, **options), []

        def session(ids):
            answers.append(loaded.session(ids))
            return answers[max(0, len(answers) - 2)]

        return replace(loaded, session=session)

    monkeypatch.setattr(litert_gpu.LiteRtGpu, "load", one_behind)
    cpu, gpu = run_benchmark(["m.tflite"], device="gpu", runs=2).models[0].cases
    assert cpu.full and not gpu.full and "away from the CPU's" in gpu.error


@pytest.mark.gpu
def test_no_adapter_is_one_line(files):
    done = run("svdcnn-bench", "--device", "gpu", env=os.environ | {"VK_ICD_FILENAMES": "none.json"})
    assert_one_line(done, "found no GPU")
    assert done.stdout == ""


@pytest.mark.parametrize("name", ["model-v1.tflite", "model-v1.onnx"])
def test_a_file_that_no_gpu_takes_is_told_how_to_export(call, name):
    assert_one_line(call(main, FIXTURES / name, "--device", "gpu"), name, "--window")


def test_the_ratio_is_of_mean_times_at_full_length_in_one_precision():
    def case(precision, device, milliseconds):
        timings = {"full": Timing.of(milliseconds), "texts": Timing.of([7])}
        return Case(engine="litert", precision=precision, device=device, **timings)

    cases = [
        case("float32", "cpu", [20, 20, 35]),
        case("float32", "gpu", [4, 4, 7]),
        case("int8", "cpu", [2]),
        case("int8", "gpu", [3]),
        case("int8", "software-gpu", [3]),
        case("int8-weights", "gpu", [3]),
    ]
    assert [_with_ratio(each, cases).gpu_cpu_ratio for each in cases] == [None, 0.2, None, 1.5, None, None]


@pytest.mark.parametrize(
    ("log", "name", "software"),
    [
        (SELECTED.format("GTX 1060", "D3D12", "Discrete GPU"), "GTX 1060 on D3D12, Discrete GPU", False),
        (SELECTED.format("llvmpipe (LLVM 15, 256 bits)", "Vulkan", "CPU / Software"), "256 bits) on", True),
        ("Created a Metal device.\n", "does not name", False),
    ],
)
def test_the_adapter_is_read_from_the_log(log, name, software):
    found = litert_gpu.adapter_in(log)
    assert name in found[0] and found[1] == software


def test_a_saved_result_is_shown_with_nothing_run(call):
    saved = FIXTURES / "bench-v1.json"
    assert json.loads(call(main, saved, "--json").stdout)["models"][0]["name"] == "svdcnn-9"
    assert_one_line(call(main, saved, "vdcnn-9"), "saved result")
