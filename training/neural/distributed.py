"""Where a run computes: its device, and its place among the processes that torchrun started."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn

from svdcnn.models.predict import cuda_fault
from svdcnn.training.run import under_torchrun


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    count: int = 1

    def parallel(self, module: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(module) if self.count > 1 else module

    def highest(self, value: float) -> float:
        """Return the highest of the processes' values. Their clocks differ, but they must act alike."""
        if self.count == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return float(shared)

    def any(self, condition: bool) -> bool:
        return bool(self.highest(condition))


def best_device(warn: Callable[[str], None]) -> torch.device:
    """Return the GPU if PyTorch can compute on it, and otherwise the CPU."""
    if found := torch.cuda.is_available():
        if under_torchrun():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        if fault := cuda_fault():
            warn(f"training on the CPU, since {fault}")
    return torch.device("cuda" if found and not fault else "cpu")


@contextmanager
def joined(warn: Callable[[str], None]) -> Iterator[Ranks]:
    device = best_device(warn)
    if not under_torchrun():
        yield Ranks(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    warnings.filterwarnings("ignore", "Grad strides do not match")  # they differ only along axes of size 1
    try:
        yield Ranks(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
