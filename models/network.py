"""What the three networks share."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn.functional import max_pool1d

from svdcnn.models.config import Block, Config


class Network(nn.Module):
    """Character ids [batch, length] to logits [batch, classes]. `head` holds the dense layers."""

    head: nn.Module

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config


class Residual(Network):
    """The skeleton of VDCNN and SVDCNN: embedding, stem, and stages of blocks with a max-pool between."""

    def __init__(self, config: Config, block: Callable[[Config, Block], nn.Module]) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocabulary, config.embedding, padding_idx=0)
        self.stem = nn.Conv1d(config.embedding, config.blocks[0].input, 3, padding=1)
        self.stages = nn.ModuleList(
            nn.Sequential(*(block(config, widths) for widths in stage)) for stage in config.stages
        )
        initialize_convs(self)

    def trunk(self, ids: Tensor) -> Tensor:
        x: Tensor = self.stem(self.embedding(ids).transpose(1, 2))  # [batch, channels, length]
        for index, stage in enumerate(self.stages):
            x = stage(max_pool1d(x, 3, stride=2, padding=1) if index else x)
        return x


class NormedConv(nn.Module):
    def __init__(
        self, config: Config, inputs: int, outputs: int, kernel: int, *, groups: int = 1, bias: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=bias)
        self.norm: nn.Module = (
            nn.BatchNorm1d(outputs)
            if config.norm == "batch"
            else nn.GroupNorm(outputs // config.group_size, outputs)
        )

    def forward(self, x: Tensor) -> Tensor:
        normed: Tensor = self.norm(self.conv(x))
        return normed


def shortcut(config: Config, block: Block) -> NormedConv | None:
    return (
        NormedConv(config, block.input, block.output, 1, bias=False) if block.input != block.output else None
    )


def dense_layers(config: Config, inputs: int, dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in config.hidden:
        layers += [nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, len(config.labels)))


def initialize_convs(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.Conv1d):
            nn.init.kaiming_normal_(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)


def last_layer(network: Network) -> nn.Linear:
    return [module for module in network.head.modules() if isinstance(module, nn.Linear)][-1]


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())
