"""Reset one layer of any trained module at a time, and see what its score loses (Zhou et al. 2022)."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean, pstdev

import torch
from scipy.stats import spearmanr
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.base.terminal import Progress, no_progress

Weights = Mapping[str, Tensor]
REPEATS = 5


@dataclass(frozen=True)
class Layer:
    name: str
    parameters: int
    harm: float  # how much worse the score is, on average, with random weights here
    spread: float  # the standard deviation of that
    randomised: tuple[float, ...]  # the scores
    # The rest need the weights from before training.
    reinitialised: float | None
    moved: float | None  # the Frobenius norm of the change in its parameters
    moved_relative: float | None  # ÷ their norm before training


@dataclass(frozen=True)
class Ranking:
    score: float  # of the model as it is
    layers: tuple[Layer, ...]  # the most critical first
    order: tuple[str, ...]  # their names, as they were given
    # Spearman's, of `harm` with `moved` and with `moved_relative`.
    correlation: float | None
    correlation_relative: float | None


def rank_layers(
    model: nn.Module,
    layers: Sequence[str],
    score: Callable[[nn.Module], float],
    *,
    higher_is_better: bool = True,
    initial: Weights | None = None,
    fresh: Callable[[], Weights] | None = None,
    repeats: int = REPEATS,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Ranking:
    """`layers` are names from `named_modules`. One that lies inside another is left out of the outer one.

    `initial` is the state dict from before training. `fresh` returns a newly drawn one; by default each
    module's `reset_parameters` draws it. A layer's buffers, such as BatchNorm's running statistics, are reset
    with it, and no other layer's are. `model` is scored in eval mode, and is left as it was found.
    """
    require_int("repeats", repeats, 1, 1000)
    require_int("the seed", seed, 0, 2**32)
    live = {name: each for name, each in model.state_dict().items() if isinstance(each, Tensor)}
    members = _members(layers, live)
    total, done = len(layers) * (repeats + bool(initial)), 0

    with _left_as_found(model, live) as trained, torch.random.fork_rng():

        def scored(what: str) -> float:
            if not math.isfinite(found := float(score(model))):
                raise SvdcnnError(f"the score is {found} for {what}: use one that stays finite")
            return found

        def resetting_each(source: Weights) -> dict[str, float]:
            nonlocal done
            scores = {}
            for layer, names in members.items():
                progress("resetting layers", done, total)
                _put(live, source, names)
                scores[layer], done = scored(f"the model with {layer} reset"), done + 1
                _put(live, trained, live)
            return scores

        baseline = scored("the model as it is")
        again = resetting_each(initial) if initial else {}
        draws = []
        for repeat in range(repeats):
            torch.manual_seed(seed * 1009 + repeat)
            draws.append(resetting_each(fresh() if fresh else _drawn(model, live, trained)))

    learnt = {name for name, _ in model.named_parameters(remove_duplicate=False)}
    found = []
    for layer, names in members.items():
        scores, own = tuple(draw[layer] for draw in draws), [name for name in names if name in learnt]
        harm = baseline - fmean(scores) if higher_is_better else fmean(scores) - baseline
        moved = _movement(own, live, initial) if initial else (None, None)
        count = sum(live[name].numel() for name in own)
        found.append(Layer(layer, count, harm, pstdev(scores), scores, again.get(layer), *moved))
    harms = [layer.harm for layer in found]
    return Ranking(
        baseline,
        tuple(sorted(found, key=lambda layer: -layer.harm)),
        tuple(layers),
        rank_correlation(harms, [layer.moved for layer in found]),
        rank_correlation(harms, [layer.moved_relative for layer in found]),
    )


def rank_correlation(first: Sequence[float], second: Sequence[float | None]) -> float | None:
    if len(first) < 3 or None in second:
        return None
    with warnings.catch_warnings(action="ignore"):  # of a constant input, which gives NaN
        found = float(spearmanr(first, second).statistic)
    return found if math.isfinite(found) else None


def _members(layers: Sequence[str], tensors: Iterable[str]) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {layer: [] for layer in layers}
    if isinstance(layers, str) or not layers or len(members) < len(layers):
        raise SvdcnnError("layers must be a list of names, with at least one and no repeats")
    for name in tensors:
        if owners := [layer for layer in layers if f"{name}.".startswith(f"{layer}.")]:
            members[max(owners, key=len)].append(name)
    if empty := [layer for layer, names in members.items() if not names]:
        raise SvdcnnError(f"the model has no layer {empty[0]!r} with weights of its own")
    return members


@contextmanager
def _left_as_found(model: nn.Module, live: Weights) -> Iterator[Weights]:
    trained = {name: tensor.clone() for name, tensor in live.items()}
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad():
            model.eval()
            yield trained
    finally:
        _put(live, trained, live)
        for module, mode in modes.items():
            module.training = mode


def _put(live: Weights, source: Weights, names: Iterable[str]) -> None:
    for name in names:
        if name not in source or source[name].shape != live[name].shape:
            raise SvdcnnError(f"the weights to reset to have no {name} of the shape {list(live[name].shape)}")
        live[name].copy_(source[name])


def _drawn(model: nn.Module, live: Weights, trained: Weights) -> Weights:
    for parameter in model.parameters():  # for those that no module resets
        if parameter.numel():
            parameter.normal_(0, float(parameter.square().mean().sqrt()))
    for module in reversed([*model.modules()]):  # a module may overrule its children, as attention does
        if reset := getattr(module, "reset_parameters", None) or getattr(module, "_reset_parameters", None):
            reset()
    drawn = {name: tensor.clone() for name, tensor in live.items()}
    _put(live, trained, live)
    return drawn


def _movement(names: Sequence[str], trained: Weights, initial: Weights) -> tuple[float, float | None]:
    moved = math.hypot(*(float((trained[name].cpu() - initial[name].cpu()).norm()) for name in names))
    before = math.hypot(*(float(initial[name].norm()) for name in names))
    return moved, moved / before if before else None
