"""The TFLite ops in which a static graph differs from a resizable one, so that a GPU can take it.

There are two back ends to please: LiteRT 2's accelerator, and the delegate of LiteRT 1.4, which the Android
app uses. Each runs the longest stretch of ops that it accepts, and leaves the rest to the CPU. But the
delegate accepts some ops that it then cannot build, and fails as a whole: BATCH_MATMUL and GATHER with a
constant first input, and on OpenGL any GATHER, TRANSPOSE, CAST or SUM, and CONCATENATION with a constant.
"""

from dataclasses import dataclass

import numpy as np
from ai_edge_litert.schema_py_generated import Padding

from svdcnn.export.flatbuffer import ModelBuilder, Scales
from svdcnn.export.graph import Average, Graph, Pick
from svdcnn.runtime.encoder import Floats


@dataclass
class _Bins:
    """Neighbouring bins of one size, evenly spaced, which one op can pool."""

    start: int
    size: int  # in the window's own frames, so 0 beyond it
    blank: Floats | None = None  # of a single bin: the maximum of its frames beyond the window
    stride: int = 1
    count: int = 1

    def join(self, bin: "_Bins") -> bool:
        stride = bin.start - self.start if self.count == 1 else self.stride
        alike = bin.size == self.size and bin.blank is None and self.blank is None
        if joins := alike and stride > 0 and bin.start == self.start + self.count * stride:
            self.stride, self.count = stride, self.count + 1
        return joins


def _bins_of(pool: Average | Pick) -> list[_Bins]:
    """One by one."""
    if isinstance(pool, Average):
        return [_Bins(int(row.argmax()), int(row.sum())) for row in pool.members]
    count, fill, bins = pool.bins if pool.reduce == "bin-max" else len(pool.positions), pool.fill, []
    for at, positions in enumerate(pool.positions.reshape(count, -1)):
        own, blank = np.ones(len(positions), bool), None
        if fill and not (own := positions < fill.kept[-1]).all():
            blank = fill.blank[fill.rows.reshape(count, -1)[at, ~own]].max(0)
        bins.append(_Bins(int(positions[0]), len(np.unique(positions[own])), blank))
    return bins


class StaticOps:
    def __init__(self, file: ModelBuilder, graph: Graph) -> None:
        self._file, self._graph = file, graph
        self._length, self._channels = graph.shapes()[graph.last]

    def embed(self, ids: int, scales: Scales | None, output: int) -> int:
        """The accelerator wants indices of one dimension.

        The GATHER is version 2 in float too: the delegate declines that, where it would fail on version 1.
        """
        file, graph = self._file, self._graph
        table = file.constant("embedding.table", graph.embedding[None, None], scales)
        row = file.reshape(ids, "embedding.ids", [graph.length], "int32")
        return file.gather(table, row, output, axis=2, version=2)

    def through_cpu(self, x: int, name: str, frames: int, channels: int) -> int:
        """A copy that no GPU accepts. It parts the ops on one side of it from the stretch with the convs."""
        file = self._file
        x = file.reshape(x, f"{name}.source", [1, frames, channels])
        copy = file.tensor(name, [1, 1, frames, channels], "float32")
        return file.gather(x, file.ints(f"{name}.index", [[0]]), copy)

    def pad(self, x: int, name: str, before: int, after: int, output: int, version: int = 1) -> int:
        amounts = self._file.ints(f"{name}.padding", [[0, 0], [0, 0], [before, after], [0, 0]])
        return self._file.operator("PAD", version, [x, amounts], output)

    def pool(self, pool: Average | Pick, x: int) -> int:
        """[1, 1, bins, channels]. It pools the window's own frames, and adds the bins that lie beyond it."""
        file, bins = self._file, _bins_of(pool)
        inside = sum(each.size > 0 for each in bins)
        runs = bins[:1]
        for each in bins[1:inside]:
            if not runs[-1].join(each):
                runs.append(each)
        parts = [
            self._pool(run, x, f"head.bins{at}", isinstance(pool, Average)) for at, run in enumerate(runs)
        ]
        x = parts[0]
        if parts[1:]:
            joined = self._frames("head.own", inside)
            x = file.operator("CONCATENATION", 1, parts, joined, "ConcatenationOptions", Axis=2)
        if inside == len(bins):
            return x
        x = self.pad(x, "head", 0, len(bins) - inside, self._frames("head.padded", len(bins)))
        if isinstance(pool, Average):  # the padding's share is in the offset
            return x
        blank = np.zeros((1, 1, len(bins), self._channels), np.float32)
        blank[0, 0, inside:] = [each.blank for each in bins[inside:]]
        inputs = [x, file.constant("window.blank", blank)]
        return file.operator("ADD", 1, inputs, self._frames("head.bins", len(bins)), "AddOptions")

    def _pool(self, bins: _Bins, x: int, name: str, add_up: bool) -> int:
        file, span = self._file, (bins.count - 1) * bins.stride + bins.size

        def op(kind: str, part: str, inputs: list[int], options: str = "", **fields: int) -> int:
            return file.operator(
                kind, 1, inputs, self._frames(f"{name}.{part}", bins.count), options, **fields
            )

        if span < self._length:
            bounds = {"begin": [0, 0, bins.start, 0], "size": [1, 1, span, self._channels]}
            inputs = [x, *(file.ints(f"{name}.{key}", each) for key, each in bounds.items())]
            x = file.operator("SLICE", 1, inputs, self._frames(f"{name}.frames", span))
        if span > bins.count:
            shape = {"FilterWidth": bins.size, "FilterHeight": 1, "StrideW": bins.stride, "StrideH": 1}
            kind = "AVERAGE_POOL_2D" if add_up else "MAX_POOL_2D"
            x = op(kind, "pooled", [x], "Pool2DOptions", Padding=Padding.VALID, **shape)
        if add_up and bins.size > 1:  # the dense layer divides by each bin's full size
            count = np.full(1, bins.size, np.float32)
            x = op("MUL", "sums", [x, file.constant(f"{name}.count", count)], "MulOptions")
        if bins.blank is not None:
            x = op("MAXIMUM", "whole", [x, file.constant(f"window.{name}", bins.blank)])
        return x

    def _frames(self, name: str, count: int) -> int:
        return self._file.tensor(name, [1, 1, count, self._channels], "float32")
