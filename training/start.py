"""The network that a run starts from: a fresh one, or a checkpoint's with a head for the data's labels."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from svdcnn.base.errors import SvdcnnError
from svdcnn.models import Config, build
from svdcnn.models.network import Network, count_parameters, last_layer
from svdcnn.models.predict import encoder_for
from svdcnn.models.svdcnn import SVDCNN
from svdcnn.models.weights import MAX_PARAMETERS, outline
from svdcnn.runtime.encoder import UNKNOWN
from svdcnn.training.dataset import Dataset
from svdcnn.training.learners import NetworkLearner, SeparableLearner, WindowedLearner
from svdcnn.training.recipes import Recipe


def fresh_network(config: Config) -> Network:
    if (count := count_parameters(outline(config))) > MAX_PARAMETERS:
        raise SvdcnnError(f"that network has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")
    return build(config)


def fingerprint(model: Network) -> str:
    """Tells a saved run which weights it started from."""
    digest = hashlib.sha256()
    for parameter in model.parameters():
        digest.update(parameter.detach().numpy().tobytes())
    return digest.hexdigest()


@torch.no_grad()
def relabelled(old: Network, dataset: Dataset, warn: Callable[[str], None]) -> Network:
    """A label that `old` knows keeps its weights, and a new one starts as the average of them all."""
    model = build(replace(old.config, labels=dataset.labels))
    source, head = last_layer(old), last_layer(model)
    for ours, theirs in zip(model.state_dict().values(), old.state_dict().values(), strict=True):
        if ours.shape == theirs.shape:
            ours.copy_(theirs)
    known = {label.casefold(): index for index, label in enumerate(old.config.labels)}
    for index, label in enumerate(dataset.labels):
        rows = [known[label.casefold()]] if label.casefold() in known else list(range(len(source.bias)))
        head.weight[index], head.bias[index] = source.weight[rows].mean(0), source.bias[rows].mean()
    if lost := len(known.keys() - {label.casefold() for label in dataset.labels}):
        warn(f"{lost} of the checkpoint's labels are not in the data, so the new model does not have them")
    unknown = np.mean(np.concatenate([*map(encoder_for(model), dataset.train.texts[:1000])]) == UNKNOWN)
    if unknown > 0.1:
        warn(f"{unknown:.0%} of the data's characters are not in the checkpoint's alphabet: leave out --from")
    return model


def learner_for(model: Network, usual_length: float, recipe: Recipe, *, fresh: bool) -> NetworkLearner:
    if not isinstance(model, SVDCNN):
        return NetworkLearner(model)
    if recipe.windows and model.config.norm == "batch":
        return WindowedLearner(model, usual_length, fresh=fresh)
    return SeparableLearner(model)
