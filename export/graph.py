"""The small graph that a network is lowered to. Passes rewrite it, and each format has one writer for it.

Tensors are [frames, channels], and each takes the name of the layer that makes it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from svdcnn.runtime.encoder import Floats

EMBEDDING = "embedding"


@dataclass(frozen=True)
class Conv:
    name: str
    source: str
    weight: NDArray[Any]  # [outputs, kernel, inputs]; a depthwise conv has one input
    bias: Floats
    depthwise: bool = False
    padding: int = 0  # zeros at each end
    relu: bool = False
    scales: Floats | None = None  # one for each output, once the weight is int8
    stride = 1

    @property
    def kernel(self) -> int:
        return int(self.weight.shape[1])


@dataclass(frozen=True)
class MaxPool:
    """It follows a ReLU, so padding with zeros is exact."""

    name: str
    source: str
    kernel: int
    stride: int
    padding: int


@dataclass(frozen=True)
class Add:
    """A residual sum, then ReLU."""

    name: str
    source: str
    shortcut: str


@dataclass(frozen=True)
class GroupNorm:
    name: str
    source: str
    gain: Floats
    bias: Floats
    groups: int
    epsilon: float
    relu: bool


Layer = Conv | MaxPool | Add | GroupNorm


@dataclass(frozen=True)
class Quantization:
    """real = scale × (int8 − zero_point)"""

    scale: float
    zero_point: int


@dataclass(frozen=True)
class Graph:
    """logits = dense(flatten(shares[:, :frames] @ trunk(embedding[ids]))) + offsets[frames]"""

    embedding: NDArray[Any]  # [vocabulary, channels]
    trunk: tuple[Layer, ...]
    shares: Floats  # [bins, frames at full length]: each frame's weight in each bin
    dense: tuple[Conv, ...]  # over one frame of bins × channels
    length: int
    # Row f is what the padding beyond a window of f frames adds to the logits.
    offsets: Floats | None = None
    resizable: bool = False
    # Empty unless the trunk runs in int8.
    activations: Mapping[str, Quantization] = field(default_factory=dict)

    @property
    def classes(self) -> int:
        return len(self.dense[-1].bias)

    def shapes(self, length: int | None = None) -> dict[str, tuple[int, int]]:
        """Every trunk tensor's [frames, channels], for an input of `length` ids."""
        shapes = {EMBEDDING: (length or self.length, self.embedding.shape[1])}
        for layer in self.trunk:
            frames, channels = shapes[layer.source]
            if isinstance(layer, Conv | MaxPool):
                frames = (frames + 2 * layer.padding - layer.kernel) // layer.stride + 1
            shapes[layer.name] = (frames, len(layer.bias) if isinstance(layer, Conv) else channels)
        return shapes

    def frames(self, length: int | None = None) -> int:
        return self.shapes(length)[self.trunk[-1].name][0]
