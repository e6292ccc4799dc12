"""The TFLite ops that hash a text's runs of characters and look up their rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from svdcnn.export.flatbuffer import ModelBuilder, Scales
from svdcnn.export.graph import Gate, Graph


class LookupOps:
    """`sums` are each place's rows, [1, 1, length, width], and `mean` is what the bag's head reads."""

    def __init__(self, file: ModelBuilder, graph: Graph, ids: int) -> None:
        assert graph.lookup
        self._file, self._graph, self._lookup, self._ids = file, graph, graph.lookup, ids
        # No GPU back end takes int64, so the hashes stay on the CPU. Only a static graph can go to one.
        self._whole, self._numbers = "int32", ids
        if not graph.resizable:
            self._whole = "int64"
            self._numbers = file.operator(
                "CAST", 1, [ids], self._tensor("numbers", [1, graph.length], "int64")
            )
        lookup, length = graph.lookup, graph.length
        rows, width = len(lookup.runs + lookup.word_runs), lookup.table.shape[1]
        scales = Scales(lookup.scale) if lookup.scale else None
        table, shape = file.constant("bag.table", lookup.table, scales), [rows, 1, length, width]
        inputs = [self._terms(), file.ints("bag.places", 0)]
        hashes = self._tensor("hashes", [len(lookup.multipliers), 1, length], self._whole)
        self._hashes = file.operator("CUMSUM", 1, inputs, hashes, "CumsumOptions")
        indices, factor = self._indices(), self._factor()
        self._evidence = self._gate_evidence(graph.gate, factor) if graph.gate else None
        x = self._tensor("rows", shape, lookup.table.dtype.name, scales)
        x = file.gather(table, indices, x, version=2 if scales else 1)
        if scales:
            x = file.operator("DEQUANTIZE", 2, [x], self._tensor("real", shape, "float32"))
        self.sums = self._sum(x, 0, self._tensor("sums", [1, 1, length, width], "float32"))
        total = self._sum(self.sums, 2, file.tensor("bag.total", [1, 1, 1, width], "float32"))
        mean = file.tensor("bag.mean", [1, 1, 1, width], "float32")
        self.mean = file.operator("MUL", 1, [total, factor], mean, "MulOptions")

    def _tensor(self, name: str, shape: Sequence[int], dtype: str, scales: Scales | None = None) -> int:
        """One that follows the input's length, which is its third axis, or its second if it has two."""
        free = min(2, len(shape) - 1) if self._graph.resizable else None
        return self._file.tensor(f"bag.{name}", shape, dtype, scales, free)

    def _sum(self, source: int, axis: int, output: int) -> int:
        inputs = [source, self._file.ints(f"bag.axis.{axis}", [axis])]
        return self._file.operator("SUM", 1, inputs, output, "ReducerOptions", KeepDims=True)

    def _by_run(self, kind: str, name: str, inputs: list[int], runs: int, options: str) -> int:
        """[runs, 1, length]"""
        output = self._tensor(name, [runs, 1, self._graph.length], self._whole)
        return self._file.operator(kind, self._version(kind), inputs, output, options)

    def _version(self, kind: str) -> int:
        return 5 if (kind, self._whole) == ("MUL", "int64") else 1

    def _constant(self, name: str, values: ArrayLike) -> int:
        return self._file.constant(name, np.array(values, self._whole))

    def _hashes_of(self, name: str, runs: Sequence[int]) -> int:
        inputs = [self._hashes, self._file.ints(f"bag.{name}.places", [count - 1 for count in runs])]
        return self._by_run("GATHER", name, inputs, len(runs), "GatherOptions")

    def _indices(self) -> int:
        file, lookup, length = self._file, self._lookup, self._graph.length
        parts = [self._hashes_of("runs", lookup.runs)] if lookup.runs else []
        if lookup.word_runs:
            inputs = [self._numbers, self._constant("bag.space", [lookup.space])]
            spaces = file.operator("EQUAL", 1, inputs, self._tensor("is_space", [1, length], "bool"))
            spaces = file.operator("CAST", 1, [spaces], self._tensor("spaces", [1, length], self._whole))
            inputs = [self._hashes_of("word_runs", lookup.word_runs), spaces]
            parts.append(self._by_run("MUL", "words", inputs, len(lookup.word_runs), "MulOptions"))
        count, x = len(lookup.runs + lookup.word_runs), parts[0]
        if parts[1:]:
            x = self._by_run("CONCATENATION", "chosen", parts, count, "ConcatenationOptions")
        inputs = [x, self._constant("bag.modulus", [len(lookup.table)])]
        return self._by_run("FLOOR_MOD", "indices", inputs, count, "FloorModOptions")

    def _gate_evidence(self, gate: Gate, factor: int) -> int:
        """[1, 1], before the bias."""
        file, shape = self._file, [len(gate.runs), 1, self._graph.length]
        scales = Scales(gate.scale) if gate.scale else None
        inputs = [self._hashes_of("gate.runs", gate.runs), self._constant("gate.modulus", [len(gate.table)])]
        x = self._by_run("FLOOR_MOD", "gate.indices", inputs, len(gate.runs), "FloorModOptions")
        rows = self._tensor("gate.rows", shape, gate.table.dtype.name, scales)
        x = file.gather(file.constant("gate.table", gate.table, scales), x, rows, version=2 if scales else 1)
        if scales:
            x = file.operator("DEQUANTIZE", 2, [x], self._tensor("gate.real", shape, "float32"))
        total = file.tensor("gate.total", [1], "float32")
        x = file.operator("SUM", 1, [x, file.ints("gate.axes", [0, 2])], total, "ReducerOptions")
        return file.operator("MUL", 1, [x, factor], file.tensor("gate.mean", [1, 1], "float32"), "MulOptions")

    def gated(self, logits: int, gate: Gate) -> int:
        assert self._evidence is not None
        file, classes = self._file, self._graph.classes

        def op(kind: str, name: str, inputs: list[int], width: int) -> int:
            options = f"{kind.title()}Options" if kind in ("ADD", "MUL") else ""
            return file.operator(kind, 1, inputs, file.tensor(name, [1, width], "float32"), options)

        def number(name: str, value: float) -> int:
            return file.constant(f"gate.{name}", np.full(1, value, np.float32))

        x = op("ADD", "gate.evidence", [self._evidence, number("bias", gate.bias)], 1)
        x = op("MAXIMUM", "gate.bounded", [x, number("shut", gate.min_evidence)], 1)
        x = op("LOGISTIC", "gate.opening", [x], 1)
        if not gate.baseline:
            return op("MUL", "logits", [logits, x], classes)
        above = op("ADD", "gate.above", [logits, number("lift", -gate.baseline)], classes)
        x = op("MUL", "gate.scaled", [above, x], classes)
        return op("ADD", "logits", [x, number("rest", gate.baseline)], classes)

    def _terms(self) -> int:
        """[places, 1, length]: row p holds the code that is p characters ahead, times its multiplier.

        Reading the rows back one element longer moves each one a step further left than the one above.
        That takes four ops, where a slice for each place would take one each, at much the same cost.
        """
        file, lookup, length = self._file, self._lookup, self._graph.length
        places = len(lookup.multipliers)
        padded = length + places

        def op(kind: str, name: str, inputs: list[int], shape: list[int], options: str = "") -> int:
            return file.operator(
                kind, self._version(kind), inputs, self._tensor(name, shape, self._whole), options
            )

        def extended(name: str, source: int, size: int) -> int:
            inputs = [source, self._constant(f"bag.{name}.zeros", np.zeros((1, places)))]
            output = self._tensor(name, [1, size + places], self._whole)
            return file.operator("CONCATENATION", 1, inputs, output, "ConcatenationOptions", Axis=1)

        ids, codes = extended("ids", self._numbers, length), self._constant("bag.codes", lookup.codes[None])
        x = file.gather(codes, ids, self._tensor("coded", [1, 1, padded], self._whole), axis=1)
        multipliers = self._constant("bag.multipliers", np.reshape(lookup.multipliers, (places, 1, 1)))
        x = op("MUL", "products", [x, multipliers], [places, 1, padded], "MulOptions")
        x = op("RESHAPE", "flat", [x, file.ints("bag.flat.shape", [1, -1])], [1, places * padded])
        inputs = [extended("longer", x, places * padded), file.ints("bag.skewed.shape", [places, 1, -1])]
        x = op("RESHAPE", "skewed", inputs, [places, 1, padded + 1])
        bounds = {"begin": [0, 0, 0], "end": [places, 1, -places - 1], "stride": [1, 1, 1]}
        inputs = [x, *(file.ints(f"bag.{name}", each) for name, each in bounds.items())]
        return op("STRIDED_SLICE", "terms", inputs, [places, 1, length], "StridedSliceOptions")

    def _factor(self) -> int:
        """1 ÷ √(characters + 1). An id that is clipped to 1 counts a character."""
        file, shape = self._file, [1, self._graph.length]
        x = file.operator("CAST", 1, [self._ids], self._tensor("floats", shape, "float32"))
        x = file.operator("RELU_N1_TO_1", 1, [x], self._tensor("ones", shape, "float32"))
        x = self._sum(x, 1, file.tensor("bag.characters", [1, 1], "float32"))
        one = file.constant("bag.one", np.ones(1, np.float32))
        x = file.operator("ADD", 1, [x, one], file.tensor("bag.count", [1, 1], "float32"), "AddOptions")
        return file.operator("RSQRT", 1, [x], file.tensor("bag.factor", [1, 1], "float32"))
