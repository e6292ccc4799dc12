"""Choose the widths at which a network's exported file fits a size."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from svdcnn.base.errors import SvdcnnError
from svdcnn.export.calibrate import measure_ranges
from svdcnn.export.convert import WRITERS, convert
from svdcnn.export.lower import lower
from svdcnn.export.windows import is_local
from svdcnn.layers.ablation import Ranking
from svdcnn.layers.anatomy import channels_of, resized
from svdcnn.layers.channels import Channels
from svdcnn.models import Checkpoint, build
from svdcnn.models.network import NormedConv

_STEP = 8  # channels; above 64 it is twice that, which the int8 kernels compute at a time
_LEAST_PRIORITY = 0.4
_SHARES = np.linspace(0, 1 / _LEAST_PRIORITY, 1024)
_SLACK = 512  # bytes, for the manifest's threshold and the alignment of buffers


def priorities(ranking: Ranking) -> dict[str, float]:
    """A layer that does no harm keeps 0.4 times the share of its channels that the most critical keeps."""
    worst = max(ranking.layers[0].harm, 1e-9)
    return {
        layer.name: _LEAST_PRIORITY + (1 - _LEAST_PRIORITY) * max(0, layer.harm) / worst
        for layer in ranking.layers
    }


def require_reachable(checkpoint: Checkpoint, limit: int) -> None:
    smallest = most_bytes(checkpoint, _widths(channels_of(checkpoint.model), 0, {}))
    if smallest > limit:
        raise SvdcnnError(
            f"{limit:,} bytes is out of reach: the smallest that this network can be is {smallest:,}"
        )


def fitting_widths(checkpoint: Checkpoint, limit: int, priority: Mapping[str, float]) -> dict[str, int]:
    """The widest that fit, by layer. With no `priority`, every layer keeps the same share."""
    sets = channels_of(checkpoint.model)
    choices = list(
        {tuple(each.items()): each for each in (_widths(sets, x, priority) for x in _SHARES)}.values()
    )
    return choices[max(0, bisect_right(choices, limit, key=lambda each: most_bytes(checkpoint, each)) - 1)]


@torch.no_grad()
def most_bytes(checkpoint: Checkpoint, widths: Mapping[str, int]) -> int:
    """Of the file that `svdcnn-export --int8` writes at these widths, in the larger of the two formats.

    It is measured on a real export. The weights are random, since equal ones would be stored only once.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = build(resized(checkpoint.model, widths)).eval()
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.01)
        for unit in model.modules():
            if isinstance(unit, NormedConv):  # or a deep network's activations overflow
                unit.norm.get_parameter("weight").mul_(0.5)
    graph = lower(model)
    text = np.arange(min(64, graph.length), dtype=np.int32) % model.config.vocabulary
    ranges = measure_ranges(graph, [text]) if is_local(graph) else None
    sized = replace(checkpoint, model=model)
    return _SLACK + max(
        len(convert(sized, graph, each, int8=bool(ranges), ranges=ranges)) for each in WRITERS
    )


def _widths(sets: list[Channels], share: float, priority: Mapping[str, float]) -> dict[str, int]:
    def nearest(channels: Channels, barred: tuple[int, ...] = ()) -> int:
        step = math.lcm(_STEP, channels.group)
        allowed = [each for each in range(step, channels.width, step) if each <= 64 or each % (2 * step) == 0]
        wanted = channels.width * share * priority.get(channels.layer, 1)
        return min(
            (each for each in (*allowed, channels.width) if each not in barred),
            key=lambda each: abs(each - wanted),
            default=channels.width,
        )

    widths = {channels.layer: nearest(channels) for channels in sets}
    # A block has a shortcut conv only where its width changes, so those widths must stay apart.
    for before, after in pairwise(channels for channels in sets if channels.residual):
        widths[after.layer] = nearest(after, (widths[before.layer],))
        if widths[after.layer] == widths[before.layer]:
            widths[before.layer] = before.width
    return widths
