"""The small graph that a network is lowered to. Passes rewrite it, and each format has one writer for it.

Tensors are [frames, channels], and each takes the name of the layer that makes it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svdcnn.models.ngram import MULTIPLIERS, NgramTable, baseline_logit, codes_of, space_id
from svdcnn.runtime.encoder import Floats, Ids

EMBEDDING = "embedding"
_STEP_WITH_NO_TRUNK = 32  # any length is exact, but each new one costs a resize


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
    # [rows, inputs]: what follows a short window, in place of the zeros. `Graph.tail_rows` picks the row.
    tail: NDArray[Any] | None = None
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

    @property
    def projected(self) -> bool:
        """Whether the shortcut is a conv of this block's own, and not the block's input."""
        return self.shortcut == f"{self.name}.shortcut"


@dataclass(frozen=True)
class Join:
    """The source's channels, then the shortcut's."""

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


Layer = Conv | MaxPool | Add | Join | GroupNorm


@dataclass(frozen=True)
class Average:
    """SVDCNN's head: logits = dense(members[:, :frames] @ trunk) + offsets[steps]"""

    # [bins, frames at full length]: 1 where the frame is in the bin. The dense layer divides by their count.
    members: Floats
    offsets: Floats | None = None  # what the padding beyond the window adds to the logits


@dataclass(frozen=True)
class Fill:
    """Where a short window's frames stop being right, and what stands in for the rest."""

    kept: Ids  # by steps: how many of the window's frames to keep
    blank: Floats  # [rows, channels]: the distinct frames of an empty text
    rows: Ids  # for each of the head's positions, its row in `blank`


@dataclass(frozen=True)
class Pick:
    """The baselines' heads, which are not linear: logits = dense(reduce(trunk[positions]))"""

    positions: Ids
    reduce: str  # flatten, k-max, or bin-max over equal runs of positions
    bins: int
    fill: Fill | None = None


@dataclass(frozen=True)
class Quantization:
    """real = scale × (int8 − zero_point)"""

    scale: float
    zero_point: int


@dataclass(frozen=True)
class Lookup:
    """The table of n-grams: logits += head(Σ rows ÷ √(characters + 1)). A trunk reads each place's rows too.

    An n-gram's row is Σ multiplier × code over its characters, modulo the rows. That is done in integers,
    which no delegate rounds. Padding's code is 0 and row 0 is zeros, so the window's length changes nothing.
    """

    codes: Ids  # by id
    multipliers: tuple[int, ...]  # by place in an n-gram
    runs: tuple[int, ...]
    word_runs: tuple[int, ...]
    space: int  # the id at which a word's n-gram can start
    table: NDArray[Any]  # [rows, width]
    head: Conv
    scale: float | None = None  # once the table is int8


@dataclass(frozen=True)
class Gate:
    """logits = baseline + (logits − baseline) × sigmoid(max(min_evidence, bias + Σ rows ÷ √(characters + 1)))

    Its rows are found by the lookup's hashes.
    """

    runs: tuple[int, ...]
    table: NDArray[Any]  # [rows]
    bias: float
    min_evidence: float
    baseline: float
    scale: float | None = None  # once the table is int8


@dataclass(frozen=True)
class Graph:
    """With a `lookup` it may have no trunk, and then no pool or dense layers."""

    embedding: NDArray[Any]  # [vocabulary, channels]
    trunk: tuple[Layer, ...]
    pool: Average | Pick | None
    dense: tuple[Conv, ...]  # over one frame of bins × channels
    length: int
    resizable: bool = False
    tail_rows: Ids | None = None  # by steps
    # Empty unless the trunk runs in int8.
    activations: Mapping[str, Quantization] = field(default_factory=dict)
    lookup: Lookup | None = None
    gate: Gate | None = None

    @property
    def classes(self) -> int:
        return len((self.lookup.head if self.lookup else self.dense[-1]).bias)

    @property
    def last(self) -> str:
        return self.trunk[-1].name if self.trunk else EMBEDDING

    @property
    def stride(self) -> int:
        """The ids from one of the trunk's final frames to the next."""
        if not self.trunk:
            return _STEP_WITH_NO_TRUNK
        return prod(layer.stride for layer in self.trunk if isinstance(layer, MaxPool))

    def steps(self, length: int | None = None) -> int:
        """An input's length in strides, by which the graph looks up its window's constants."""
        return ceil((length or self.length) / self.stride)

    def shapes(self, length: int | None = None) -> dict[str, tuple[int, int]]:
        """Every trunk tensor's [frames, channels], for an input of `length` ids."""
        channels = self.embedding.shape[1] + (self.lookup.table.shape[1] if self.lookup else 0)
        shapes = {EMBEDDING: (length or self.length, channels)}
        for layer in self.trunk:
            frames, channels = shapes[layer.source]
            if isinstance(layer, Conv | MaxPool):
                frames = (frames + 2 * layer.padding - layer.kernel) // layer.stride + 1
            elif isinstance(layer, Join):
                channels += shapes[layer.shortcut][1]
            shapes[layer.name] = (frames, len(layer.bias) if isinstance(layer, Conv) else channels)
        return shapes

    def frames(self, length: int | None = None) -> int:
        return self.shapes(length)[self.last][0]

    def multiply_adds(self, window: int | None = None) -> int:
        shapes = self.shapes(window)
        trunk = sum(each.weight.size * shapes[each.name][0] for each in self.trunk if isinstance(each, Conv))
        if lookup := self.lookup:
            rows = shapes[EMBEDDING][0] * len(lookup.runs + lookup.word_runs)
            trunk += rows * lookup.table.shape[1] + lookup.head.weight.size
        return trunk + sum(layer.weight.size for layer in self.dense)


def table_graph(model: NgramTable) -> Graph:
    """Return the graph of a table, whose arrays need no lowering."""
    config, gate = model.config, model.gate
    assert config.ngrams
    lookup = Lookup(
        codes=codes_of(np.arange(config.vocabulary, dtype=np.int64)).astype(np.int32),
        multipliers=MULTIPLIERS[: config.ngrams.longest],
        runs=config.ngrams.runs,
        word_runs=config.ngrams.word_runs,
        space=space_id(config),
        table=model.table,
        head=Conv("bag.head", "bag.mean", model.head[:, None], model.bias),
    )
    no_embedding = np.zeros((config.vocabulary, 0), np.float32)
    gated = (
        Gate(gate.runs, gate.table, gate.bias, gate.min_evidence, baseline_logit(config)) if gate else None
    )
    return Graph(no_embedding, (), None, (), config.length, lookup=lookup, gate=gated)
