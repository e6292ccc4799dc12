"""Cut whole channels out of a state dict, which leaves a smaller dense model."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Channels:
    """Those that one layer hands on, any of which can go."""

    layer: str
    width: int
    writers: tuple[str, ...]  # modules whose tensors have a row for each channel
    readers: tuple[str, ...]  # weights with a column for each, or an equal run of columns
    group: int = 1  # they go in whole groups of this many
    residual: bool = False  # whether they run along the shortcuts, past several layers

    def best(self, merits: Tensor, count: int) -> Tensor:
        """The indices, in order, of the `count` channels whose groups have the most merit."""
        groups = merits.view(-1, self.group).sum(1).argsort(descending=True, stable=True)
        chosen = groups[: count // self.group].sort().values
        return (chosen[:, None] * self.group + torch.arange(self.group)).flatten()


def cut(weights: Mapping[str, Tensor], kept: Mapping[Channels, Tensor]) -> dict[str, Tensor]:
    found = dict(weights)
    for channels, indices in kept.items():
        prefixes = tuple(f"{module}." for module in channels.writers)
        for name, tensor in found.items():
            if name.startswith(prefixes) and tensor.ndim:
                found[name] = tensor[indices]
        for name in channels.readers:
            found[name] = found[name].unflatten(1, (channels.width, -1))[:, indices].flatten(1, 2)
    return found


def share_dropped(model: nn.Module, widths: Mapping[Channels, int]) -> float:
    """Of its parameters."""
    whole = dict(model.named_parameters())
    kept = cut(whole, {channels: torch.arange(count) for channels, count in widths.items()})
    return 1 - sum(each.numel() for each in kept.values()) / sum(each.numel() for each in whole.values())
