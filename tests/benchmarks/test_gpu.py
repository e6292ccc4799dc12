import pytest
import torch

from svdcnn.benchmarks import networks, pytorch, run_benchmark
from svdcnn.benchmarks.cli import main
from svdcnn.models.predict import full_length_logits

from support import NETWORKS, assert_exact, assert_one_line, small_checkpoint, texts_for

LONG = "vdcnn-k-max", "char-cnn"  # their heads need more frames


class FakeGpu:
    """The CPU, behind a CUDA graph's rules: a replay reads and writes the tensors that were captured."""

    name, device = "fake", torch.device("cpu")
    replays = waits = 0

    def synchronize(self):
        self.waits += 1

    def capture(self, work):
        result = work()

        def replay():
            self.replays += 1
            result.copy_(work())

        return replay, result


class StaleGpu(FakeGpu):
    def capture(self, work):
        return lambda: None, work()


def run_on(gpu, tmp_path, monkeypatch, key="svdcnn"):
    name, fields = NETWORKS[key]
    small_checkpoint(name, length=256 if key in LONG else 16, **fields).save(tmp_path / "checkpoint")
    monkeypatch.setattr(pytorch, "Cuda", lambda: gpu)
    monkeypatch.setattr(networks, "convert", None)  # the exports play no part here, so let them fail at once
    monkeypatch.setattr("svdcnn.benchmarks.measure.footprint", lambda *arguments: (None, None))
    result = run_benchmark([tmp_path / "checkpoint"], device="cuda", runs=3)
    assert result.machine.gpu == gpu.name
    return {(case.engine, case.device): case for case in result.models[0].cases if "pytorch" in case.engine}


def test_both_processors_are_timed_and_the_ratio_is_gpu_over_cpu(tmp_path, monkeypatch):
    gpu = FakeGpu()
    cases = run_on(gpu, tmp_path, monkeypatch)
    for engine in ("pytorch", "pytorch-tuned"):
        on_gpu, on_cpu = cases[engine, "gpu"], cases[engine, "cpu"]
        assert on_gpu.gpu_cpu_ratio == on_gpu.full.mean_ms / on_cpu.full.mean_ms
        assert on_cpu.gpu_cpu_ratio is None
    checks = 9  # the tuned path's calls that are not timed
    assert gpu.waits == 2 * (gpu.replays - checks) > 0


def test_tf32_is_off_for_the_check_and_the_timing_and_then_as_it_was(tmp_path, monkeypatch):
    kernels, seen = (torch.backends.cudnn.conv, torch.backends.cuda.matmul), set()

    class Watching(FakeGpu):
        def capture(self, work):
            def watched():
                seen.update(each.fp32_precision for each in kernels)
                return work()

            return super().capture(watched)

    before = [each.fp32_precision for each in kernels]
    assert "tf32" in before
    run_on(Watching(), tmp_path, monkeypatch)
    assert seen == {"ieee"} and [each.fp32_precision for each in kernels] == before


def test_a_tuned_path_with_wrong_logits_fails_alone(tmp_path, monkeypatch):
    cases = run_on(StaleGpu(), tmp_path, monkeypatch)
    assert "away from the CPU's" in cases["pytorch-tuned", "gpu"].error
    assert cases["pytorch", "gpu"].gpu_cpu_ratio


def test_folding_the_norms_keeps_the_logits():
    model = small_checkpoint().model
    folded, texts = pytorch.fold_norms(model), texts_for(model.config, 5)
    assert not any(isinstance(module, torch.nn.BatchNorm1d) for module in folded.modules())
    assert_exact(full_length_logits(folded, texts), full_length_logits(model, texts))


def test_no_gpu_is_one_line_and_never_the_cpu(call, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    done = call(main, "--device", "cuda")
    assert_one_line(done, "needs an NVIDIA GPU")
    assert done.stdout == ""


def test_a_card_that_has_no_kernels_is_one_line(call, monkeypatch):
    def no_kernel(*shape, device):
        assert device == "cuda"
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nAdvice.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert_one_line(call(main, "--device", "cuda"), "no kernel image", "--device cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("key", NETWORKS)
def test_on_a_real_gpu(key, tmp_path, monkeypatch):
    cases = run_on(pytorch.Cuda(), tmp_path, monkeypatch, key)
    assert [case.error for case in cases.values() if case.error] == []
