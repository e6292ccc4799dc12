"""The table of networks. It loads without torch, so that `--help` and the size budget can read it."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svdcnn.models.network import Network

BLOCKS_PER_STAGE = {9: (1, 1, 1, 1), 17: (2, 2, 2, 2), 29: (5, 5, 2, 2), 49: (8, 8, 5, 3)}


@dataclass(frozen=True)
class Architecture:
    source: str  # module:class, under svdcnn.models
    depths: tuple[int, ...] = ()  # the first is the default; none where there is only one
    # What training fits it to the data with: the bounds on its length, the multiples of the published widths
    # to try, widest first, and any of the config's fields that differ from the published network's.
    shortest: int = 32
    longest: int = 1024
    widths: tuple[float, ...] = (0.5,)
    fields: Mapping[str, Any] = field(default_factory=dict)
    plain: bool = False  # whether it is a table alone, which is plain arrays

    @property
    def network(self) -> "type[Network]":
        found: type[Network] = pkgutil.resolve_name(f"svdcnn.models.{self.source}")
        return found


_DEPTHS = tuple(BLOCKS_PER_STAGE)
_WIDTHS = (0.75, 0.5, 0.375, 0.25, 0.125)

# The first is training's default.
ARCHITECTURES = {
    "ngram": Architecture("ngram_svdcnn:Ngram", shortest=4096, longest=4096, plain=True),
    "svdcnn-ngram": Architecture("ngram_svdcnn:NgramSVDCNN", _DEPTHS, longest=4096, widths=(0.25, 0.125)),
    # One bin: what a word means seldom depends on where it stands, and the head is an eighth the size.
    "svdcnn": Architecture("svdcnn:SVDCNN", _DEPTHS, widths=_WIDTHS, fields={"bins": 1, "embedding": 48}),
    "vdcnn": Architecture("vdcnn:VDCNN", _DEPTHS, shortest=64),
    "char-cnn": Architecture("char_cnn:CharCNN", shortest=128),
}

# By name, such as svdcnn-9: the architecture, and the depth or 0.
PRESETS = {
    f"{arch}-{depth}" if depth else arch: (arch, depth)
    for arch, row in ARCHITECTURES.items()
    for depth in row.depths or (0,)
}
