"""PyTorch's contenders: eager, which is the paper's way, and tuned, on the CPU and on a GPU."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.benchmarks.contenders import Contender, Predict, require_same_logits
from svdcnn.benchmarks.result import Case
from svdcnn.models.network import Network
from svdcnn.models.predict import cuda_fault, full_length_logits
from svdcnn.models.residual import NormedConv
from svdcnn.runtime.encoder import pad
from svdcnn.runtime.task import Prediction

Forward = Callable[[Tensor], Tensor]  # ids to logits, both in the host's memory


class Cuda:
    """All that the benchmark asks of a GPU."""

    def __init__(self) -> None:
        if not torch.cuda.is_available():
            cause = "no GPU was found" if torch.version.cuda else "this build of PyTorch has no CUDA"
            raise SvdcnnError(f"--device cuda needs an NVIDIA GPU, and {cause}: use --device cpu")
        if fault := cuda_fault():
            raise SvdcnnError(f"--device cuda cannot run, since {fault}: use --device cpu")
        self.device = torch.device("cuda")
        self.name = torch.cuda.get_device_name()

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def capture(self, work: Callable[[], Tensor]) -> tuple[Callable[[], None], Tensor]:
        """Record `work` as a CUDA graph. Returns its replay, and the tensor that each replay fills."""
        # Libraries must set themselves up before a capture, off the default stream.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):
                work()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = work()
        return graph.replay, result


@contextmanager
def without_tf32() -> Iterator[None]:
    """By default cuDNN rounds a float32 conv's inputs to TF32, which keeps about three digits."""
    kernels = (torch.backends.cudnn.conv, torch.backends.cuda.matmul)  # type: ignore[attr-defined]
    before = [each.fp32_precision for each in kernels]
    try:
        for each in kernels:
            each.fp32_precision = "ieee"
        yield
    finally:
        for each, precision in zip(kernels, before, strict=True):
            each.fp32_precision = precision


def predictor(model: Network, forward: Forward) -> Predict:
    encode, length, task = model.config.encoder(), model.config.length, model.config.task

    @torch.inference_mode()
    def predict(text: str) -> Prediction:
        logits = forward(torch.from_numpy(pad(encode(text), length)))
        return task.predict(logits[0].numpy())

    return predict


def fold_norms(model: Network) -> Network:
    folded = copy.deepcopy(model).eval()
    for unit in folded.modules():
        if isinstance(unit, NormedConv) and isinstance(unit.norm, nn.BatchNorm1d):
            unit.conv, unit.norm = nn.utils.fuse_conv_bn_eval(unit.conv, unit.norm), nn.Identity()
    return folded


def gpu_contenders(model: Network, gpu: Cuda, texts: Sequence[str]) -> list[Contender]:
    """Both ways on the GPU, copies included, and the tuned one's like on the CPU."""

    def eager() -> Predict:
        placed = copy.deepcopy(model).to(gpu.device)
        return _checked(model, lambda ids: placed(ids.to(gpu.device)).cpu(), texts)

    def tuned() -> Predict:
        placed = fold_norms(model).to(gpu.device)
        slot = torch.zeros(1, model.config.length, dtype=torch.int32, device=gpu.device)
        with torch.no_grad():
            replay, logits = gpu.capture(lambda: placed(slot))

        def forward(ids: Tensor) -> Tensor:
            slot.copy_(ids)
            replay()
            return logits.cpu()

        forward.weights = placed  # type: ignore[attr-defined]  # a CUDA graph does not keep them alive
        return _checked(model, forward, texts)

    return [
        Contender(
            Case(engine="pytorch-tuned", precision="float32"), lambda: predictor(model, fold_norms(model))
        ),
        Contender(Case(engine="pytorch", precision="float32", device="gpu"), eager, wait=gpu.synchronize),
        Contender(
            Case(engine="pytorch-tuned", precision="float32", device="gpu"), tuned, wait=gpu.synchronize
        ),
    ]


@torch.inference_mode()
def _checked(model: Network, forward: Forward, texts: Sequence[str]) -> Predict:
    encode, some = model.config.encoder(), texts[:9]
    expected = full_length_logits(model, some)
    found = np.stack(
        [forward(torch.from_numpy(pad(encode(text), model.config.length)))[0].numpy().copy() for text in some]
    )
    require_same_logits(found, expected, 1e-3)
    return predictor(model, forward)
