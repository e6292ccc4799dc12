"""Our networks as layers to reset, and as channels to remove."""

from collections.abc import Mapping
from dataclasses import replace

from torch import nn

from svdcnn.layers.channels import Channels
from svdcnn.models.config import Block, Config
from svdcnn.models.network import Network
from svdcnn.models.svdcnn import SVDCNN

TABLE = "bag.table"
# In a block: what passes its input on channel by channel, reads its input, writes its inside, and reads that.
_SEPARABLE = ("depthwise1",), "pointwise1", ("pointwise1", "depthwise2"), "pointwise2"
_PLAIN = (), "conv1", ("conv1",), "conv2"


def layers_of(model: Network) -> list[str]:
    """From input to output. A block's shortcut conv is a layer apart, so a block can be reset around it."""
    names = ["embedding", "stem"] if model.config.stages else _convs(model.config)
    for name, block in _blocks(model.config).items():
        names += [name, f"{name}.shortcut"] if block.input != block.output else [name]
    return [TABLE, "bag.head", *names, *_linears(model)] if model.config.ngrams else names + _linears(model)


def channels_of(model: Network) -> list[Channels]:
    config, linears = model.config, _linears(model)
    # Char-CNN's convs and the hidden layers are a plain chain, in which each is read by the next.
    chain = [*_convs(config), *linears]
    widths = [*(conv.output for conv in config.convs), *config.hidden]
    plain = [
        Channels(name, width, (name,), (f"{reader}.weight",))
        for name, width, reader in zip(chain, widths, chain[1:], strict=False)
    ]
    return [*(_trunk_channels(model, linears[0]) if config.stages else ()), *plain]


def table_rows(config: Config) -> list[Channels]:
    """Return a table's rows as channels, which a federated client can go without. No weight reads them."""
    return [Channels(TABLE, config.ngrams.rows, (TABLE,), ())] if config.ngrams else []


def resized(model: Network, widths: Mapping[str, int]) -> Config:
    """`widths` is by the layer of each of `channels_of`. One that is left out stays as it is."""
    config = model.config
    blocks, flowing = [], widths.get("stem", config.blocks[0].input) if config.stages else 0
    for name, block in _blocks(config).items():
        output = widths.get(f"{name}.shortcut", block.output) if block.input != block.output else flowing
        blocks.append(Block(flowing, widths.get(name, block.inner), output))
        flowing = output
    return replace(
        config,
        stages=tuple(tuple(blocks.pop(0) for _ in stage) for stage in config.stages),
        convs=tuple(
            replace(conv, output=widths.get(name, conv.output))
            for name, conv in zip(_convs(config), config.convs, strict=True)
        ),
        hidden=tuple(map(widths.get, _linears(model), config.hidden)),
    )


def _trunk_channels(model: Network, head: str) -> list[Channels]:
    config = model.config
    passing, first, inside, last = _SEPARABLE if isinstance(model, SVDCNN) else _PLAIN
    group = config.group_size if config.norm == "group" else 1
    found, stream = [], Channels("stem", config.blocks[0].input, ("stem",), (), group, residual=True)

    def extend(writers: tuple[str, ...] = (), readers: tuple[str, ...] = ()) -> Channels:
        return replace(stream, writers=stream.writers + writers, readers=stream.readers + readers)

    for name, block in _blocks(config).items():
        stream = extend(tuple(f"{name}.{part}" for part in passing), (f"{name}.{first}.conv.weight",))
        if block.input != block.output:
            shortcut = f"{name}.shortcut"
            found.append(extend(readers=(f"{shortcut}.conv.weight",)))
            stream = Channels(shortcut, block.output, (shortcut,), (), group, residual=True)
        writers = tuple(f"{name}.{part}" for part in inside)
        found.append(Channels(name, block.inner, writers, (f"{name}.{last}.conv.weight",), group))
        stream = extend((f"{name}.{last}",))
    return [*found, extend(readers=(f"{head}.weight",))]


def _blocks(config: Config) -> dict[str, Block]:
    return {
        f"stages.{number}.{index}": block
        for number, stage in enumerate(config.stages)
        for index, block in enumerate(stage)
    }


def _convs(config: Config) -> list[str]:
    return [f"convs.{number}" for number in range(len(config.convs))]


def _linears(model: Network) -> list[str]:
    return [
        name
        for name, each in model.named_modules()
        if name.startswith("head") and isinstance(each, nn.Linear)
    ]
