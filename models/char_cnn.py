"""The small Char-CNN (Zhang, Zhao and LeCun 2015)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d, relu

from svdcnn.models.config import Config
from svdcnn.models.network import Network, dense_layers, initialize_convs
from svdcnn.runtime.encoder import FIRST_CHARACTER


class CharCNN(Network):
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
        x = self.one_hot(ids)
        for conv, shape in zip(self.convs, self.config.convs, strict=True):
            x = relu(conv(x))
            x = max_pool1d(x, shape.pool) if shape.pool > 1 else x
        logits: Tensor = self.head(x.flatten(1))
        return logits
