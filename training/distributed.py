"""Where a run computes: its device, and its place among the processes that torchrun started."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn

_CPU = torch.device("cpu")


def is_first() -> bool:
    """The first process alone prints and writes."""
    return os.environ.get("RANK", "0") == "0" or not distributed.is_torchelastic_launched()


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Where it is emulated, it is slower than float."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    found: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(found.get("avx512_bf16") or found.get("amx_bf16"))


@dataclass(frozen=True)
class Ranks:
    device: torch.device = _CPU
    rank: int = 0
    count: int = 1

    @classmethod
    def alone(cls) -> "Ranks":
        return cls(torch.device("cuda" if torch.cuda.is_available() else "cpu"))

    def parallel(self, module: nn.Module) -> nn.Module:
        if self.count == 1:
            return module
        wrapped = nn.parallel.DistributedDataParallel(module)
        # Buffers are sent at every step. Unsaved ones, such as a teacher's words, never change.
        wrapped.broadcast_buffers = not module.state_dict().keys().isdisjoint(dict(module.named_buffers()))
        return wrapped

    def highest(self, value: float) -> float:
        """Over the processes. They must all take the same turns, but their clocks differ."""
        if self.count == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return float(shared)

    def any(self, condition: bool) -> bool:
        return bool(self.highest(condition))


@contextmanager
def joined() -> Iterator[Ranks]:
    cuda = torch.cuda.is_available()
    if not distributed.is_torchelastic_launched():
        yield Ranks.alone()
        return
    if cuda:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield Ranks(
            torch.device("cuda" if cuda else "cpu"), distributed.get_rank(), distributed.get_world_size()
        )
    finally:
        distributed.destroy_process_group()
