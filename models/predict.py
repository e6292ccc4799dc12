"""Run a network in PyTorch: on texts as it was trained, in batches, and on the device that suits it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from svdcnn.base.errors import first_line
from svdcnn.models.network import Network
from svdcnn.runtime.encoder import Floats, Ids, pad


@torch.inference_mode()
def full_length_logits(model: Network, texts: Iterable[str], max_chars: int | None = None) -> Floats:
    """Return [texts, classes]. One text at a time stays in cache, and on a CPU is as fast as a batch."""
    encode = model.config.encoder(max_chars)
    rows = (torch.from_numpy(pad(encode(text), model.config.length)) for text in texts)
    return np.concatenate([model(ids).numpy() for ids in rows])


def cuda_fault() -> str | None:
    """Return why the GPU cannot be used, or None. `is_available` is true of cards that have no kernels."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:  # the second is for a build with no CUDA
        return f"this build of PyTorch cannot run on the GPU ({first_line(error)})"
    return None


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def by_length(compute: Callable[[Sequence[Ids]], Tensor], texts: Sequence[Ids]) -> Tensor:
    """Return a row for each text, from small batches of like length, so that little goes on padding."""
    order = np.argsort([*map(len, texts)], kind="stable")
    parts = np.array_split(order, math.ceil(len(order) / 64))
    return torch.cat([compute([texts[at] for at in part]) for part in parts]).cpu()[order.argsort()]


def padded(texts: Sequence[Ids], length: int, padding: int) -> Tensor:
    ids = np.full((len(texts), length), padding, np.int64)
    for row, text in zip(ids, texts, strict=True):
        row[: len(text)] = text
    return torch.from_numpy(ids)


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the hardware has it. Where it is emulated, it is slower than float."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    found: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(found.get("avx512_bf16") or found.get("amx_bf16"))
