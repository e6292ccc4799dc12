"""Everything that fixes a network's shape and how it reads text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.runtime.manifest import MAX_LENGTH, check_alphabet, check_labels

# The authors' alphabet. Its quotes, circumflex and tilde are not ASCII, and their snapshots depend on that.
PAPER_ALPHABET = '”abcdefghijklmnopqrstuvwxyz0123456789-,;.!?:’"/| #$%ˆ&*˜‘+=<>()[]{}'
BLOCKS_PER_STAGE = {9: (1, 1, 1, 1), 17: (2, 2, 2, 2), 29: (5, 5, 2, 2), 49: (8, 8, 5, 3)}
MAX_WIDTH = 8192
MAX_STAGES = 8
MAX_BLOCKS = 128


@dataclass(frozen=True)
class Block:
    """Channel counts. `inner` lies between the block's two convs, so it can shrink on its own."""

    input: int
    inner: int
    output: int


@dataclass(frozen=True, kw_only=True)
class Config:
    labels: tuple[str, ...]
    stages: tuple[tuple[Block, ...], ...]
    arch: str = "svdcnn"
    length: int = 1024
    alphabet: str = PAPER_ALPHABET
    lowercase: bool = True
    embedding: int = 16
    norm: str = "batch"
    # Channels in each of GroupNorm's groups. Unlike a count of groups, it survives removing whole groups.
    group_size: int = 8
    bins: int = 8

    def __post_init__(self) -> None:
        check_labels(self.labels)
        check_alphabet(self.alphabet)
        require_int("length", self.length, 8, MAX_LENGTH)
        for name in ("embedding", "group_size", "bins"):
            require_int(name, getattr(self, name), 1, MAX_WIDTH)
        for name, choices in (
            ("arch", ["svdcnn"]),
            ("norm", ["batch", "group"]),
            ("lowercase", [True, False]),
        ):
            if getattr(self, name) not in choices:
                raise SvdcnnError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        self._check_blocks()

    def _check_blocks(self) -> None:
        require_int("the number of stages", len(self.stages), 1, MAX_STAGES)
        for stage in self.stages:
            require_int("the number of blocks in a stage", len(stage), 1, MAX_BLOCKS)
        flowing = self.blocks[0].input
        for block in self.blocks:
            for width in (block.input, block.inner, block.output):
                require_int("a block's width", width, 1, MAX_WIDTH)
                if self.norm == "group" and width % self.group_size:
                    raise SvdcnnError(f"a width of {width} does not split into groups of {self.group_size}")
            if block.input != flowing:
                raise SvdcnnError(f"a block takes {block.input} channels, but the one before gives {flowing}")
            flowing = block.output

    @classmethod
    def preset(cls, depth: int = 9, *, labels: Sequence[str], width: float = 1.0, **fields: Any) -> "Config":
        """The paper's network at `depth`, with its stage widths (64, 128, 256, 512) times `width`."""
        if depth not in BLOCKS_PER_STAGE:
            raise SvdcnnError(f"depth must be one of {list(BLOCKS_PER_STAGE)}, not {depth}")
        stages = []
        flowing = round(64 * width)
        for stage, count in enumerate(BLOCKS_PER_STAGE[depth]):
            channels = round(64 * width) << stage
            inputs = [flowing] + [channels] * (count - 1)
            stages.append(tuple(Block(each, channels, channels) for each in inputs))
            flowing = channels
        return cls(labels=tuple(labels), stages=tuple(stages), **fields)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for stage in self.stages for block in stage)

    @property
    def name(self) -> str:
        """As the paper names it. Depth counts the stem, and a separable conv as one layer."""
        return f"{self.arch}-{1 + 2 * len(self.blocks)}"

    @property
    def vocabulary(self) -> int:
        return len(self.alphabet) + 2  # padding and unknown come first
