"""Choose which channels stay: those that the loss would miss most."""

import copy
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from svdcnn.layers.channels import Channels
from svdcnn.training.batches import Batch
from svdcnn.training.learners import NetworkLearner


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
        torch.nn.functional.cross_entropy(learner(batch.ids), torch.from_numpy(batch.targets)).backward()
        for channels, merit in merits.items():
            slope = torch.zeros(channels.width)
            for weight in map(learner.model.get_parameter, channels.readers):
                assert weight.grad is not None
                slope += (weight.detach() * weight.grad).sum(0).view(channels.width, -1).sum(1)
            merit += slope.square()
    return {channels: channels.best(merit, widths[channels.layer]) for channels, merit in merits.items()}
