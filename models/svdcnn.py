"""SVDCNN (Duque et al. 2019): VDCNN with separable convs, and an averaging head for its dense layers."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, max_pool1d, relu

from svdcnn.models.config import Block, Config


class NormedConv(nn.Module):
    def __init__(
        self, config: Config, inputs: int, outputs: int, kernel: int, *, groups: int = 1, bias: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=bias)
        self.norm: nn.BatchNorm1d | nn.GroupNorm = (
            nn.BatchNorm1d(outputs)
            if config.norm == "batch"
            else nn.GroupNorm(outputs // config.group_size, outputs)
        )

    def forward(self, x: Tensor) -> Tensor:
        normed: Tensor = self.norm(self.conv(x))
        return normed


class SeparableBlock(nn.Module):
    def __init__(self, config: Config, block: Block) -> None:
        super().__init__()
        self.depthwise1 = NormedConv(config, block.input, block.input, 3, groups=block.input)
        self.pointwise1 = NormedConv(config, block.input, block.inner, 1)
        self.depthwise2 = NormedConv(config, block.inner, block.inner, 3, groups=block.inner)
        self.pointwise2 = NormedConv(config, block.inner, block.output, 1)
        widens = block.input != block.output
        self.shortcut = NormedConv(config, block.input, block.output, 1, bias=False) if widens else None

    def forward(self, x: Tensor) -> Tensor:
        y = relu(self.pointwise1(relu(self.depthwise1(x))))
        y = self.pointwise2(relu(self.depthwise2(y)))
        return relu(y + (self.shortcut(x) if self.shortcut else x))


class SVDCNN(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocabulary, config.embedding, padding_idx=0)
        self.stem = nn.Conv1d(config.embedding, config.blocks[0].input, 3, padding=1)
        self.stages = nn.ModuleList(
            nn.Sequential(*(SeparableBlock(config, block) for block in stage)) for stage in config.stages
        )
        self.head = nn.Linear(config.blocks[-1].output * config.bins, len(config.labels))
        for module in self.modules():
            if isinstance(module, nn.Conv1d):
                nn.init.kaiming_normal_(module.weight)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def forward(self, ids: Tensor) -> Tensor:
        """Character ids [batch, length] to logits [batch, classes]."""
        x = self.stem(self.embedding(ids).transpose(1, 2))  # [batch, channels, length]
        for index, stage in enumerate(self.stages):
            x = stage(max_pool1d(x, 3, stride=2, padding=1) if index else x)
        logits: Tensor = self.head(torch.flatten(adaptive_avg_pool1d(x, self.config.bins), 1))
        return logits
