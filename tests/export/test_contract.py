"""What every architecture keeps to, in every format and precision."""

from functools import cache

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Model

from svdcnn.export.pipeline import convert, with_ranges
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime import Classifier
from svdcnn.runtime.encoder import pad
from svdcnn.runtime.engines import choose_engine

from support import NETWORKS, assert_exact, exported, small_checkpoint, texts_for

# In a logit, on average. A table is rounded once, where a trunk's errors grow from layer to layer.
INT8_ERROR = {"ngram": 0.05, "multi-label": 0.05, "svdcnn-ngram": 0.1}


@cache
def network(key, rounded):
    name, fields = NETWORKS[key]
    checkpoint = small_checkpoint(name, **fields)
    config = checkpoint.model.config
    if rounded and config.pooling == "k-max":
        # Rounding swaps close values, and so their order, which random weights cannot forgive.
        weight = checkpoint.model.head[0].weight.data.unflatten(1, (-1, config.bins))
        weight[:] = weight[..., :1].clone() / 3
    return checkpoint, texts_for(config, 31)


@cache
def calibrated(key):
    checkpoint = network(key, True)[0]
    return with_ranges(checkpoint, texts_for(checkpoint.config))


@cache
def reference(key, rounded, max_chars):
    checkpoint, texts = network(key, rounded)
    return full_length_logits(checkpoint.model, texts, max_chars)


def assert_close(found, expected, precision, key):
    if precision == "float32":
        assert_exact(found, expected)
    else:  # the logits are about 1 wide, and a wrong graph is off by as much
        assert np.abs(found - expected).mean() < INT8_ERROR.get(key, 0.2)


@pytest.mark.parametrize("window", [None, 203])
@pytest.mark.parametrize("precision", ["float32", "int8", "int8-weights"])
@pytest.mark.parametrize("format", ["tflite", "onnx"])
@pytest.mark.parametrize("key", NETWORKS)
def test_contract(key, format, precision, window):
    checkpoint, texts = network(key, precision != "float32")
    source = calibrated(key) if precision == "int8" else checkpoint
    content, again = (
        convert(source, format, int8=precision != "float32", window=window).content for _ in "ab"
    )
    assert content == again

    classifier = Classifier(content)
    manifest = classifier.manifest
    no_activations = checkpoint.model.config.arch == "ngram" and precision == "int8-weights"
    assert manifest.precision == ("int8" if no_activations else precision)
    assert manifest.labels == checkpoint.model.config.labels
    assert (manifest.length, manifest.window(1) < manifest.length) == (window or 256, window is None)
    expected = reference(key, precision != "float32", manifest.max_chars)
    assert_close(np.stack([classifier.logits(text) for text in texts]), expected, precision, key)

    session, encode = choose_engine(format).open(content), checkpoint.model.config.encoder(manifest.max_chars)
    assert_close(
        np.stack([session(pad(encode(text), manifest.length)) for text in texts]), expected, precision, key
    )

    if format == "onnx":
        model = onnx.load_model_from_string(content)
        onnx.checker.check_model(model, full_check=True)
        assert {node.domain for node in model.graph.node} == {""}
        ends = [end.type.tensor_type.elem_type for end in (*model.graph.input, *model.graph.output)]
        assert ends == [onnx.TensorProto.INT32, onnx.TensorProto.FLOAT]
        return
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    ends = (*interpreter.get_input_details(), *interpreter.get_output_details())
    assert [(end["dtype"], list(end["shape"])) for end in ends] == [
        (np.int32, [1, manifest.length]),
        (np.float32, [1, 3]),
    ]
    if checkpoint.model.config.arch != "ngram":
        assert_trunk_is_one_partition(interpreter)
    if window:
        assert all(-1 not in tensor["shape_signature"] for tensor in interpreter.get_tensor_details())
    else:  # LiteRT.js needs the rank left unstated, and a strict resize needs the free axis
        assert not Model.GetRootAs(content).Subgraphs(0).Tensors(ends[0]["index"]).HasRank()
        interpreter.resize_tensor_input(ends[0]["index"], [1, manifest.window(1)], strict=True)


def assert_trunk_is_one_partition(interpreter):
    """Some XNNPACK node takes the embedded text, and hands on no tensor of the trunk but its last."""
    names = {tensor["index"]: tensor["name"] for tensor in interpreter.get_tensor_details()}
    nodes = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    (trunk,) = [op for op in nodes if {"embedding", "embedding.characters"} & {*map(names.get, op["inputs"])}]
    last = [name for name in names.values() if name.count(".") == 2 and name.startswith(("stages", "convs"))][
        -1
    ]
    assert all(
        names[end] == last or names[end].startswith(("head", "logits", "window")) for end in trunk["outputs"]
    )


@pytest.mark.parametrize("format", ["tflite", "onnx"])
@pytest.mark.parametrize("name", ["svdcnn-9", "vdcnn-9"])
def test_group_norm_runs_at_full_length(name, format):
    checkpoint = small_checkpoint(name, norm="group", group_size=4, length=100)
    texts = texts_for(checkpoint.model.config, 10)
    classifier = Classifier(exported(checkpoint, format))
    assert classifier.manifest.step == 0
    assert_exact(
        np.stack([classifier.logits(text) for text in texts]), full_length_logits(checkpoint.model, texts)
    )


def test_calibrating_repeats_its_bytes():
    checkpoint = network("svdcnn-ngram", True)[0]
    assert exported(checkpoint, "tflite", "int8") == exported(checkpoint, "tflite", "int8")
