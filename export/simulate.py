"""Run a float graph's trunk in PyTorch, for the passes that need to see its activations."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from svdcnn.export.graph import EMBEDDING, Add, Conv, Graph, Join, Lookup, MaxPool
from svdcnn.runtime.encoder import Floats, Ids


class Simulator:
    def __init__(self, graph: Graph, *, double: bool = False) -> None:
        dtype = torch.float64 if double else torch.float32
        self._trunk, self._lookup = graph.trunk, graph.lookup
        self._embedding = torch.from_numpy(graph.embedding).to(dtype)
        self._weights = {
            layer.name: (
                torch.from_numpy(layer.weight).transpose(1, 2).to(dtype).contiguous(),
                torch.from_numpy(layer.bias).to(dtype),
            )
            for layer in graph.trunk
            if isinstance(layer, Conv)
        }

    def __call__(self, ids: Ids) -> dict[str, Tensor]:
        """By layer, [channels, frames], for ids [1, length]."""
        x = self._embedding[torch.from_numpy(ids[0])]
        if self._lookup:
            x = torch.cat([x, torch.from_numpy(_row_sums(self._lookup, ids[0])).to(x.dtype)], 1)
        tensors = {EMBEDDING: x.T}
        for layer in self._trunk:
            x = tensors[layer.source]
            if isinstance(layer, Conv):
                groups = len(layer.bias) if layer.depthwise else 1
                x = functional.conv1d(x, *self._weights[layer.name], padding=layer.padding, groups=groups)
                x = x.relu_() if layer.relu else x
            elif isinstance(layer, MaxPool):
                x = functional.max_pool1d(x, layer.kernel, layer.stride, layer.padding)
            elif isinstance(layer, Join):
                x = torch.cat([x, tensors[layer.shortcut]])
            else:
                assert isinstance(layer, Add)
                x = (x + tensors[layer.shortcut]).relu_()
            tensors[layer.name] = x
        return tensors


def _row_sums(lookup: Lookup, ids: Ids) -> Floats:
    longest = len(lookup.multipliers)
    codes = np.pad(lookup.codes[ids], (0, longest - 1))
    hashes = (np.lib.stride_tricks.sliding_window_view(codes, longest) * lookup.multipliers).cumsum(1)
    anywhere = [hashes[:, count - 1] for count in lookup.runs]
    at_words = [hashes[:, count - 1] * (ids == lookup.space) for count in lookup.word_runs]
    sums: Floats = lookup.table[np.stack(anywhere + at_words) % len(lookup.table)].sum(0)
    return sums
