"""Choose the widths at which a network's exported file fits a size, and which channels stay."""

import copy
import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from svdcnn.base.errors import SvdcnnError
from svdcnn.export.size import most_bytes
from svdcnn.layers.ablation import Ranking
from svdcnn.layers.anatomy import channels_of, resized
from svdcnn.layers.channels import Channels
from svdcnn.models import Checkpoint, Config
from svdcnn.training.features import with_rows
from svdcnn.training.neural.batches import Batch
from svdcnn.training.neural.learners import NetworkLearner
from svdcnn.training.neural.network import CONVS_SHARE

_STEP = 8  # channels; above 64 it is twice that, which the int8 kernels compute at a time
_LEAST_PRIORITY = 0.4
_SHARES = np.linspace(0, 1 / _LEAST_PRIORITY, 1024)


def priorities(ranking: Ranking) -> dict[str, float]:
    """A layer that does no harm keeps 0.4 times the share of its channels that the most critical keeps."""
    worst = max(ranking.layers[0].harm, 1e-9)
    return {
        layer.name: _LEAST_PRIORITY + (1 - _LEAST_PRIORITY) * max(0, layer.harm) / worst
        for layer in ranking.layers
    }


def require_reachable(checkpoint: Checkpoint, limit: int) -> None:
    smallest = bytes_at(checkpoint, _widths(channels_of(checkpoint.model), 0, {}))
    if smallest > limit:
        raise SvdcnnError(
            f"{limit:,} bytes is out of reach: the smallest that this network can be is {smallest:,}"
        )


def fitting_widths(checkpoint: Checkpoint, limit: int, priority: Mapping[str, float]) -> dict[str, int]:
    """Return the widest that fit, by layer. With no `priority`, every layer keeps the same share."""
    sets = channels_of(checkpoint.model)
    choices = list(
        {tuple(each.items()): each for each in (_widths(sets, x, priority) for x in _SHARES)}.values()
    )
    return choices[max(0, bisect_right(choices, limit, key=lambda each: bytes_at(checkpoint, each)) - 1)]


def bytes_at(checkpoint: Checkpoint, widths: Mapping[str, int]) -> int:
    """Return the size at these widths, with any table of n-grams at its fewest rows."""
    config = resized(checkpoint.model, widths)
    extra = " ".join([checkpoint.credit, *checkpoint.text_columns, checkpoint.label_column])
    return most_bytes(replace(config, ngrams=config.ngrams and with_rows(config.ngrams, 0)), extra)


def fitting_config(
    checkpoint: Checkpoint, limit: int, priority: Mapping[str, float]
) -> tuple[Config, dict[str, int]]:
    """Return the config and its widths. Convs keep to their share, and a table's rows take the rest."""
    model, table = checkpoint.model, checkpoint.config.ngrams
    if table is None:
        widths = fitting_widths(checkpoint, limit, priority)
        return resized(model, widths), widths
    widths = fitting_widths(checkpoint, int(CONVS_SHARE * limit), priority)
    rows = with_rows(table, 0).rows + (limit - bytes_at(checkpoint, widths)) // table.width
    return replace(resized(model, widths), ngrams=with_rows(table, min(rows, table.rows))), widths


def channels_to_keep(
    learner: NetworkLearner, sets: Sequence[Channels], widths: Mapping[str, int], batches: Iterable[Batch]
) -> dict[Channels, Tensor]:
    """By the first-order estimate of Molchanov et al. (2019).

    Scaling a channel is scaling the weights that read it, so Σ weight × gradient is the loss's slope.
    """
    # In training mode, so that a channel earns nothing for a constant that the next norm would restore.
    learner = copy.deepcopy(learner).train()
    merits = {channels: torch.zeros(channels.width) for channels in sets}
    for batch in batches:
        learner.zero_grad()
        learner.task.loss(learner(batch.ids), torch.from_numpy(batch.targets)).backward()
        for channels, merit in merits.items():
            slope = torch.zeros(channels.width)
            for weight in map(learner.model.get_parameter, channels.readers):
                assert weight.grad is not None
                slope += (weight.detach() * weight.grad).sum(0).view(channels.width, -1).sum(1)
            merit += slope.square()
    return {channels: channels.best(merit, widths[channels.layer]) for channels, merit in merits.items()}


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
