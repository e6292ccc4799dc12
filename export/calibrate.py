"""Step 3a: find the range of every activation on real text."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from svdcnn.export.graph import EMBEDDING, Add, Conv, Graph, MaxPool
from svdcnn.export.windows import reach
from svdcnn.runtime.encoder import Ids, pad


@torch.no_grad()
def measure_ranges(graph: Graph, texts: Iterable[Ids]) -> dict[str, Tensor]:
    """By layer, [2, channels]: each channel's lowest and highest value."""
    margin = reach(graph).margin
    ranges: dict[str, Tensor] = {}
    for ids in texts:
        for name, values in _activations(graph, pad(ids, min(graph.length, len(ids) + margin))):
            seen = torch.cat([ranges[name], values]) if name in ranges else values
            ranges[name] = torch.stack([seen.amin(0), seen.amax(0)])
    return ranges


def _activations(graph: Graph, ids: Ids) -> Iterator[tuple[str, Tensor]]:
    tensors = {EMBEDDING: torch.from_numpy(graph.embedding[ids]).transpose(1, 2)}  # [1, channels, frames]
    for layer in graph.trunk:
        x = tensors[layer.source]
        if isinstance(layer, Conv):
            weight, bias = torch.from_numpy(layer.weight).transpose(1, 2), torch.from_numpy(layer.bias)
            groups = len(bias) if layer.depthwise else 1
            x = functional.conv1d(x, weight, bias, padding=layer.padding, groups=groups)
            x = x.relu_() if layer.relu else x
        elif isinstance(layer, MaxPool):
            x = functional.max_pool1d(x, layer.kernel, layer.stride, layer.padding)
        else:
            assert isinstance(layer, Add)
            x = (x + tensors[layer.shortcut]).relu_()
        tensors[layer.name] = x
        if not isinstance(layer, MaxPool):
            yield layer.name, x[0].T
