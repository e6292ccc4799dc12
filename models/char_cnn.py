"""The small Char-CNN (Zhang, Zhao and LeCun 2015)."""

import string
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d, relu

from svdcnn.base.errors import require_int
from svdcnn.models.config import MAX_BLOCKS, MAX_WIDTH, Config, Plain
from svdcnn.models.network import Network, dense_layers, initialize_convs
from svdcnn.runtime.encoder import FIRST_CHARACTER

# Zhang's 69 distinct characters. A space is not one of them: like any unknown, it is a column of zeros.
ALPHABET = string.ascii_lowercase + string.digits + string.punctuation + "\n"


class CharCNN(Network):
    poolings = ("flatten",)
    parts = ("convs", "hidden")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        inputs = [len(config.alphabet), *(conv.output for conv in config.convs)]
        self.convs = nn.ModuleList(
            nn.Conv1d(width, conv.output, conv.kernel)
            for width, conv in zip(inputs, config.convs, strict=False)
        )
        self.head = dense_layers(config, inputs[-1] * config.frames, dropout=0.5)
        initialize_convs(self)

    def one_hot(self, ids: Tensor) -> Tensor:
        """[batch, alphabet, length]. Padding and unknown characters are all zeros."""
        known = torch.arange(FIRST_CHARACTER, self.config.vocabulary, device=ids.device)
        return (ids[:, None] == known[:, None]).to(next(self.parameters()).dtype)

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.head(self.trunk(ids).flatten(1))
        return logits

    def trunk(self, ids: Tensor) -> Tensor:
        """[batch, channels, frames]"""
        x = self.one_hot(ids)
        for conv, shape in zip(self.convs, self.config.convs, strict=True):
            x = relu(conv(x))
            x = max_pool1d(x, shape.pool) if shape.pool > 1 else x
        return x

    @classmethod
    def preset(cls, depth: int, width: float) -> dict[str, Any]:
        shapes = ((7, 3), (7, 3), (3, 1), (3, 1), (3, 1), (3, 3))
        convs = tuple(Plain(round(256 * width), kernel, pool) for kernel, pool in shapes)
        hidden = (round(1024 * width),) * 2
        return {"length": 1014, "alphabet": ALPHABET, "convs": convs, "pooling": "flatten", "hidden": hidden}

    @classmethod
    def check(cls, config: Config) -> None:
        require_int("the number of convs", len(config.convs), 1, MAX_BLOCKS)
        for conv in config.convs:
            for name, size in vars(conv).items():
                require_int(f"a conv's {name}", size, 1, MAX_WIDTH)
