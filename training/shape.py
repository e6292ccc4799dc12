"""Fit a network's length, alphabet and width to the data."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.config import Config
from svdcnn.models.network import count_parameters
from svdcnn.models.weights import outline
from svdcnn.training.dataset import Dataset

BYTES = 1_000_000
_SAMPLE = 50_000
_MAX_ALPHABET = 4000
_SHORTEST = {"vdcnn": 64, "char-cnn": 128}


@dataclass(frozen=True)
class Shape:
    """What the user asked for. None leaves the choice to us."""

    arch: str | None = None
    depth: int | None = None
    width: float | None = None
    length: int | None = None
    norm: str | None = None

    def __post_init__(self) -> None:
        if self.width is not None and not 1 / 64 <= self.width <= 8:
            raise SvdcnnError(
                f"--width is a multiple of the paper's widths, from 0.02 to 8, not {self.width:g}"
            )
        if self._arch == "char-cnn" and (self.depth, self.norm) != (None, None):
            raise SvdcnnError("char-cnn has one depth and no norms, so leave out --depth and --norm")
        self._config(("a", "b"), 1.0)  # so that a wrong name or length fails before the data is read

    @property
    def _arch(self) -> str:
        return (self.arch or "svdcnn").lower()

    def _config(self, labels: tuple[str, ...], width: float, **fields: Any) -> Config:
        name = (
            self._arch
            if self._arch == "char-cnn"
            else f"{self._arch}-{9 if self.depth is None else self.depth}"
        )
        fields |= {} if self.length is None else {"length": self.length}
        fields |= {} if self.norm is None else {"norm": self.norm.lower()}
        return Config.preset(name, labels=labels, width=self.width or width, **fields)

    def published(self, dataset: Dataset) -> Config:
        return self._config(dataset.labels, 1.0)

    def fitted(self, dataset: Dataset) -> Config:
        """Left to itself, an SVDCNN is narrowed until its int8 file is under a megabyte."""
        texts = [text.lower() for text in dataset.train.texts[:_SAMPLE]]
        nearly_all = int(np.percentile([len(text) for text in texts], 99.5))
        length = self.length or int(np.clip(-(-nearly_all // 32) * 32, _SHORTEST.get(self._arch, 32), 1024))
        counts = Counter("".join(text[:length] for text in texts)).most_common(_MAX_ALPHABET)
        # A character that occurs once is left unknown, so that the unknown id is trained too.
        alphabet = (
            "".join(sorted(each for each, count in counts if count > 1)).encode(errors="ignore").decode()
        )
        fields: dict[str, Any] = {"length": length, "alphabet": alphabet or " "}
        if self._arch != "svdcnn":
            return self._config(dataset.labels, 0.5, **fields)

        # One bin: what a word means seldom depends on where it stands, and the head is an eighth the size.
        fields |= {"bins": 1, "embedding": 48}
        for width in (0.75, 0.5, 0.375, 0.25, 0.125):
            config = self._config(dataset.labels, width, **fields)
            if most_int8_bytes(config) < BYTES:
                break
        return config


def most_int8_bytes(config: Config) -> int:
    """An SVDCNN's calibrated int8 file is no larger than this, in either format."""
    channels = sum(block.input + 2 * block.inner + 2 * block.output for block in config.blocks)
    offsets = 4 * (config.frames + 6) * len(config.labels)
    manifest = len("".join(config.labels).encode()) + 3 * len(config.labels) + 8 * config.vocabulary
    graph = 16_000 + 6_000 * len(config.blocks)
    return (
        count_parameters(outline(config)) + (12 + len(config.blocks)) * channels + offsets + manifest + graph
    )
