"""Step 1: a PyTorch network to a float graph, with BatchNorm folded and ReLU fused."""

from dataclasses import replace
from functools import singledispatch

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.export.graph import (
    EMBEDDING,
    Add,
    Average,
    Conv,
    Graph,
    GroupNorm,
    Layer,
    MaxPool,
    Pick,
    table_graph,
)
from svdcnn.models.char_cnn import CharCNN
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Config
from svdcnn.models.network import Network
from svdcnn.models.ngram_svdcnn import NgramSVDCNN
from svdcnn.models.residual import NormedConv, Residual
from svdcnn.runtime.encoder import Floats


@singledispatch
def lower(model: Network) -> Graph:
    """Each family of networks registers its own function below."""
    raise SvdcnnError(f"a {model.config.arch} cannot be exported: export/lower.py has no function for it")


@lower.register
def _char_cnn(model: CharCNN) -> Graph:
    return _graph(model, model.one_hot(torch.arange(model.config.vocabulary)[None])[0].T, _plain_trunk(model))


@lower.register
def _residual(model: Residual) -> Graph:
    return _graph(model, model.embedding.weight, _residual_trunk(model))


@lower.register
def _ngram_svdcnn(model: NgramSVDCNN) -> Graph:
    table = table_graph(Checkpoint(model).table)
    return replace(_residual(model), lookup=table.lookup, gate=table.gate)


def _graph(model: Network, embedding: Tensor, trunk: list[Layer]) -> Graph:
    config = model.config
    pool = _pool(config)
    sizes = np.ones(pool.bins) if isinstance(pool, Pick) else pool.members.sum(1)
    return Graph(
        _floats(embedding), tuple(trunk), pool, _dense(model.head, sizes.astype(np.float32)), config.length
    )


def _plain_trunk(model: CharCNN) -> list[Layer]:
    trunk: list[Layer] = []
    for number, (conv, shape) in enumerate(zip(model.convs, model.config.convs, strict=True)):
        assert isinstance(conv, nn.Conv1d)
        name = f"convs.{number}"
        trunk.append(replace(_conv(name, trunk[-1].name if trunk else EMBEDDING, conv), relu=True))
        if shape.pool > 1:
            trunk.append(MaxPool(f"{name}.pool", name, kernel=shape.pool, stride=shape.pool, padding=0))
    return trunk


def _residual_trunk(model: Residual) -> list[Layer]:
    trunk: list[Layer] = [_conv("stem", EMBEDDING, model.stem)]
    for number, stage in enumerate(model.stages):
        if number:
            trunk.append(MaxPool(f"stages.{number}.pool", trunk[-1].name, kernel=3, stride=2, padding=1))
        for index, block in enumerate(stage.children()):
            trunk += _block(f"stages.{number}.{index}", trunk[-1].name, block)
    return trunk


def _block(name: str, source: str, block: nn.Module) -> list[Layer]:
    """Both kinds of block are a chain of convs with a ReLU between, and perhaps a conv on the shortcut."""
    units = {part: unit for part, unit in block.named_children() if isinstance(unit, NormedConv)}
    shortcut = units.pop("shortcut", None)
    layers: list[Layer] = []
    branch = source
    for count, (part, unit) in enumerate(units.items(), 1):
        layers += _normed_conv(f"{name}.{part}", branch, unit, relu=count < len(units))
        branch = layers[-1].name
    if shortcut:
        layers += _normed_conv(f"{name}.shortcut", source, shortcut, relu=False)
        source = layers[-1].name
    return [*layers, Add(name, branch, source)]


def _pool(config: Config) -> Average | Pick:
    frames, bins = config.frames, config.bins
    if config.pooling in ("flatten", "k-max"):
        return Pick(np.arange(frames, dtype=np.int32), config.pooling, bins if config.stages else frames)
    # PyTorch's adaptive bins, which overlap where they do not divide the frames.
    edges = np.arange(bins + 1)[:, None] * frames / bins
    starts, ends = np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int)
    if config.pooling == "average":
        inside = (starts <= np.arange(frames)) & (np.arange(frames) < ends)
        return Average(inside.astype(np.float32))
    # A short bin repeats its last frame, which leaves its maximum as it is.
    positions = np.minimum(starts + np.arange((ends - starts).max()), ends - 1)
    return Pick(positions.astype(np.int32).ravel(), "bin-max", bins)


def _dense(head: nn.Module, bin_sizes: Floats) -> tuple[Conv, ...]:
    linears = [
        (name, each) for name, each in head.named_modules(prefix="head") if isinstance(each, nn.Linear)
    ]
    layers: list[Conv] = []
    for name, linear in linears:
        weight = _floats(linear.weight)
        if not layers:  # PyTorch flattens [channels, bins], and the graph flattens [bins, channels]
            by_bin = weight.reshape(len(weight), -1, len(bin_sizes)) / bin_sizes
            weight = by_bin.transpose(0, 2, 1).reshape(len(weight), -1)
        hidden = len(layers) < len(linears) - 1
        layers.append(Conv(name, "pooled", weight[:, None], _floats(linear.bias), relu=hidden))
    return tuple(layers)


def _normed_conv(name: str, source: str, unit: NormedConv, relu: bool) -> list[Layer]:
    norm = unit.norm
    if isinstance(norm, nn.BatchNorm1d):
        return [replace(fold_batch_norm(_conv(name, source, unit.conv), norm), relu=relu)]
    assert isinstance(norm, nn.GroupNorm)
    conv = _conv(f"{name}.conv", source, unit.conv)
    gain, bias = _floats(norm.weight), _floats(norm.bias)
    return [conv, GroupNorm(name, conv.name, gain, bias, norm.num_groups, norm.eps, relu)]


def fold_batch_norm(conv: Conv, norm: nn.BatchNorm1d) -> Conv:
    gain, shift, mean, variance = (
        _floats(getattr(norm, name)).astype(np.float64)
        for name in ("weight", "bias", "running_mean", "running_var")
    )
    factor = gain / np.sqrt(variance + norm.eps)
    weight, bias = conv.weight * factor[:, None, None], (conv.bias - mean) * factor + shift
    return replace(conv, weight=weight.astype(np.float32), bias=bias.astype(np.float32))


def _conv(name: str, source: str, conv: nn.Conv1d) -> Conv:
    bias = np.zeros(conv.out_channels, np.float32) if conv.bias is None else _floats(conv.bias)
    weight = _floats(conv.weight.transpose(1, 2))
    return Conv(name, source, weight, bias, depthwise=conv.groups > 1, padding=int(conv.padding[0]))


def _floats(tensor: Tensor) -> Floats:
    return np.array(tensor.detach().float().cpu().numpy(), order="C")
