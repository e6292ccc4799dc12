"""Everything that fixes a network's shape and how it reads text."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.runtime.manifest import MAX_LENGTH, check_alphabet, check_labels

# The authors' alphabet. Its quotes, circumflex and tilde are not ASCII, and their snapshots depend on that.
PAPER_ALPHABET = '”abcdefghijklmnopqrstuvwxyz0123456789-,;.!?:’"/| #$%ˆ&*˜‘+=<>()[]{}'
# Zhang's 69 distinct characters. A space is not one of them: like any unknown, it is a column of zeros.
CHAR_CNN_ALPHABET = string.ascii_lowercase + string.digits + string.punctuation + "\n"
BLOCKS_PER_STAGE = {9: (1, 1, 1, 1), 17: (2, 2, 2, 2), 29: (5, 5, 2, 2), 49: (8, 8, 5, 3)}
POOLINGS = {"svdcnn": ["average"], "vdcnn": ["k-max", "bin-max"], "char-cnn": ["flatten"]}
MAX_WIDTH = 8192
MAX_STAGES = 8
MAX_BLOCKS = 128


@dataclass(frozen=True)
class Block:
    """Channel counts. `inner` lies between the block's two convs, so it can shrink on its own."""

    input: int
    inner: int
    output: int


@dataclass(frozen=True)
class Plain:
    """One of Char-CNN's unpadded convs, and the max-pool after it (1 for none)."""

    output: int
    kernel: int
    pool: int


@dataclass(frozen=True, kw_only=True)
class Config:
    labels: tuple[str, ...]
    arch: str = "svdcnn"
    length: int = 1024
    alphabet: str = PAPER_ALPHABET
    lowercase: bool = True
    # The trunk of SVDCNN and VDCNN.
    stages: tuple[tuple[Block, ...], ...] = ()
    embedding: int = 16
    norm: str = "batch"
    # Channels in each of GroupNorm's groups. Unlike a count of groups, it survives removing whole groups.
    group_size: int = 8
    # The trunk of Char-CNN.
    convs: tuple[Plain, ...] = ()
    # The head.
    pooling: str = "average"
    bins: int = 8
    hidden: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_labels(self.labels)
        check_alphabet(self.alphabet)
        require_int("length", self.length, 8, MAX_LENGTH)
        for name in ("embedding", "group_size", "bins"):
            require_int(name, getattr(self, name), 1, MAX_WIDTH)
        _require_choice("arch", self.arch, list(POOLINGS))
        _require_choice("pooling", self.pooling, POOLINGS[self.arch])
        _require_choice("norm", self.norm, ["batch", "group"])
        _require_choice("lowercase", self.lowercase, [True, False])
        require_int("the number of hidden layers", len(self.hidden), 0, 0 if self.arch == "svdcnn" else 8)
        for width in self.hidden:
            require_int("a hidden layer's width", width, 1, MAX_WIDTH)
        if self.arch == "char-cnn":
            self._check_convs()
        else:
            self._check_blocks()
        if self.frames < (self.bins if self.pooling == "k-max" else 1):
            raise SvdcnnError(f"a length of {self.length} leaves {self.name}'s head too few frames")

    def _check_convs(self) -> None:
        require_int("the number of stages in a char-cnn", len(self.stages), 0, 0)
        require_int("the number of convs", len(self.convs), 1, MAX_BLOCKS)
        for conv in self.convs:
            for name, size in vars(conv).items():
                require_int(f"a conv's {name}", size, 1, MAX_WIDTH)

    def _check_blocks(self) -> None:
        require_int(f"the number of plain convs in a {self.arch}", len(self.convs), 0, 0)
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
    def preset(
        cls, name: str = "svdcnn-9", *, labels: Sequence[str], width: float = 1.0, **fields: Any
    ) -> "Config":
        """A published network, with its widths times `width`, and any of its `fields` changed."""
        _require_choice("the network", name, PRESETS)
        return cls(labels=tuple(labels), **_published(name, width) | fields)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for stage in self.stages for block in stage)

    @property
    def frames(self) -> int:
        """How many positions the trunk hands to the head."""
        frames = self.length
        for conv in self.convs:
            frames = (frames - conv.kernel + 1) // conv.pool
        for _ in self.stages[1:]:
            frames = (frames + 1) // 2
        return frames

    @property
    def name(self) -> str:
        """As the paper names it. Depth counts the stem, and a separable conv as one layer."""
        return f"{self.arch}-{1 + 2 * len(self.blocks)}" if self.stages else self.arch

    @property
    def vocabulary(self) -> int:
        return len(self.alphabet) + 2  # padding and unknown come first


PRESETS = [*(f"{arch}-{depth}" for arch in ("svdcnn", "vdcnn") for depth in BLOCKS_PER_STAGE), "char-cnn"]


def config_from(stored: dict[str, Any]) -> Config:
    """Undoes `dataclasses.asdict`, after a trip through JSON."""
    nested: dict[str, Any] = {
        "labels": tuple(stored["labels"]),
        "stages": tuple(tuple(Block(**block) for block in stage) for stage in stored["stages"]),
        "convs": tuple(Plain(**conv) for conv in stored["convs"]),
        "hidden": tuple(stored["hidden"]),
    }
    return Config(**stored | nested)


def _published(name: str, width: float) -> dict[str, Any]:
    if name == "char-cnn":
        shapes = ((7, 3), (7, 3), (3, 1), (3, 1), (3, 1), (3, 3))
        convs = tuple(Plain(round(256 * width), kernel, pool) for kernel, pool in shapes)
        head = {"pooling": "flatten", "hidden": (round(1024 * width),) * 2}
        return {"arch": name, "length": 1014, "alphabet": CHAR_CNN_ALPHABET, "convs": convs, **head}
    arch, _, depth = name.partition("-")
    stages = []
    flowing = round(64 * width)
    for stage, count in enumerate(BLOCKS_PER_STAGE[int(depth)]):
        channels = round(64 * width) << stage
        inputs = [flowing] + [channels] * (count - 1)
        stages.append(tuple(Block(each, channels, channels) for each in inputs))
        flowing = channels
    head = {"pooling": "k-max", "hidden": (round(2048 * width),) * 2} if arch == "vdcnn" else {}
    return {"arch": arch, "stages": tuple(stages), **head}


def _require_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise SvdcnnError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r:.40}")
