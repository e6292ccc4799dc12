"""Step 3b: float graph to int8."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from svdcnn.export.graph import EMBEDDING, Conv, Graph, Layer, MaxPool, Quantization
from svdcnn.runtime.encoder import Floats


def quantize_weights(graph: Graph, *, paired: bool) -> Graph:
    trunk = tuple(
        _round_weights(layer, paired)
        if isinstance(layer, Conv) and not layer.depthwise and layer.source != EMBEDDING
        else layer
        for layer in graph.trunk
    )
    return replace(graph, trunk=trunk, dense=tuple(_round_weights(layer, paired) for layer in graph.dense))


def quantize(graph: Graph, ranges: Mapping[str, Floats], *, paired: bool) -> Graph:
    activations = {EMBEDDING: _covering(graph.embedding)}
    trunk: list[Layer] = []
    for layer in graph.trunk:
        source = activations[layer.source]
        activations[layer.name] = source if isinstance(layer, MaxPool) else _covering(ranges[layer.name])
        trunk.append(_round_weights(layer, paired, source.scale) if isinstance(layer, Conv) else layer)
    table = activations[EMBEDDING]
    embedding = np.clip(np.rint(graph.embedding / table.scale) + table.zero_point, -128, 127).astype(np.int8)
    dense = tuple(_round_weights(layer, paired) for layer in graph.dense)
    return replace(graph, embedding=embedding, trunk=tuple(trunk), dense=dense, activations=activations)


def _covering(values: Floats) -> Quantization:
    low, high = min(float(values.min()), 0.0), max(float(values.max()), 0.0)
    scale = float(np.float32(max(high - low, 1e-6) / 255))
    return Quantization(scale, round(-low / scale) - 128)


def _round_weights(conv: Conv, paired: bool, input_scale: float | None = None) -> Conv:
    rows = conv.weight.reshape(len(conv.weight), -1)
    scales = np.abs(rows).max(1) / 127
    if paired and not conv.depthwise:
        even = np.pad(rows, ((0, 0), (0, rows.shape[1] % 2)))
        scales = np.maximum(scales, np.abs(even[:, ::2] + even[:, 1::2]).max(1) / 127)
    if input_scale:
        scales = np.maximum(scales, np.abs(conv.bias) / input_scale / 2**30)
    scales = np.maximum(scales, 1e-12).astype(np.float32)
    return replace(conv, weight=np.rint(conv.weight / scales[:, None, None]).astype(np.int8), scales=scales)


def integer_bias(conv: Conv, source: Quantization) -> NDArray[np.int32]:
    assert conv.scales is not None
    rounded: NDArray[np.int32] = np.rint(conv.bias / (conv.scales.astype(np.float64) * source.scale)).astype(
        np.int32
    )
    return rounded
