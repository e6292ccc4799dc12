"""Assemble a TFLite file from tensors and operators, with LiteRT's generated schema."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

_TYPES = {
    "bool": schema.TensorType.BOOL,
    "float32": schema.TensorType.FLOAT32,
    "int32": schema.TensorType.INT32,
    "int64": schema.TensorType.INT64,
    "int8": schema.TensorType.INT8,
}
_ALIGNMENT = 16  # the schema's force_align for buffers, which its generated Python leaves out


@dataclass(frozen=True)
class Scales:
    scales: ArrayLike
    zero_point: int = 0
    axis: int = 0


class ModelBuilder:
    """Writes tables as they are added, so equal vectors are stored once.

    That matters in int8, where the schema wants an int64 zero point for every channel of every weight.
    """

    def __init__(self) -> None:
        self._out = flatbuffers.Builder(1 << 20)
        self._vectors: dict[tuple[str, int, bytes], int] = {}
        self._buffers: dict[int, int] = {}  # a vector's offset to its buffer's index; buffer 0 is empty
        self._codes: dict[tuple[int, int], int] = {}
        self._tensors: list[int] = []
        self._operators: list[int] = []

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        dtype: str,
        scales: Scales | None = None,
        free: int | None = None,
    ) -> int:
        """An input or an operator's result. `free` is the axis that a resize changes."""
        signature = (
            None if free is None else [-1 if axis == free else size for axis, size in enumerate(shape)]
        )
        return self._tensor(name, shape, dtype, scales, signature, buffer=0)

    def constant(self, name: str, values: NDArray[Any], scales: Scales | None = None) -> int:
        return self._tensor(name, values.shape, values.dtype.name, scales, None, self._buffer(values))

    def ints(self, name: str, values: ArrayLike) -> int:
        return self.constant(name, np.array(values, np.int32))

    def gather(self, table: int, indices: int, output: int, axis: int = 0, version: int = 1) -> int:
        return self.operator("GATHER", version, [table, indices], output, "GatherOptions", Axis=axis)

    def reshape(self, source: int, name: str, shape: Sequence[int], dtype: str = "float32") -> int:
        inputs = [source, self.ints(f"{name}.shape", shape)]
        return self.operator("RESHAPE", 1, inputs, self.tensor(name, shape, dtype))

    def operator(
        self,
        name: str,
        version: int,
        inputs: Sequence[int],
        output: int,
        options: str = "",
        second: int | None = None,
        **fields: Any,
    ) -> int:
        """Add the built-in op `name`, with `fields` in its table of `options`. Returns its first output."""
        code = self._codes.setdefault((getattr(schema.BuiltinOperator, name), version), len(self._codes))
        chosen = {}
        if options:
            chosen["BuiltinOptionsType"] = getattr(schema.BuiltinOptions, options)
            chosen["BuiltinOptions"] = self._table(options, **fields)
        outputs = [output] if second is None else [output, second]
        ends = {"Inputs": self._ints(inputs), "Outputs": self._ints(outputs)}
        self._operators.append(self._table("Operator", OpcodeIndex=code, **ends, **chosen))
        return output

    def finish(self, ids: int, logits: int, metadata: dict[str, bytes]) -> bytes:
        text = self._out.CreateString
        entries = [
            self._table("Metadata", Name=text(name), Buffer=self._buffer(np.frombuffer(content, np.uint8)))
            for name, content in metadata.items()
        ]
        subgraph = self._table(
            "SubGraph",
            Tensors=self._tables(self._tensors),
            Inputs=self._ints([ids]),
            Outputs=self._ints([logits]),
            Operators=self._tables(self._operators),
            Name=text("main"),
        )
        signature = self._table(
            "SignatureDef",
            Inputs=self._tables([self._table("TensorMap", Name=text("ids"), TensorIndex=ids)]),
            Outputs=self._tables([self._table("TensorMap", Name=text("logits"), TensorIndex=logits)]),
            SignatureKey=text("serving_default"),
        )
        codes = [
            self._table(
                "OperatorCode", DeprecatedBuiltinCode=min(code, 127), BuiltinCode=code, Version=version
            )
            for code, version in self._codes
        ]
        buffers = [self._table("Buffer"), *(self._table("Buffer", Data=data) for data in self._buffers)]
        model = self._table(
            "Model",
            Version=3,
            OperatorCodes=self._tables(codes),
            Subgraphs=self._tables([subgraph]),
            Description=text("svdcnn"),
            Buffers=self._tables(buffers),
            Metadata=self._tables(entries),
            SignatureDefs=self._tables([signature]),
        )
        self._out.Finish(model, file_identifier=b"TFL3")
        return bytes(self._out.Output())

    def _tensor(
        self,
        name: str,
        shape: Sequence[int],
        dtype: str,
        scales: Scales | None,
        signature: Sequence[int] | None,
        buffer: int,
    ) -> int:
        fields = {"Name": self._out.CreateString(name), "Shape": self._ints(shape), "Buffer": buffer}
        if signature:
            fields["ShapeSignature"] = self._ints(signature)
        if scales:
            factors = np.array(scales.scales, np.float32, ndmin=1)
            fields["Quantization"] = self._table(
                "QuantizationParameters",
                Scale=self._vector(factors),
                ZeroPoint=self._vector(np.full(len(factors), scales.zero_point, np.int64)),
                QuantizedDimension=scales.axis,
            )
        # `has_rank` is left out, as in files older than that field, so LiteRT.js takes an input of `shape`.
        # With it, LiteRT.js wants the signature's -1, which no input can match. Resizing works either way.
        self._tensors.append(self._table("Tensor", Type=_TYPES[dtype], **fields))
        return len(self._tensors) - 1

    def _buffer(self, values: NDArray[Any]) -> int:
        data = self._vector(np.frombuffer(values.tobytes(), np.uint8), _ALIGNMENT)
        return self._buffers.setdefault(data, len(self._buffers) + 1)

    def _ints(self, values: Sequence[int]) -> int:
        return self._vector(np.array(values, np.int32))

    def _vector(self, values: NDArray[Any], alignment: int = 1) -> int:
        key = (values.dtype.name, alignment, values.tobytes())
        if key not in self._vectors:
            self._out.Prep(alignment, values.nbytes)
            self._vectors[key] = self._out.CreateNumpyVector(values)
        return self._vectors[key]

    def _tables(self, offsets: Sequence[int]) -> int:
        self._out.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._out.PrependUOffsetTRelative(offset)
        return int(self._out.EndVector())

    def _table(self, kind: str, **fields: Any) -> int:
        getattr(schema, f"{kind}Start")(self._out)
        for field, value in fields.items():
            getattr(schema, f"{kind}Add{field}")(self._out, value)
        return int(getattr(schema, f"{kind}End")(self._out))
