"""Step 2, for int8: find the range of every channel on real text."""

from collections.abc import Iterable
from math import ceil

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.export.graph import Graph, MaxPool
from svdcnn.export.windows import reach
from svdcnn.models.checkpoint import Tensors, as_arrays
from svdcnn.runtime.encoder import Floats, Ids, pad

Ranges = dict[str, Floats]  # by layer, [2, channels]: each channel's lowest and highest value


def measure_ranges(graph: Graph, texts: Iterable[Ids]) -> Ranges:
    from svdcnn.export.simulate import Simulator  # here, since a table is exported with no torch

    simulate, margin = Simulator(graph), reach(graph).margin
    ranges = {name: np.zeros((2, channels), np.float32) for name, channels in _channels(graph).items()}
    for ids in texts:
        # Coarse windows, because PyTorch prepares its kernels again for each new shape.
        window = min(graph.length, ceil((len(ids) + margin + graph.stride) / 64) * 64)
        tensors = simulate(pad(ids, window))
        for name, (low, high) in ranges.items():
            np.minimum(low, tensors[name].amin(1).numpy(), out=low)
            np.maximum(high, tensors[name].amax(1).numpy(), out=high)
    return ranges


def stored_ranges(graph: Graph, stored: Tensors) -> Ranges:
    ranges, arrays = {}, as_arrays(stored)
    for name, channels in _channels(graph).items():
        found = arrays.get(name)
        if found is None or found.shape != (2, channels) or (found[0] > found[1]).any():
            raise SvdcnnError(f"the checkpoint's ranges do not fit its layer {name}: calibrate with --data")
        ranges[name] = found
    return ranges


def _channels(graph: Graph) -> dict[str, int]:
    shapes = graph.shapes()
    return {layer.name: shapes[layer.name][1] for layer in graph.trunk if not isinstance(layer, MaxPool)}
