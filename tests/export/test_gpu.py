"""Static exports on LiteRT's GPU accelerator."""

from contextlib import closing
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from svdcnn.benchmarks.litert_gpu import LiteRtGpu
from svdcnn.export.pipeline import convert
from svdcnn.export.placement import placement_of
from svdcnn.runtime import Classifier

from software_gpu import software_adapter
from support import NETWORKS, assert_exact, small_checkpoint, texts_for

WHOLE = ("svdcnn", "vdcnn-bin-max", "char-cnn")
PRECISIONS = ("float32", "int8", "int8-weights")
WINDOW = 171  # which ends inside a bin
NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
# The highest version that LiteRT 1.4.1's delegate builds, on both OpenCL and OpenGL. From its
# gpu_compatibility.cc, model_builder.cc and gl/kernels/registry.cc.
DELEGATE = {
    **{"CONV_2D": 6, "DEPTHWISE_CONV_2D": 6, "MUL": 3, "DEQUANTIZE": 3, "RESHAPE": 1},
    **dict.fromkeys(("ADD", "MAXIMUM", "CONCATENATION", "PAD", "SLICE", "QUANTIZE"), 2),
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), 2),
}


@pytest.fixture(scope="module")
def gpu():
    with software_adapter(), closing(LiteRtGpu()) as gpu:
        yield gpu


@cache
def network(key):
    name, fields = ("svdcnn-9", {}) if key == "svdcnn" else NETWORKS[key]
    return small_checkpoint(name, width=1 / 16, **fields)


@cache
def static(key, precision):
    texts = texts_for(network(key).model.config) if precision == "int8" else []
    return convert(network(key), int8=precision != "float32", texts=texts, window=WINDOW)


@dataclass(eq=False)
class Op:
    name: str
    version: int
    inputs: list
    output: schema.TensorT

    def reads(self, dtype):
        return any(tensor.type == dtype for tensor in self.inputs if not tensor.buffer)


def ops_of(converted):
    model = schema.ModelT.InitFromPackedBuf(converted.content)
    tensors, codes = model.subgraphs[0].tensors, model.operatorCodes
    return [
        Op(NAMES[code.builtinCode], code.version, [tensors[at] for at in op.inputs], tensors[op.outputs[0]])
        for op in model.subgraphs[0].operators
        for code in [codes[op.opcodeIndex]]
    ]


def with_the_convs(ops):
    """What follows the table, and comes before k-max."""
    made = [op.output.name for op in ops]
    if b"bag.handed_over" not in made:
        return ops[: made.index(b"head.handed_over")] if b"head.handed_over" in made else ops
    reached, stretch = {b"bag.handed_over"}, []
    for op in ops:
        if reached & {tensor.name for tensor in op.inputs}:
            reached.add(op.output.name)
            stretch.append(op)
    return stretch


def assert_like_the_cpu(loaded, converted, count):
    cpu, config = Classifier(converted.content), converted.manifest
    texts, encoder = texts_for(config, count), config.encoder()
    found = np.stack([loaded.session(encoder.padded(text, config.window)) for text in texts])
    expected = cpu.logits_many(texts)
    same = found.argmax(1) == expected.argmax(1)
    if config.precision == "float32":
        assert_exact(found, expected)
        assert same.all()
    else:  # the GPU rounds less than the CPU, and random weights make many close calls
        second, best = np.sort(expected)[:, -2:].T
        assert same[best - second > 0.25].all() and same.mean() >= 0.9
        assert np.abs(found - expected).mean() < 0.1


@pytest.mark.gpu
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("key", WHOLE)
def test_the_gpu_alone_gives_the_cpu_s_labels(gpu, key, precision):
    converted = static(key, precision)
    assert_like_the_cpu(gpu.load(converted.content, 3, alone=True), converted, 100)
    assert placement_of(converted.graph, "tflite").cpu == ()


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("key", "precision", "on_cpu"),
    [
        ("svdcnn-ngram", "float32", ("n-gram table", "gate", "embedding")),
        ("svdcnn-ngram", "int8", ("n-gram table", "gate", "embedding")),
        ("vdcnn-k-max", "float32", ("k-max pooling", "head")),
    ],
)
def test_only_the_table_or_k_max_is_left_to_the_cpu(gpu, key, precision, on_cpu):
    converted = static(key, precision)
    loaded, ops = gpu.load(converted.content, 3), ops_of(converted)
    assert loaded.cpu_ops == len(ops) - len(with_the_convs(ops))
    assert placement_of(converted.graph, "tflite").cpu == on_cpu
    assert_like_the_cpu(loaded, converted, 20)


@pytest.mark.gpu
def test_no_hashing_op_goes_to_the_gpu_even_with_no_convs(gpu):
    """So float16, which this adapter lacks, could not change a hash."""
    converted = static("multi-label", "float32")
    loaded, ops = gpu.load(converted.content, 3), ops_of(converted)
    floats = [op for op in ops if op.output.type == schema.TensorType.FLOAT32]
    look_ups = [op for op in floats if op.name == "GATHER"]
    hashing = [op for op in ops if op not in floats]
    refused = loaded.log.partition("not supported by GPU delegate:")[2]
    assert {"MUL", "CUMSUM", "FLOOR_MOD"} < {op.name for op in hashing}
    assert all(f"\n{op.name}: " in refused for op in hashing)
    assert loaded.cpu_ops == len(hashing) + len(look_ups)
    assert_like_the_cpu(loaded, converted, 20)


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("key", [*WHOLE, "svdcnn-ngram", "vdcnn-k-max"])
def test_the_android_delegate_accepts_nothing_that_it_cannot_build(key, precision):
    ops = with_the_convs(ops_of(static(key, precision)))
    if key != "svdcnn-ngram":  # it declines these two, which leaves them to the CPU
        reshape, gather, *ops = ops
        assert reshape.reads(schema.TensorType.INT32) and (gather.name, gather.version) == ("GATHER", 2)
    for op in ops:
        assert op.version <= DELEGATE.get(op.name, 0), op.name
        assert op.output.shape[0] == 1 and not op.inputs[0].buffer
        if op.name == "CONCATENATION":
            assert not any(tensor.buffer for tensor in op.inputs)
        if op.name == "MAXIMUM":
            assert len(op.inputs[1].shape) == 1


def test_a_resizable_file_is_for_the_cpu():
    graph = convert(network("char-cnn")).graph
    assert "export with --window" in placement_of(graph, "tflite").describe()
    assert placement_of(graph, "onnx") is None
