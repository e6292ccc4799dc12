"""A model as one vector, a client's share of it, and the merge. Nothing here needs Flower."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from svdcnn.layers.channels import Channels, cut


def _tensors(model: nn.Module) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Those that a client trains and sends back, and those that it only reads."""
    learnt = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    floats = {name: tensor for name, tensor in model.state_dict().items() if tensor.is_floating_point()}
    return (
        {name: tensor for name, tensor in floats.items() if name in learnt},
        {name: tensor for name, tensor in floats.items() if name not in learnt},
    )


def _joined(tensors: Mapping[str, Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors.values()])


def vector_of(model: nn.Module, *, trained_only: bool = False) -> Tensor:
    trained, fixed = _tensors(model)
    return _joined(trained if trained_only else trained | fixed)


def fill(model: nn.Module, vector: Tensor) -> None:
    tensors = [tensor for each in _tensors(model) for tensor in each.values()]
    for tensor, part in zip(tensors, vector.split([each.numel() for each in tensors]), strict=True):
        tensor.copy_(part.view_as(tensor))


def drawn(channels: Channels, count: int, seed: int) -> Tensor:
    """Return a random `count` of the channels. A client draws its table's rows again from the same seed."""
    generator = torch.Generator().manual_seed(seed ^ zlib.crc32(channels.layer.encode()))
    merits = torch.rand(channels.width, generator=generator)
    merits[0] += not channels.readers  # a table's first row stands for no n-gram, and always stays
    return channels.best(merits, count)


@dataclass(frozen=True)
class SubmodelMask:
    """A sub-model's vector is `whole[positions] * scale`."""

    positions: Tensor
    scale: Tensor  # as in ordinary dropout, the channels that stay are read more strongly
    trained: int  # how many of them, from the first, come back

    @classmethod
    def draw(cls, model: nn.Module, widths: Mapping[Channels, int], seed: int) -> "SubmodelMask":
        kept = {channels: drawn(channels, count, seed) for channels, count in widths.items()}
        trained, fixed = _tensors(model)
        sizes = [tensor.numel() for tensor in (trained | fixed).values()]
        numbered = {
            name: part.view_as(tensor)
            for (name, tensor), part in zip(
                (trained | fixed).items(), torch.arange(sum(sizes)).split(sizes), strict=True
            )
        }
        positions = cut(numbered, kept)
        gains = {
            name: channels.width / count
            for channels, count in widths.items()
            for name in channels.readers or (f"{channels.layer}.weight",)
        }
        scale = {name: torch.full(each.shape, gains.get(name, 1.0)) for name, each in positions.items()}
        return cls(_joined(positions), _joined(scale), sum(positions[name].numel() for name in trained))

    def of(self, whole: Tensor) -> Tensor:
        return whole[self.positions] * self.scale


class Merge:
    """Each coordinate's mean over the clients that held it, weighted by their rows."""

    def __init__(self, whole: Tensor) -> None:
        self._whole = whole
        self._sums, self._rows = torch.zeros(2, len(whole), dtype=torch.float64)

    def add(self, share: SubmodelMask, trained: Tensor, rows: int) -> None:
        positions = share.positions[: share.trained]
        self._sums[positions] += rows * trained.double() / share.scale[: share.trained]
        self._rows[positions] += rows

    def result(self) -> Tensor:
        """A coordinate that no client held stays as it was."""
        return torch.where(self._rows > 0, (self._sums / self._rows).float(), self._whole)
