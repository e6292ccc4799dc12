"""Step 6: the graph as ONNX. Tensors are [1, channels, 1, frames], as the fast kernels are the 2-D ones."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from svdcnn.export.formats import Files
from svdcnn.export.graph import (
    EMBEDDING,
    Add,
    Average,
    Conv,
    Gate,
    Graph,
    GroupNorm,
    Join,
    Lookup,
    MaxPool,
    Pick,
)
from svdcnn.export.quantize import integer_bias
from svdcnn.runtime.engines import Session, choose_engine
from svdcnn.runtime.manifest import Manifest, seal

OPSET, IR_VERSION = 13, 7  # the first with per-channel quantization


def write(graph: Graph, manifest: Manifest) -> Files:
    return {"": seal(_Writer(graph).write(manifest.line()))}


def load(files: Files) -> tuple[str, Session]:
    engine = choose_engine("onnx")
    return engine.name, engine.open(files[""])


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.shapes = graph.shapes()
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, TensorProto] = {}
        self.int8 = bool(graph.activations)
        self.hashes: list[str] = []  # of the runs of each length, from 1

    def write(self, manifest: bytes) -> bytes:
        graph = self.graph
        sums = self.row_sums(graph.lookup) if graph.lookup else None
        if graph.trunk:
            self.embed(sums)
        for layer in graph.trunk:
            match layer:
                case Conv():
                    self.conv(layer)
                case MaxPool():
                    self.node("MaxPool", [layer.source], layer.name, **_geometry(layer))
                case Add():
                    self.add(layer)
                case Join():
                    self.node("Concat", [layer.source, layer.shortcut], layer.name, axis=1)
                case GroupNorm():
                    self.group_norm(layer)
        terms = self.head() if graph.trunk else []
        if graph.lookup and sums:
            terms.append(self.bag_logits(graph.lookup, sums))
        if len(terms) > 2:
            terms = [self.node("Add", terms[:2], "head.whole"), terms[2]]
        x = self.node("Add" if len(terms) > 1 else "Identity", terms, "ungated" if graph.gate else "logits")
        if graph.gate:
            self.gated(x, graph.gate)
        length = "length" if graph.resizable else graph.length
        ids = helper.make_tensor_value_info("ids", TensorProto.INT32, [1, length])
        logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, graph.classes])
        model = helper.make_model(
            helper.make_graph(self.nodes, "svdcnn", [ids], [logits], list(self.constants.values())),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="svdcnn",
        )
        helper.set_model_props(model, {"svdcnn": manifest.decode()})
        content: bytes = model.SerializeToString(deterministic=True)
        return content

    def node(self, op: str, inputs: list[str], output: str, *more: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [output, *more], output, **attributes))
        return output

    def constant(self, name: str, values: ArrayLike, dtype: type | None = None) -> str:
        self.constants[name] = numpy_helper.from_array(np.asarray(values, dtype), name)
        return name

    def reshape(self, source: str, name: str, shape: list[int]) -> str:
        return self.node("Reshape", [source, self.constant(f"{name}.shape", shape, np.int64)], name)

    def scale(self, tensor: str) -> list[str]:
        """Activations are unsigned: ONNX Runtime's x86 kernels leave some signed convs in float."""
        found = self.graph.activations[tensor]
        zero = found.zero_point + 128
        return [
            self.constant(f"{tensor}.scale", found.scale, np.float32),
            self.constant(f"u8.{zero}", zero, np.uint8),
        ]

    def real(self, tensor: str, name: str) -> str:
        return self.node("DequantizeLinear", [tensor, *self.scale(tensor)], name) if self.int8 else tensor

    def embed(self, sums: str | None) -> None:
        embedding = self.graph.embedding
        table = (embedding.astype(np.int16) + 128).astype(np.uint8) if self.int8 else embedding
        x = self.node(
            "Gather", [self.constant("embedding.table", table[None]), "ids"], "embedding.rows", axis=1
        )
        if sums:
            if self.int8:
                sums = self.node("QuantizeLinear", [sums, *self.scale(EMBEDDING)], "embedding.sums")
            x = self.node("Concat", [x, sums], "embedding.both", axis=3)
        self.node("Transpose", [x], EMBEDDING, perm=[0, 3, 1, 2])

    def row_sums(self, lookup: Lookup) -> str:
        """[1, 1, length, width]"""
        longest = len(lookup.multipliers)

        def ints(name: str, values: ArrayLike) -> str:
            return self.constant(f"bag.{name}", values, np.int32)

        ids = self.node("Concat", ["ids", ints("padding", np.zeros((1, longest)))], "bag.ids", axis=1)
        codes = self.node("Gather", [ints("codes", lookup.codes[None]), ids], "bag.coded", axis=1)
        hashes = self.hashes
        for place, multiplier in enumerate(lookup.multipliers):
            bounds = map(self.int64, (place, place - longest, 2))
            x = self.node("Slice", [codes, *bounds], f"bag.place.{place}")
            if place:  # the first multiplier is 1
                x = self.node("Mul", [x, ints(f"multiplier.{place}", multiplier)], f"bag.term.{place}")
                x = self.node("Add", [hashes[-1], x], f"bag.hash.{place}")
            hashes.append(x)
        chosen = [hashes[count - 1] for count in lookup.runs]
        if lookup.word_runs:
            spaces = self.node("Equal", ["ids", ints("space", lookup.space)], "bag.is_space")
            spaces = self.node("Cast", [spaces], "bag.spaces", to=TensorProto.INT32)
            chosen += [
                self.node("Mul", [hashes[count - 1], spaces], f"bag.word.{at}")
                for at, count in enumerate(lookup.word_runs)
            ]
        x = self.node("Concat", chosen, "bag.hashes", axis=0)
        x = self.node("Mod", [x, ints("modulus", len(lookup.table))], "bag.indices")
        x = self.node("Gather", [self.constant("bag.table", lookup.table), x], "bag.rows")
        if lookup.scale:
            x = self.node("Cast", [x], "bag.real", to=TensorProto.FLOAT)
        x = self.node("ReduceSum", [x, self.int64(0)], "bag.sums")
        if lookup.scale:
            x = self.node("Mul", [x, self.constant("bag.scale", lookup.scale, np.float32)], "bag.scaled")
        return x

    def bag_logits(self, lookup: Lookup, sums: str) -> str:
        one = self.constant("bag.one", 1, np.float32)
        ids = self.node("Cast", ["ids"], "bag.floats", to=TensorProto.FLOAT)
        characters = self.node("ReduceSum", [self.node("Min", [ids, one], "bag.ones")], "bag.characters")
        root = self.node("Sqrt", [self.node("Add", [characters, one], "bag.count")], "bag.root")
        total = self.reshape(self.node("ReduceSum", [sums, self.int64(2)], "bag.total"), "bag.flat", [1, -1])
        return self.dense(lookup.head, self.node("Div", [total, root], "bag.mean"))

    def gated(self, logits: str, gate: Gate) -> None:
        def number(name: str, value: float) -> str:
            return self.constant(f"gate.{name}", value, np.float32)

        x = self.node("Concat", [self.hashes[count - 1] for count in gate.runs], "gate.hashes", axis=0)
        x = self.node("Mod", [x, self.constant("gate.modulus", len(gate.table), np.int32)], "gate.indices")
        x = self.node("Gather", [self.constant("gate.table", gate.table), x], "gate.rows")
        if gate.scale:
            x = self.node("Cast", [x], "gate.real", to=TensorProto.FLOAT)
        x = self.node("Div", [self.node("ReduceSum", [x], "gate.total", keepdims=0), "bag.root"], "gate.mean")
        if gate.scale:
            x = self.node("Mul", [x, number("scale", gate.scale)], "gate.whole")
        x = self.node("Add", [x, number("bias", gate.bias)], "gate.evidence")
        x = self.node(
            "Sigmoid", [self.node("Max", [x, number("shut", gate.min_evidence)], "gate.bounded")], "gate.open"
        )
        if gate.baseline:
            x = self.node(
                "Mul",
                [self.node("Sub", [logits, number("rest", gate.baseline)], "gate.above"), x],
                "gate.scaled",
            )
            self.node("Add", [x, "gate.rest"], "logits")
        else:
            self.node("Mul", [logits, x], "logits")

    def conv(self, layer: Conv) -> None:
        name = layer.name
        weight = self.constant(f"{name}.weight", layer.weight.transpose(0, 2, 1)[:, :, None])
        attributes = {"group": len(layer.bias) if layer.depthwise else 1, **_geometry(layer)}
        if self.int8:
            assert layer.scales is not None
            scales = [self.constant(f"{name}.scales", layer.scales), self.constant("i8.0", 0, np.int8)]
            bias = self.constant(f"{name}.bias", integer_bias(layer, self.graph.activations[layer.source]))
            inputs = [layer.source, *self.scale(layer.source), weight, *scales, *self.scale(name), bias]
            self.node("QLinearConv", inputs, name, **attributes)  # a range that starts at zero is the ReLU
            return
        if layer.scales is not None:
            weight = self.node("Cast", [weight], f"{name}.floats", to=TensorProto.FLOAT)
            scales = [self.constant(f"{name}.scales", layer.scales[:, None, None, None])]
            weight = self.node("Mul", [weight, *scales], f"{name}.scaled")
        self.then_relu(
            layer, "Conv", [layer.source, weight, self.constant(f"{name}.bias", layer.bias)], **attributes
        )

    def then_relu(self, layer: Conv | GroupNorm, op: str, inputs: list[str], **attributes: Any) -> str:
        x = self.node(op, inputs, f"{layer.name}.linear" if layer.relu else layer.name, **attributes)
        return self.node("Relu", [x], layer.name) if layer.relu else x

    def add(self, layer: Add) -> None:
        name = layer.name
        both = [self.real(layer.source, f"{name}.branch"), self.real(layer.shortcut, f"{name}.skip")]
        total = self.node("Add", both, f"{name}.sum")
        if self.int8:
            self.node("QuantizeLinear", [total, *self.scale(name)], name)
        else:
            self.node("Relu", [total], name)

    def group_norm(self, layer: GroupNorm) -> None:
        name = layer.name
        frames, channels = self.shapes[name]
        x = self.reshape(layer.source, f"{name}.grouped", [1, layer.groups, -1])
        unit = [
            self.constant(f"{value}s.{layer.groups}", [value] * layer.groups, np.float32) for value in (1, 0)
        ]
        x = self.node("InstanceNormalization", [x, *unit], f"{name}.normed", epsilon=layer.epsilon)
        x = self.reshape(x, f"{name}.ungrouped", [1, channels, 1, frames])
        x = self.node("Mul", [x, self.constant(f"{name}.gain", layer.gain[:, None, None])], f"{name}.scaled")
        self.then_relu(layer, "Add", [x, self.constant(f"{name}.bias", layer.bias[:, None, None])])

    def dense(self, layer: Conv, x: str) -> str:
        name = layer.name
        weight = self.constant(f"{name}.weight", layer.weight[:, 0].T)
        if layer.scales is None:
            x = self.node("MatMul", [x, weight], f"{name}.product")
        else:  # the pattern that ONNX Runtime fuses into one kernel
            rounded, scale, zero = (f"{name}.input.{part}" for part in ("u8", "scale", "zero"))
            self.node("DynamicQuantizeLinear", [x], rounded, scale, zero)
            x = self.node(
                "MatMulInteger", [rounded, weight, zero, self.constant("i8.0", 0, np.int8)], f"{name}.sums"
            )
            x = self.node("Cast", [x], f"{name}.floats", to=TensorProto.FLOAT)
            scale = self.node(
                "Mul", [scale, self.constant(f"{name}.scales", layer.scales)], f"{name}.factors"
            )
            x = self.node("Mul", [x, scale], f"{name}.product")
        return self.then_relu(layer, "Add", [x, self.constant(f"{name}.bias", layer.bias)])

    def int64(self, value: int) -> str:
        return self.constant(f"i64.{value}", [value], np.int64)

    def by_steps(self, name: str, table: NDArray[Any]) -> str:
        """The table's row for the input's length."""
        if not self.graph.resizable:
            return self.constant(name, table[-1:])
        return self.node("Gather", [self.constant(f"{name}.table", table), "window.steps"], name)

    def count_steps(self) -> None:
        stride = self.graph.stride
        length = self.node(
            "Gather", [self.node("Shape", ["ids"], "window.shape"), self.int64(1)], "window.length"
        )
        self.node(
            "Div",
            [self.node("Add", [length, self.int64(stride - 1)], "window.up"), self.int64(stride)],
            "window.steps",
        )

    def average(self, pool: Average, x: str) -> str:
        members = self.constant("window.members.table", pool.members)
        if self.graph.resizable:
            bounds = [self.int64(0), "window.steps", self.int64(1)]
            members = self.node("Slice", [members, *bounds], "window.members")
        return self.node("MatMul", [members, x], "head.bins")

    def pick(self, pool: Pick, x: str) -> str:
        indices = self.constant("head.positions", pool.positions)
        if fill := pool.fill:
            x = self.node(
                "Concat", [self.constant("window.blank", fill.blank[None, None]), x], "window.all", axis=2
            )
            inside = self.node("Less", [indices, self.by_steps("window.kept", fill.kept)], "window.inside")
            choices = (
                self.constant("window.own", pool.positions + len(fill.blank)),
                self.constant("window.rows", fill.rows),
            )
            indices = self.node("Where", [inside, *choices], "window.indices")
        x = self.node("Gather", [x, indices], "head.picked", axis=2)
        if pool.reduce == "bin-max":
            x = self.reshape(x, "head.binned", [pool.bins, len(pool.positions) // pool.bins, -1])
            return self.node("ReduceMax", [x], "head.bins", axes=[1])
        if pool.reduce == "k-max":
            k = self.int64(pool.bins)
            self.node("TopK", [x, k], "head.largest", "head.places", axis=2)
            self.node("TopK", ["head.places", k], "head.ordered", "head.order", axis=2, largest=0)
            return self.node("GatherElements", [x, "head.ordered"], "head.bins", axis=2)
        return x

    def head(self) -> list[str]:
        """The terms that it adds to the logits."""
        graph, pool = self.graph, self.graph.pool
        assert pool
        if graph.resizable:
            self.count_steps()
        x = self.node("Transpose", [self.real(graph.last, "head.input")], "head.frames", perm=[0, 2, 3, 1])
        x = self.average(pool, x) if isinstance(pool, Average) else self.pick(pool, x)
        x = self.reshape(x, "head.features", [1, -1])
        for layer in graph.dense:
            x = self.dense(layer, x)
        if isinstance(pool, Average) and pool.offsets is not None:
            return [x, self.by_steps("window.offset", pool.offsets)]
        return [x]


def _geometry(layer: Conv | MaxPool) -> dict[str, list[int]]:
    return {"kernel_shape": [1, layer.kernel], "strides": [1, layer.stride], "pads": [0, layer.padding] * 2}
