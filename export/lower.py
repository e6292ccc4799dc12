"""Step 1: a PyTorch network to a float graph, with BatchNorm folded and ReLU fused."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.export.graph import EMBEDDING, Add, Conv, Graph, GroupNorm, Layer, MaxPool
from svdcnn.models.svdcnn import SVDCNN, NormedConv, SeparableBlock
from svdcnn.runtime.encoder import Floats


@torch.no_grad()
def lower(model: SVDCNN) -> Graph:
    config = model.config
    trunk: list[Layer] = [_conv("stem", EMBEDDING, model.stem)]
    for number, stage in enumerate(model.stages):
        if number:
            trunk.append(MaxPool(f"stages.{number}.pool", trunk[-1].name, kernel=3, stride=2, padding=1))
        for index, block in enumerate(stage.children()):
            assert isinstance(block, SeparableBlock)
            trunk += _block(f"stages.{number}.{index}", trunk[-1].name, block)

    # PyTorch flattens [channels, bins], and the graph flattens [bins, channels].
    weight = model.head.weight.unflatten(1, (-1, config.bins)).transpose(1, 2).flatten(1)
    head = Conv("head", "pooled", _floats(weight[:, None]), _floats(model.head.bias))
    frames = -(-config.length // 2 ** (len(config.stages) - 1))
    shares = bin_shares(config.bins, frames)
    return Graph(_floats(model.embedding.weight), tuple(trunk), shares, (head,), config.length)


def bin_shares(bins: int, frames: int) -> Floats:
    """Adaptive average pooling as a matrix. Bins overlap where they do not divide the frames."""
    shares = np.zeros((bins, frames), np.float32)
    for index in range(bins):
        start, end = index * frames // bins, -(-(index + 1) * frames // bins)
        shares[index, start:end] = 1 / (end - start)
    return shares


def _block(name: str, source: str, block: SeparableBlock) -> list[Layer]:
    layers: list[Layer] = []
    branch = source
    for part in ("depthwise1", "pointwise1", "depthwise2", "pointwise2"):
        layers += _normed_conv(f"{name}.{part}", branch, getattr(block, part), relu=part != "pointwise2")
        branch = layers[-1].name
    if block.shortcut:
        layers += _normed_conv(f"{name}.shortcut", source, block.shortcut, relu=False)
        source = layers[-1].name
    return [*layers, Add(name, branch, source)]


def _normed_conv(name: str, source: str, unit: NormedConv, relu: bool) -> list[Layer]:
    norm = unit.norm
    if isinstance(norm, nn.BatchNorm1d):
        return [replace(fold_batch_norm(_conv(name, source, unit.conv), norm), relu=relu)]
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
