"""The server rehearses a table's labels that the data lacks, or new labels would take their texts."""

from collections.abc import Callable

import numpy as np
import torch

from svdcnn.layers.federated.client import NEW_LABELS_HASTE
from svdcnn.models import Checkpoint
from svdcnn.models.network import Network
from svdcnn.models.ngram_svdcnn import Ngram
from svdcnn.training.dataset import Dataset
from svdcnn.training.fine_tune import starting_from

_ENOUGH, _MOST_STEPS = 0.92, 100  # after a round, it trains until this share of its rows is right


def rehearser(
    model: Network, source: Checkpoint, dataset: Dataset, seed: int
) -> Callable[[float], None] | None:
    """Return a function that trains the head at a learning rate, or None if none is needed.

    The rows are made up from the checkpoint and the server's own texts, so no client's text is needed.
    """
    sizes = dataset.sizes() + dataset.validation.members(len(dataset.labels)).sum(0)
    if not isinstance(model, Ngram) or model.config.labels == source.config.labels or sizes.all():
        return None
    if not (rehearsal := starting_from(source.table, model.config, dataset.validation, seed)[1]):
        return None
    classes = rehearsal[1].argmax(1)
    absent = np.flatnonzero(sizes[classes] == 0)
    counts, targets, bag = rehearsal[0][absent], torch.from_numpy(classes[absent]).long(), model.bag

    def rehearse(learning_rate: float) -> None:
        optimizer = torch.optim.Adam(bag.head.parameters(), NEW_LABELS_HASTE * learning_rate)
        sums = torch.from_numpy(counts @ bag.table.weight.detach().numpy())
        for _ in range(_MOST_STEPS):
            optimizer.zero_grad()
            model.config.task.loss(bag.head(sums), targets).backward()
            optimizer.step()
            if (bag.head(sums).argmax(1) == targets).float().mean() >= _ENOUGH:
                break

    return rehearse
