"""The TFLite ops that look up, from the input's length, the constants that make a short window exact."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svdcnn.export.flatbuffer import ModelBuilder, Scales
from svdcnn.export.graph import Average, Graph, Pick


class WindowOps:
    def __init__(self, file: ModelBuilder, graph: Graph, ids: int) -> None:
        self._file, self._graph, self._ids = file, graph, ids
        pool = graph.pool
        assert pool
        if graph.resizable:
            _ = self.selector  # now, so that its ops come before the trunk's
        offsets = pool.offsets if isinstance(pool, Average) else None
        self.offset = None if offsets is None else self._by_steps("window.offset", offsets)

    @cached_property
    def selector(self) -> int:
        """What the head pools with: members [1, 1, bins, frames], or the indices of its frames."""
        pool = self._graph.pool
        assert pool
        return self._members(pool) if isinstance(pool, Average) else self._indices(pool)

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

    def _slice(self, source: int, output: int, name: str, bounds: list[list[int]], **masks: Any) -> int:
        inputs = [source, *(self._file.ints(f"window.{name}.{at}", each) for at, each in enumerate(bounds))]
        return self._file.operator("STRIDED_SLICE", 1, inputs, output, "StridedSliceOptions", **masks)

    @cached_property
    def _numbers(self) -> int:
        """1, 2, … for each step of the input. With a SHAPE op, older runtimes drop XNNPACK."""
        file, graph = self._file, self._graph
        bounds = [[0, 0], [1, 0], [1, graph.stride]]
        firsts = self._slice(self._ids, self._per_step("ids"), "ids", bounds, EndMask=2, ShrinkAxisMask=1)
        ones = file.gather(
            file.ints("window.one", np.ones(len(graph.embedding))), firsts, self._per_step("ones")
        )
        return file.operator(
            "CUMSUM", 1, [ones, file.ints("window.axis", 0)], self._per_step("numbers"), "CumsumOptions"
        )

    @cached_property
    def _steps(self) -> int:
        numbers, steps = self._numbers, self._file.tensor("window.steps", [1], "int32")
        return self._slice(numbers, steps, "steps", [[-1], [0], [1]], EndMask=1)

    def _by_steps(self, name: str, table: NDArray[Any]) -> int:
        file = self._file
        if not self._graph.resizable:
            return file.constant(name, table[-1:])
        row = file.tensor(name, table[-1:].shape, table.dtype.name)
        return file.gather(file.constant(f"{name}.table", table), self._steps, row)

    def _members(self, pool: Average) -> int:
        file, members = self._file, pool.members[None, None]
        from_one = file.constant("window.members.table", np.insert(members, 0, 0, axis=3))
        cut = file.tensor("window.members", members.shape, "float32", free=3)
        return file.gather(from_one, self._numbers, cut, axis=3)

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
