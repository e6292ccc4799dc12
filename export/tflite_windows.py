"""The TFLite ops that look up, from the input's length, the constants that make a short window exact."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svdcnn.export.flatbuffer import ModelBuilder, Scales
from svdcnn.export.graph import Average, Graph, Pick


class WindowOps:
    """`selector` is what the head pools with: members [1, 1, bins, frames], or the indices of its frames."""

    def __init__(self, file: ModelBuilder, graph: Graph, ids: int) -> None:
        self._file, self._graph, self._ids = file, graph, ids
        pool = graph.pool
        self.selector = self._members(pool) if isinstance(pool, Average) else self._indices(pool)
        offsets = pool.offsets if isinstance(pool, Average) else None
        self.offset = None if offsets is None else self._by_steps("window.offset", offsets)

    def tail(self, name: str, rows: NDArray[Any], scales: Scales | None) -> int:
        file = self._file
        table = file.constant(f"window.{name}", rows[:, None, None], scales)
        tail = file.tensor(f"{name}.tail", [1, 1, 1, rows.shape[1]], rows.dtype.name, scales)
        return file.gather(table, self._tail_row, tail, version=2 if scales else 1)

    @cached_property
    def _tail_row(self) -> int:
        assert self._graph.tail_rows is not None
        return self._by_steps("window.tail_row", self._graph.tail_rows)

    def _per_step(self, name: str) -> int:
        return self._file.tensor(f"window.{name}", [self._graph.steps()], "int32", free=0)

    @cached_property
    def _ones(self) -> list[int]:
        """A one for each step, and the axis to add along. With a SHAPE op, older runtimes drop XNNPACK."""
        file, graph = self._file, self._graph
        bounds = {"begin": [0, 0], "end": [1, 0], "stride": [1, graph.stride]}
        inputs = [self._ids, *(file.ints(f"window.{name}", bound) for name, bound in bounds.items())]
        firsts = self._per_step("ids")
        file.operator("STRIDED_SLICE", 1, inputs, firsts, "StridedSliceOptions", EndMask=2, ShrinkAxisMask=1)
        one = file.ints("window.one", np.ones(len(graph.embedding)))
        return [file.gather(one, firsts, self._per_step("ones")), file.ints("window.axis", 0)]

    @cached_property
    def _steps(self) -> int:
        steps = self._file.tensor("window.steps", [1], "int32")
        return self._file.operator("SUM", 1, self._ones, steps, "ReducerOptions", KeepDims=True)

    def _by_steps(self, name: str, table: NDArray[Any]) -> int:
        file = self._file
        if not self._graph.resizable:
            return file.constant(name, table[-1:])
        row = file.tensor(name, table[-1:].shape, table.dtype.name)
        return file.gather(file.constant(f"{name}.table", table), self._steps, row)

    def _members(self, pool: Average) -> int:
        file, table = self._file, pool.members[None, None]
        if not self._graph.resizable:
            return file.constant("window.members", table.astype(np.float32))
        numbers = self._per_step("numbers")
        file.operator("CUMSUM", 1, self._ones, numbers, "CumsumOptions", Exclusive=True)
        cut = file.tensor("window.cut", table.shape, "uint8", free=3)
        file.gather(file.constant("window.members.table", table), numbers, cut, axis=3)
        return file.operator("CAST", 1, [cut], file.tensor("window.members", table.shape, "float32", free=3))

    def _indices(self, pool: Pick) -> int:
        """Into the blank rows followed by the window's frames."""
        file, fill, shape = self._file, pool.fill, pool.positions.shape
        if fill is None:
            return file.ints("head.positions", pool.positions)
        own = pool.positions + len(fill.blank)
        if not self._graph.resizable:
            return file.ints("window.indices", np.where(pool.positions < fill.kept[-1], own, fill.rows))
        compared = [file.ints("head.positions", pool.positions), self._by_steps("window.kept", fill.kept)]
        inside = file.operator("LESS", 1, compared, file.tensor("window.inside", shape, "bool"))
        choices = [inside, file.ints("window.own", own), file.ints("window.rows", fill.rows)]
        return file.operator("SELECT", 1, choices, file.tensor("window.indices", shape, "int32"))
