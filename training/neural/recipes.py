"""How to train: our recipe, and the paper's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.config import require_choice

NOISE = 0.08  # of the texts, for a network that has no gate


@dataclass(frozen=True)
class Recipe:
    """The defaults are ours, and were chosen on validation splits."""

    published: bool = False  # whether it trains the networks as the paper defines them
    sgd: bool = False  # with the paper's schedule, in place of AdamW
    batch: int = 64
    epochs: int = 200  # at most, unless that is under the fewest steps
    fewest_steps: int = 600
    learning_rate: float = 0.012
    weight_decay: float = 0.1
    windows: bool = True
    norm_momentum: float = 0.02  # a long average, since a batch holds texts of one length
    bfloat16: bool = True  # where the processor has it
    zero_start_over: float = 128  # characters, past which a deep SVDCNN's blocks start by adding nothing
    augment: bool = True
    whole: float = 0.15  # the share of texts that keep all their words
    splice: float = 0.3  # of the rest, the share that take in a span of another text
    trust: float = 0.5  # the share of a changed text's label that comes from TF-IDF, or from the teacher
    typos: float = 0.35  # the share of texts that are mistyped
    noise: float = 0.0  # the share that are replaced by noise, to be unsure of
    finishing: float = 0.9  # from this share of the budget on, the network is trained as it will be used
    most_steps: float = math.inf
    dropout: float = 0.0  # the share of n-grams that are left out

    def optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        if self.sgd:
            return torch.optim.SGD(parameters, momentum=0.9, weight_decay=self.weight_decay)
        tensors = list(parameters)
        vectors, matrices = ([own for own in tensors if (own.ndim > 1) == side] for side in (False, True))
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
        return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=self.weight_decay, fused=True)

    def rate(self, fraction: float, epoch: float) -> float:
        """Return the learning rate. Ours warms up briefly, and falls to zero at the budget's end."""
        share = 0.9 ** int(epoch // 3) if self.sgd else min(0.05 + fraction / 0.03, 1 - fraction)
        return self.learning_rate * share


_SGD = Recipe(sgd=True, epochs=100, fewest_steps=1, learning_rate=0.01, weight_decay=0.001, bfloat16=False)
RECIPES = {
    "default": Recipe(),
    "paper": replace(_SGD, published=True, windows=False, zero_start_over=math.inf, augment=False, typos=0),
    "paper-fast": Recipe(published=True, zero_start_over=0),
}
_BASELINE_RATES = {"vdcnn": 0.001, "char-cnn": 0.001}  # their wide dense layers need smaller steps


def choose_recipe(name: str, learning_rate: float | None, teacher: bool, arch: str | None) -> Recipe:
    require_choice("--recipe", name.lower(), RECIPES)
    if (recipe := RECIPES[name.lower()]).published and teacher:
        raise SvdcnnError("the paper's recipe has no teacher: leave out --teacher or --recipe")
    ours = None if recipe.sgd else _BASELINE_RATES.get((arch or "").lower())
    rate = learning_rate or ours or recipe.learning_rate
    return replace(recipe, learning_rate=rate, augment=recipe.augment and not teacher)


def beside_a_table(recipe: Recipe, usual_length: float, *, taught: bool) -> Recipe:
    """Return the recipe for convs on a trained table. They gain little after so many characters."""
    batch = 64 if usual_length < 100 else 32 if usual_length < 300 else 16
    return replace(
        recipe,
        batch=batch,
        epochs=30,
        fewest_steps=300,
        most_steps=(40_000_000 if taught else 10_000_000) // (batch * (usual_length + 24)),
        bfloat16=False,  # which is slower at these widths
        splice=recipe.splice if batch == 64 else 0.0,
        typos=0.2,
        dropout=0.15 if taught else 0.4,
    )
