"""VDCNN (Conneau et al. 2017), as the SVDCNN paper's baseline has it."""

from typing import Any

from torch import Tensor, nn
from torch.nn.functional import adaptive_max_pool1d, relu

from svdcnn.models.config import Block, Config
from svdcnn.models.network import dense_layers
from svdcnn.models.residual import NormedConv, Residual, shortcut


class PlainBlock(nn.Module):
    def __init__(self, config: Config, block: Block) -> None:
        super().__init__()
        self.conv1 = NormedConv(config, block.input, block.inner, 3)
        self.conv2 = NormedConv(config, block.inner, block.output, 3)
        self.shortcut = shortcut(config, block)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv2(relu(self.conv1(x)))
        return relu(y + (self.shortcut(x) if self.shortcut else x))


def k_max_pool(x: Tensor, k: int) -> Tensor:
    """Each channel's k largest values, in the order that they came in."""
    # Ties are common after a ReLU. The engines take the earliest, and torch.topk does not promise to.
    largest = x.argsort(dim=-1, descending=True, stable=True)[..., :k]
    return x.gather(-1, largest.sort(dim=-1).values)


class VDCNN(Residual):
    poolings = ("k-max", "bin-max")
    parts = ("stages", "hidden")

    def __init__(self, config: Config) -> None:
        super().__init__(config, PlainBlock)
        self.head = dense_layers(config, config.blocks[-1].output * config.bins)

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.head(self.pool(self.trunk(ids)).flatten(1))
        return logits

    def pool(self, frames: Tensor) -> Tensor:
        pool = k_max_pool if self.config.pooling == "k-max" else adaptive_max_pool1d
        pooled: Tensor = pool(frames, self.config.bins)
        return pooled

    @classmethod
    def preset(cls, depth: int, width: float) -> dict[str, Any]:
        return super().preset(depth, width) | {"pooling": "k-max", "hidden": (round(2048 * width),) * 2}
