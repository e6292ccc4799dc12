"""What an exported file holds, and where its bytes go."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import about
from svdcnn.runtime.classifier import read_model
from svdcnn.runtime.core_file import describe
from svdcnn.runtime.engines import choose_engine, format_of
from svdcnn.runtime.manifest import Manifest, read_manifest

Contents = tuple[list[str], dict[str, int]]  # the ops in order, and each constant's bytes by name


@dataclass(frozen=True)
class Inspection:
    format: str
    bytes: int
    manifest: Manifest
    ops: dict[str, int]  # how many of each
    parts: dict[str, int]  # bytes, which add up to the file's


def inspect_model(path: str | os.PathLike[str]) -> Inspection:
    content = read_model(Path(path))
    with about(Path(path)):
        manifest, format = read_manifest(content), format_of(content)
        ops, constants = {"tflite": _read_tflite, "onnx": _read_onnx, "svdcnn": _read_core}[format](content)
    parts: Counter[str] = Counter()
    for name, size in constants.items():
        parts[_part(name)] += size
    parts["manifest"] = len(manifest.line())
    parts["graph"] += len(content) - parts.total()
    return Inspection(
        format, len(content), manifest, dict(Counter(ops).most_common()), dict(parts.most_common())
    )


def _part(constant: str) -> str:
    first, *rest = constant.split(".")
    if not rest or rest[-1] in ("scale", "scales") or first in ("u8", "i8"):
        return "int8 scales"
    if first == "stages":
        return f"stage {int(rest[0]) + 1}"
    if first == "bag":
        return "n-gram table" if rest[0] in ("table", "codes") else "head" if rest[0] == "head" else "graph"
    named = ("embedding", "stem", "convs", "head", "window", "gate", "encoder", "labels")
    return first if first in named else "graph"


def _read_core(content: bytes) -> Contents:
    choose_engine("svdcnn").open(content)  # which checks every offset
    return describe(content)


def _read_tflite(content: bytes) -> Contents:
    from ai_edge_litert import schema_py_generated as schema

    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    model = schema.Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    codes = (graph.Operators(index).OpcodeIndex() for index in range(graph.OperatorsLength()))
    # Keyed by where the data lies, since tensors share equal vectors.
    stored: dict[int, tuple[str, int]] = {}
    for tensor in map(graph.Tensors, range(graph.TensorsLength())):
        buffer, scales = model.Buffers(tensor.Buffer()), tensor.Quantization()
        vectors = [(tensor.Name().decode(), buffer.DataAsNumpy())] if buffer.DataLength() else []
        if scales:
            vectors += [("scales", scales.ScaleAsNumpy()), ("scales", scales.ZeroPointAsNumpy())]
        for name, vector in vectors:
            stored.setdefault(vector.ctypes.data, (name, vector.nbytes))
    constants: Counter[str] = Counter()
    for name, size in stored.values():
        constants[name] += size
    return [names[model.OperatorCodes(code).BuiltinCode()] for code in codes], constants


def _read_onnx(content: bytes) -> Contents:
    import onnx

    graph = onnx.load_model_from_string(content).graph
    return [node.op_type for node in graph.node], {
        each.name: len(each.raw_data) for each in graph.initializer
    }
