"""The size of a network's int8 file, before and after the network is trained."""

import torch

from svdcnn.export.pipeline import convert, exported_bytes, with_ranges
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Config, table_bytes
from svdcnn.models.residual import NormedConv
from svdcnn.models.weights import fresh_network

_SLACK = 512  # bytes, for the manifest's threshold and the alignment of buffers


def most_bytes(config: Config, extra: str = "") -> int:
    """Return the most bytes that such a network's int8 file has, in any format.

    Convs are measured on a real export. The weights are random, since equal ones would be stored only once.
    """
    if config.is_table:
        return table_bytes(config, extra)
    model, generator = fresh_network(config).eval().requires_grad_(False), torch.Generator().manual_seed(0)
    for tensor in (*model.parameters(), *([model.get_buffer("gate.table")] if config.gate else [])):
        tensor.add_(torch.randn(tensor.shape, generator=generator), alpha=0.01)
    for unit in model.modules():
        if isinstance(unit, NormedConv):  # or a deep network's activations overflow
            unit.norm.get_parameter("weight").mul_(0.5)
        elif isinstance(unit, torch.nn.Embedding):
            unit.weight[0] = 0
    thresholds = (0.25,) * len(config.labels) if config.multi_label else ()
    sized = with_ranges(Checkpoint(model, credit=extra, thresholds=thresholds), [config.alphabet[:64]])
    return _SLACK + exported_bytes(sized, drop_idle=False)


def int8_size(checkpoint: Checkpoint) -> tuple[int, str]:
    """Return the bytes and the precision of the file that `svdcnn export --int8` writes."""
    exported = convert(checkpoint, int8=True)
    return len(exported.content), exported.manifest.precision
