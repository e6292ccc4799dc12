"""Step 6: the graph as TFLite. Tensors are [1, 1, frames, channels], the layout of XNNPACK's kernels.

Each op has the lowest version that serves, as listed in LiteRT's op_version.cc.
"""

from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, Padding

from svdcnn.export.flatbuffer import ModelBuilder, Scales
from svdcnn.export.formats import Files
from svdcnn.export.graph import EMBEDDING, Add, Average, Conv, Graph, GroupNorm, Join, MaxPool, Pick
from svdcnn.export.quantize import integer_bias
from svdcnn.export.tflite_lookup import LookupOps
from svdcnn.export.tflite_static import StaticOps
from svdcnn.export.tflite_windows import WindowOps
from svdcnn.runtime.engines import Session, choose_engine
from svdcnn.runtime.manifest import Manifest, seal


def write(graph: Graph, manifest: Manifest) -> Files:
    return {"": seal(_Writer(graph).write(manifest.line()))}


def load(files: Files) -> tuple[str, Session]:
    engine = choose_engine("tflite")
    return engine.name, engine.open(files[""])


def _activation(relu: bool) -> dict[str, Any]:
    return {"FusedActivationFunction": ActivationFunctionType.RELU if relu else ActivationFunctionType.NONE}


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.shapes = graph.shapes()
        self.file = ModelBuilder()
        self.static = None if graph.resizable else StaticOps(self.file, graph)
        self.made: dict[str, int] = {}
        self.int8 = bool(graph.activations)
        self.version = 2 if self.int8 else 1  # of GATHER, CONCATENATION, MAX_POOL_2D and ADD

    def write(self, manifest: bytes) -> bytes:
        graph, file = self.graph, self.file
        ids = file.tensor("ids", [1, graph.length], "int32", free=self.free(1))
        # The ops that XNNPACK cannot take come first, which leaves the trunk as one partition.
        window = WindowOps(file, graph, ids) if graph.trunk else None
        bag = LookupOps(file, graph, ids) if graph.lookup else None
        halves = []
        if window:
            self.trunk(ids, window, bag)
            halves.append(self.head(window))
        if bag and graph.lookup:
            halves.append(self.dense(graph.lookup.head, bag.mean))
        x = halves[0]
        if len(halves) > 1:
            x = file.operator(
                "ADD", 1, halves, file.tensor("head.both", [1, 1, 1, graph.classes], "float32"), "AddOptions"
            )
        offset = window.offset if window else None
        last = "head.whole" if graph.gate else "logits"
        x = file.reshape(x, last if offset is None else "head.logits", [1, graph.classes])
        if offset is not None:
            x = file.operator(
                "ADD", 1, [x, offset], file.tensor(last, [1, graph.classes], "float32"), "AddOptions"
            )
        if bag and graph.gate:
            x = bag.gated(x, graph.gate)
        return file.finish(ids, x, {"svdcnn": manifest})

    def embed(self, ids: int, bag: LookupOps | None) -> int:
        graph, file, scales = self.graph, self.file, self.scales(EMBEDDING)
        if self.static and not bag:
            return self.static.embed(ids, scales, self.frames(EMBEDDING))
        table = file.constant("embedding.table", graph.embedding[None], scales)
        if not bag:
            return file.gather(table, ids, self.frames(EMBEDDING), 1, self.version)

        def part(name: str, channels: int) -> int:
            shape = [1, 1, graph.length, channels]
            return file.tensor(f"embedding.{name}", shape, graph.embedding.dtype.name, scales, self.free(2))

        own, sums = graph.embedding.shape[1], bag.sums
        characters = file.gather(table, ids, part("characters", own), 1, self.version)
        width = self.shapes[EMBEDDING][1] - own
        if self.static:
            sums = self.static.through_cpu(sums, "bag.handed_over", graph.length, width)
        if self.int8:
            sums = file.operator("QUANTIZE", 1, [sums], part("sums", width))
        return self.concatenate([characters, sums], self.frames(EMBEDDING), axis=3)

    def trunk(self, ids: int, window: WindowOps, bag: LookupOps | None) -> None:
        graph, file = self.graph, self.file
        tails = {
            layer.name: window.tail(layer.name, layer.tail, self.scales(layer.source))
            for layer in graph.trunk
            if isinstance(layer, Conv) and layer.tail is not None
        }
        self.made[EMBEDDING] = self.embed(ids, bag)
        for layer in graph.trunk:
            match layer:
                case Conv():
                    tail = tails.get(layer.name)
                    source = self.made[layer.source] if tail is None else self.extend(layer.source, tail)
                    made = self.conv(layer, source, self.frames(layer.name))
                case MaxPool():
                    made = self.max_pool(layer)
                case Add():
                    both = [self.made[layer.source], self.made[layer.shortcut]]
                    output = self.frames(layer.name)
                    made = file.operator("ADD", self.version, both, output, "AddOptions", **_activation(True))
                case Join():
                    both = [self.made[layer.source], self.made[layer.shortcut]]
                    made = self.concatenate(both, self.frames(layer.name), axis=3)
                case GroupNorm():
                    made = self.group_norm(layer)
            self.made[layer.name] = made

    def free(self, axis: int) -> int | None:
        return axis if self.graph.resizable else None

    def scales(self, name: str) -> Scales | None:
        found = self.graph.activations.get(name)
        return Scales(found.scale, found.zero_point) if found else None

    def frames(self, like: str, suffix: str = "", extra: int = 0) -> int:
        frames, channels = self.shapes[like]
        shape, dtype = [1, 1, frames + extra, channels], "int8" if self.int8 else "float32"
        return self.file.tensor(like + suffix, shape, dtype, self.scales(like), self.free(2))

    def concatenate(self, parts: list[int], output: int, axis: int) -> int:
        return self.file.operator(
            "CONCATENATION", self.version, parts, output, "ConcatenationOptions", Axis=axis
        )

    def extend(self, source: str, tail: int | None) -> int:
        """A frame of zeros on the left, and on the right the tail or zeros. XNNPACK's PAD is slower."""
        scales, channels = self.scales(source), self.shapes[source][1]
        frame = np.full((1, 1, 1, channels), scales.zero_point if scales else 0, self.graph.embedding.dtype)
        zeros = self.file.constant(f"window.zeros.{len(self.made)}", frame, scales)
        parts = [zeros, self.made[source], zeros if tail is None else tail]
        return self.concatenate(parts, self.frames(source, ".padded", 2), axis=2)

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
        padding = Padding.SAME if layer.padding and layer.tail is None else Padding.VALID
        fields: dict[str, Any] = {"Padding": padding, "StrideW": 1, "StrideH": 1, **_activation(layer.relu)}
        if layer.depthwise:
            options = "DepthwiseConv2DOptions"
            return file.operator(
                "DEPTHWISE_CONV_2D", version, inputs, output, options, DepthMultiplier=1, **fields
            )
        return file.operator("CONV_2D", version, inputs, output, "Conv2DOptions", **fields)

    def max_pool(self, layer: MaxPool) -> int:
        # PyTorch pads on the left, where SAME would not.
        source = self.made[layer.source]
        if layer.padding and self.static:
            padded = self.frames(layer.source, ".padded", 2)
            source = self.static.pad(source, layer.name, 1, 1, padded, self.version)
        elif layer.padding:
            source = self.extend(layer.source, None)
        return self.maximum(source, self.frames(layer.name), layer.kernel, layer.stride, self.version)

    def maximum(self, source: int, output: int, kernel: int, stride: int, version: int = 1) -> int:
        fields: dict[str, Any] = {"StrideW": stride, "StrideH": 1, "FilterWidth": kernel, "FilterHeight": 1}
        return self.file.operator(
            "MAX_POOL_2D", version, [source], output, "Pool2DOptions", Padding=Padding.VALID, **fields
        )

    def group_norm(self, layer: GroupNorm) -> int:
        file, name = self.file, layer.name
        frames, channels = self.shapes[name]
        grouped, per_group = [1, frames, layer.groups, channels // layer.groups], [1, 1, layer.groups, 1]

        def op(
            kind: str, part: str, inputs: list[int], shape: list[int], options: str = "", **fields: Any
        ) -> int:
            output = file.tensor(f"{name}.{part}", shape, "float32")
            return file.operator(kind, 1, inputs, output, options, **fields)

        axes = self.file.ints(f"{name}.axes", [1, 3])
        x = file.reshape(self.made[layer.source], f"{name}.grouped", grouped)
        mean = op("MEAN", "mean", [x, axes], per_group, "ReducerOptions", KeepDims=True)
        x = op("SUB", "centred", [x, mean], grouped, "SubOptions")
        squares = op("MUL", "squares", [x, x], grouped, "MulOptions")
        spread = op("MEAN", "variance", [squares, axes], per_group, "ReducerOptions", KeepDims=True)
        epsilon = file.constant(f"{name}.epsilon", np.array([layer.epsilon], np.float32))
        spread = op("ADD", "padded_variance", [spread, epsilon], per_group, "AddOptions")
        x = op("MUL", "normed", [x, op("RSQRT", "inverse", [spread], per_group)], grouped, "MulOptions")
        x = file.reshape(x, f"{name}.ungrouped", [1, 1, frames, channels])
        x = op(
            "MUL",
            "scaled",
            [x, file.constant(f"{name}.gain", layer.gain)],
            [1, 1, frames, channels],
            "MulOptions",
        )
        inputs = [x, file.constant(f"{name}.bias", layer.bias)]
        return file.operator("ADD", 1, inputs, self.frames(name), "AddOptions", **_activation(layer.relu))

    def pick(self, pool: Pick, x: int, indices: int) -> int:
        file, bins = self.file, pool.bins
        (frames, channels), count = self.shapes[self.graph.last], len(pool.positions)
        if self.static:
            x = self.static.through_cpu(x, "head.handed_over", frames, channels)
        if pool.fill:
            blank = file.constant("window.blank", pool.fill.blank[None, None])
            both = file.tensor(
                "window.all", [1, 1, len(pool.fill.blank) + frames, channels], "float32", free=self.free(2)
            )
            x = file.operator("CONCATENATION", 1, [blank, x], both, "ConcatenationOptions", Axis=2)
        x = file.gather(x, indices, file.tensor("head.picked", [1, 1, count, channels], "float32"), axis=2)
        if pool.reduce == "bin-max":
            return self.maximum(
                x, file.tensor("head.bins", [1, 1, bins, channels], "float32"), count // bins, count // bins
            )
        return self.k_max(x, count, channels, bins) if pool.reduce == "k-max" else x

    def k_max(self, x: int, frames: int, channels: int, k: int) -> int:
        file = self.file

        def per_channel(name: str, dtype: str, size: int = k) -> int:
            return file.tensor(f"head.{name}", [channels, size], dtype)

        swap, count = file.ints("head.swap", [1, 0]), file.ints("head.k", k)
        x = file.reshape(x, "head.matrix", [frames, channels])
        x = file.operator("TRANSPOSE", 1, [x, swap], per_channel("rows", "float32", frames))
        places, order = per_channel("places", "int32"), per_channel("order", "int32")
        largest = file.operator("TOPK_V2", 1, [x, count], per_channel("largest", "float32"), second=places)
        # There is no sort op, but the top k of the negated places is their order.
        negated = file.operator("NEG", 1, [places], per_channel("negated", "int32"))
        file.operator("TOPK_V2", 1, [negated, count], per_channel("sorted", "int32"), second=order)
        x = file.operator(
            "GATHER",
            5,
            [largest, order],
            per_channel("ordered", "float32"),
            "GatherOptions",
            Axis=1,
            BatchDims=1,
        )
        return file.operator("TRANSPOSE", 1, [x, swap], file.tensor("head.bins", [k, channels], "float32"))

    def head(self, window: WindowOps) -> int:
        graph, file, pool = self.graph, self.file, self.graph.pool
        frames, channels = self.shapes[graph.last]
        x = self.made[graph.last]
        if self.int8:
            real = file.tensor("head.frames", [1, 1, frames, channels], "float32", free=self.free(2))
            x = file.operator("DEQUANTIZE", 2, [x], real)
        assert pool
        if self.static and (isinstance(pool, Average) or pool.reduce != "k-max"):
            x = self.static.pool(pool, x)
        elif isinstance(pool, Average):
            pooled = file.tensor("head.bins", [1, 1, len(pool.members), channels], "float32")
            x = file.operator("BATCH_MATMUL", 1, [window.selector, x], pooled, "BatchMatMulOptions")
        else:
            x = self.pick(pool, x, window.selector)
        x = file.reshape(x, "head.features", [1, 1, 1, graph.dense[0].weight.shape[2]])
        for layer in graph.dense:
            x = self.dense(layer, x)
        return x

    def dense(self, layer: Conv, x: int) -> int:
        """As a conv: FULLY_CONNECTED with per-channel weights and a float input is too new for 2.14."""
        return self.conv(layer, x, self.file.tensor(layer.name, [1, 1, 1, len(layer.bias)], "float32"))
