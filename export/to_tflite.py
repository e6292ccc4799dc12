"""Step 4: the graph as TFLite. Tensors are [1, 1, frames, channels], the layout of XNNPACK's kernels.

Each op has the lowest version that serves, as listed in LiteRT's op_version.cc.
"""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, Padding

from svdcnn.export.flatbuffer import ModelBuilder, Scales
from svdcnn.export.graph import EMBEDDING, Add, Conv, Graph, GroupNorm, MaxPool
from svdcnn.export.quantize import integer_bias
from svdcnn.export.windows import reach


def to_tflite(graph: Graph, manifest: bytes) -> bytes:
    return _Writer(graph).write(manifest)


def _activation(relu: bool) -> dict[str, int]:
    return {"FusedActivationFunction": ActivationFunctionType.RELU if relu else ActivationFunctionType.NONE}


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.shapes = graph.shapes()
        self.file = ModelBuilder()
        self.made: dict[str, int] = {}
        self.int8 = bool(graph.activations)
        self.version = 2 if self.int8 else 1  # of GATHER, PAD, MAX_POOL_2D and ADD

    def write(self, manifest: bytes) -> bytes:
        graph, file = self.graph, self.file
        ids = file.tensor("ids", [1, graph.length], "int32", free=self.free(1))
        # The ops that XNNPACK cannot take come first, which leaves all the rest as one partition.
        shares, offset = self.window_constants(ids)
        table = file.constant("embedding.table", graph.embedding[None], self.scales(EMBEDDING))
        self.made[EMBEDDING] = self.gather(table, ids, self.frames(EMBEDDING), 1, self.version)
        for layer in graph.trunk:
            match layer:
                case Conv():
                    made = self.conv(layer, self.made[layer.source], self.frames(layer.name))
                case MaxPool():
                    made = self.max_pool(layer)
                case Add():
                    both = [self.made[layer.source], self.made[layer.shortcut]]
                    output = self.frames(layer.name)
                    made = file.operator("ADD", self.version, both, output, "AddOptions", **_activation(True))
                case GroupNorm():
                    made = self.group_norm(layer)
            self.made[layer.name] = made
        return file.finish(ids, self.head(shares, offset), {"svdcnn": manifest})

    def free(self, axis: int) -> int | None:
        return axis if self.graph.resizable else None

    def scales(self, name: str) -> Scales | None:
        found = self.graph.activations.get(name)
        return found and Scales(found.scale, found.zero_point)

    def frames(self, like: str, suffix: str = "", extra: int = 0) -> int:
        frames, channels = self.shapes[like]
        shape, dtype = [1, 1, frames + extra, channels], "int8" if self.int8 else "float32"
        return self.file.tensor(like + suffix, shape, dtype, self.scales(like), self.free(2))

    def ints(self, name: str, values: Sequence[object]) -> int:
        return self.file.constant(name, np.array(values, np.int32))

    def gather(self, table: int, indices: int, output: int, axis: int = 0, version: int = 1) -> int:
        return self.file.operator("GATHER", version, [table, indices], output, "GatherOptions", Axis=axis)

    def reshape(self, source: int, name: str, shape: Sequence[int]) -> int:
        inputs = [source, self.ints(f"{name}.shape", shape)]
        return self.file.operator("RESHAPE", 1, inputs, self.file.tensor(name, shape, "float32"))

    def window_constants(self, ids: int) -> tuple[int, int | None]:
        """The shares [1, 1, bins, frames] and the offset [1, classes] that suit the input's length."""
        graph, file = self.graph, self.file
        bins, count = graph.shares.shape
        if not graph.resizable:
            offset = None if graph.offsets is None else file.constant("window.offset", graph.offsets[-1:])
            return file.constant("window.shares", graph.shares[None, None]), offset
        assert graph.offsets is not None

        # The frames are counted from the ids. A SHAPE op would make older runtimes drop their delegate.
        def per_frame(name: str) -> int:
            return file.tensor(f"window.{name}", [count], "int32", free=0)

        zeros = self.ints("window.begin", [0, 0])
        bounds = [
            zeros,
            self.ints("window.end", [1, 0]),
            self.ints("window.stride", [1, reach(graph).stride]),
        ]
        firsts = file.operator(
            "STRIDED_SLICE",
            1,
            [ids, *bounds],
            per_frame("ids"),
            "StridedSliceOptions",
            EndMask=2,
            ShrinkAxisMask=1,
        )
        ones = self.gather(self.ints("window.one", [1] * len(graph.embedding)), firsts, per_frame("ones"))
        axis = file.constant("window.axis", np.array(0, np.int32))
        numbers = file.operator(
            "CUMSUM", 1, [ones, axis], per_frame("numbers"), "CumsumOptions", Exclusive=True
        )
        total = file.tensor("window.frames", [1], "int32")
        file.operator("SUM", 1, [ones, axis], total, "ReducerOptions", KeepDims=True)
        shares = file.tensor("window.shares", [1, 1, bins, count], "float32", free=3)
        offset = file.tensor("window.offset", [1, graph.classes], "float32")
        return (
            self.gather(
                file.constant("window.all_shares", graph.shares[None, None]), numbers, shares, axis=3
            ),
            self.gather(file.constant("window.offsets", graph.offsets), total, offset),
        )

    def conv(self, layer: Conv, source: int, output: int) -> int:
        file, name = self.file, layer.name
        weight = layer.weight.transpose(2, 1, 0)[None] if layer.depthwise else layer.weight[:, None]
        scales = None if layer.scales is None else Scales(layer.scales, axis=3 if layer.depthwise else 0)
        if layer.scales is not None and (quantized := self.graph.activations.get(layer.source)):
            bias_scales = Scales(layer.scales * np.float32(quantized.scale))
            version, bias = 3, file.constant(f"{name}.bias", integer_bias(layer, quantized), bias_scales)
        else:
            version, bias = 5 if scales else 1, file.constant(f"{name}.bias", layer.bias)
        inputs = [source, file.constant(f"{name}.weight", weight, scales), bias]
        padding = Padding.SAME if layer.padding else Padding.VALID
        fields = {"Padding": padding, "StrideW": 1, "StrideH": 1, **_activation(layer.relu)}
        if layer.depthwise:
            options = "DepthwiseConv2DOptions"
            return file.operator(
                "DEPTHWISE_CONV_2D", version, inputs, output, options, DepthMultiplier=1, **fields
            )
        return file.operator("CONV_2D", version, inputs, output, "Conv2DOptions", **fields)

    def max_pool(self, layer: MaxPool) -> int:
        source = self.made[layer.source]
        if layer.padding:  # PyTorch pads on the left, where SAME would not
            amounts = self.ints(f"{layer.name}.padding", [[0, 0], [0, 0], [layer.padding] * 2, [0, 0]])
            padded = self.frames(layer.source, ".padded", 2 * layer.padding)
            source = self.file.operator("PAD", self.version, [source, amounts], padded)
        fields = {"StrideW": layer.stride, "StrideH": 1, "FilterWidth": layer.kernel, "FilterHeight": 1}
        output = self.frames(layer.name)
        return self.file.operator(
            "MAX_POOL_2D", self.version, [source], output, "Pool2DOptions", Padding=Padding.VALID, **fields
        )

    def group_norm(self, layer: GroupNorm) -> int:
        file, name = self.file, layer.name
        frames, channels = self.shapes[name]
        grouped, per_group = [1, frames, layer.groups, channels // layer.groups], [1, 1, layer.groups, 1]

        def op(
            kind: str, part: str, inputs: list[int], shape: list[int], options: str = "", **fields: int
        ) -> int:
            output = file.tensor(f"{name}.{part}", shape, "float32")
            return file.operator(kind, 1, inputs, output, options, **fields)

        axes = self.ints(f"{name}.axes", [1, 3])
        x = self.reshape(self.made[layer.source], f"{name}.grouped", grouped)
        mean = op("MEAN", "mean", [x, axes], per_group, "ReducerOptions", KeepDims=True)
        x = op("SUB", "centred", [x, mean], grouped, "SubOptions")
        squares = op("MUL", "squares", [x, x], grouped, "MulOptions")
        spread = op("MEAN", "variance", [squares, axes], per_group, "ReducerOptions", KeepDims=True)
        epsilon = file.constant(f"{name}.epsilon", np.array([layer.epsilon], np.float32))
        spread = op("ADD", "padded_variance", [spread, epsilon], per_group, "AddOptions")
        x = op("MUL", "normed", [x, op("RSQRT", "inverse", [spread], per_group)], grouped, "MulOptions")
        x = self.reshape(x, f"{name}.ungrouped", [1, 1, frames, channels])
        x = op(
            "MUL",
            "scaled",
            [x, file.constant(f"{name}.gain", layer.gain)],
            [1, 1, frames, channels],
            "MulOptions",
        )
        inputs = [x, file.constant(f"{name}.bias", layer.bias)]
        return file.operator("ADD", 1, inputs, self.frames(name), "AddOptions", **_activation(layer.relu))

    def head(self, shares: int, offset: int | None) -> int:
        graph, file = self.graph, self.file
        last = graph.trunk[-1].name
        (frames, channels), bins = self.shapes[last], len(graph.shares)
        x = self.made[last]
        if self.int8:
            real = file.tensor("head.frames", [1, 1, frames, channels], "float32", free=self.free(2))
            x = file.operator("DEQUANTIZE", 2, [x], real)
        pooled = file.tensor("head.bins", [1, 1, bins, channels], "float32")
        x = file.operator("BATCH_MATMUL", 1, [shares, x], pooled, "BatchMatMulOptions")
        x = self.reshape(x, "head.features", [1, 1, 1, bins * channels])
        # As convs, because FULLY_CONNECTED with per-channel weights and a float input is too new for 2.14.
        for layer in graph.dense:
            x = self.conv(layer, x, file.tensor(layer.name, [1, 1, 1, len(layer.bias)], "float32"))
        x = self.reshape(x, "logits" if offset is None else "head.logits", [1, graph.classes])
        if offset is None:
            return x
        return file.operator(
            "ADD", 1, [x, offset], file.tensor("logits", [1, graph.classes], "float32"), "AddOptions"
        )
