"""What `fit` trains: a network at full length, or with each batch cut to its window."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

import torch
from torch import Tensor, nn

from svdcnn.export.graph import Average
from svdcnn.export.lower import lower
from svdcnn.export.windows import reach
from svdcnn.models.char_cnn import CharCNN
from svdcnn.models.network import Network
from svdcnn.models.ngram_svdcnn import bag_of
from svdcnn.models.predict import by_length, padded
from svdcnn.models.residual import NormedConv, Residual
from svdcnn.models.vdcnn import VDCNN
from svdcnn.runtime.encoder import PADDING, Ids
from svdcnn.training.neural.recipes import Recipe


class NetworkLearner(nn.Module):
    """From a batch of texts' ids to their logits, for any network at full length."""

    def __init__(self, model: Network) -> None:
        super().__init__()
        self.model, self.task, self.encode = model, model.config.task, model.config.encoder()
        self._dropout = 0.0
        for unit in model.modules():
            if isinstance(unit, NormedConv) and isinstance(unit.norm, nn.BatchNorm1d):
                _drop_bias(unit)

    def adapted(self, recipe: Recipe) -> Recipe:
        return recipe

    def start_step(self, recipe: Recipe, *, finishing: bool) -> None:
        self.train()

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        config = self.model.config  # padding changes nothing in a table of n-grams
        logits: Tensor = self.model(
            self._padded(texts, max(1, *map(len, texts)) if config.is_table else config.length)
        )
        return logits

    @torch.no_grad()
    def logits(self, texts: Sequence[Ids]) -> Tensor:
        """Return the logits as in use, for any number of texts."""
        self.eval()
        return by_length(self, texts)

    def network(self) -> Network:
        """Return a copy to keep, on the CPU."""
        return copy.deepcopy(self.model).cpu().eval()

    def _padded(self, texts: Sequence[Ids], length: int) -> Tensor:
        return padded(texts, length, PADDING).to(next(self.parameters()).device)


class StandardisedLearner(NetworkLearner):
    """A fresh SVDCNN with GroupNorm, whose pooled features differ so little between texts that it stalls.

    They are standardised while it trains, and that is folded into the head afterwards.
    """

    model: Residual

    def __init__(self, model: Residual) -> None:
        super().__init__(model)
        self.standard = nn.BatchNorm1d(model.output_layers()[-1].in_features, affine=False)

    def adapted(self, recipe: Recipe) -> Recipe:
        return replace(recipe, windows=False, bfloat16=False)  # so that each batch is a fair sample

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        frames = self.model.trunk(self._padded(texts, self.model.config.length))
        pooled = nn.functional.adaptive_avg_pool1d(frames, self.model.config.bins)
        logits: Tensor = self.model.head(self.standard(pooled.flatten(1)))
        return logits

    def network(self) -> Network:
        model = super().network()
        _fold(self.standard, model.output_layers()[-1])
        return model


class WindowedLearner(NetworkLearner):
    """An SVDCNN with BatchNorm, by the identity that its exports use.

    logits(text) − logits(blank) needs only a window, so each batch gets one blank row, and while it is held
    here the head's bias stands for logits(blank). Its weight is held ÷ `gain`, so that a text of the usual
    length gives features of about 1 however much padding would be averaged in.
    """

    model: Residual
    members: Tensor

    def __init__(self, model: Residual, usual_length: float, *, head_as_is: bool = False) -> None:
        super().__init__(model)
        self.eval()
        graph, head = lower(model), model.head
        assert isinstance(graph.pool, Average) and isinstance(head, nn.Linear)
        self._margin, self._stride = reach(graph).margin, graph.stride
        self._gain = max(1.0, model.config.length / model.config.bins / usual_length)
        members = torch.from_numpy(graph.pool.members)
        self.register_buffer("members", members / members.sum(1, keepdim=True) * self._gain, persistent=False)
        if not head_as_is:
            with torch.no_grad():
                head.bias.copy_(_blank_logits(model))
                head.weight /= self._gain

    def start_step(self, recipe: Recipe, *, finishing: bool) -> None:
        """For the last part of a run, the network is trained just as it will be used.

        The norms are frozen, since their statistics differ between batches of short texts and of long ones.
        And the margin is whole, where before it was a third: little of a text reaches farther than that.
        """
        if self.training == finishing:
            self.train(not finishing)
        self._dropout = recipe.dropout

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        needed = max(map(len, texts)) + (self._margin // 3 if self.training else self._margin)
        step = self._stride * (1 if needed < 128 else 4)  # few shapes, since kernels are prepared for each
        ids = self._padded(
            [*texts, texts[0][:0]], min(self.model.config.length, math.ceil(needed / step) * step)
        )
        if bag := bag_of(self.model):  # only where it learns: validation sees every n-gram
            bag.dropout = self._dropout if torch.is_grad_enabled() else 0.0
        frames = self.model.trunk(ids).transpose(1, 2)  # [batch + 1, frames, channels]
        if bag:
            bag.dropout = 0.0
        with torch.autocast(frames.device.type, enabled=False):
            pooled = self.members[:, : frames.shape[1]] @ frames.float()
            logits: Tensor = self.model.head((pooled[:-1] - pooled[-1]).transpose(1, 2).flatten(1))
            # A table that is frozen is left out, so that the convs learn to answer alone.
            return logits + bag(ids[:-1]) if bag and bag.table.weight.requires_grad else logits

    @torch.no_grad()
    def network(self) -> Network:
        model = super().network()
        assert isinstance(model.head, nn.Linear)
        model.head.weight *= self._gain
        model.head.bias.add_(model.head.bias - _blank_logits(model))
        return model


class BaselineLearner(NetworkLearner):
    """A fresh VDCNN or Char-CNN, whose head is not linear and so needs every frame.

    Past the text the frames are all alike. So the convs run on a window that holds one of those, and that
    frame is repeated. The head's inputs are standardised while it trains: they are all positive and differ
    little between texts, so that a step would push each hidden unit one way for every text.
    """

    model: VDCNN | CharCNN

    def __init__(self, model: VDCNN | CharCNN) -> None:
        super().__init__(model)
        # The large eps is for the frames that hardly any text reaches.
        self.standard = nn.BatchNorm1d(_first_dense(model).in_features, eps=0.1, affine=False)
        self.eval()
        self._reach = reach(lower(model))

    def adapted(self, recipe: Recipe) -> Recipe:
        """Char-CNN's head sees where a text ends, so a batch of like lengths would be no fair sample."""
        return replace(recipe, windows=isinstance(self.model, VDCNN))

    def start_step(self, recipe: Recipe, *, finishing: bool) -> None:
        """The norms are frozen at the end, as in `WindowedLearner`."""
        self.train(not finishing)

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        seen, length = self._reach, self.model.config.length
        blank = math.ceil((max(map(len, texts)) + seen.before) / seen.stride)  # the first such frame
        spare = max(0, (length - 1 - seen.after) // seen.stride - blank)
        spare -= spare % max(1, 32 // seen.stride)  # few shapes, since kernels are prepared for each
        frames = self.model.trunk(self._padded(texts, length - spare * seen.stride))
        if spare:
            repeated = frames[..., blank, None].expand(-1, -1, spare)
            frames = torch.cat([frames[..., :blank], repeated, frames[..., blank:]], -1)
        pooled = self.model.pool(frames) if isinstance(self.model, VDCNN) else frames
        logits: Tensor = self.model.head(self.standard(pooled.flatten(1)))
        return logits

    def network(self) -> Network:
        model = super().network()
        _fold(self.standard, _first_dense(model))
        return model


def first_learner(model: Network, usual_length: float, recipe: Recipe) -> NetworkLearner:
    """Return the learner of a network that has learnt nothing: standardising would upset a trained head."""
    batch_norm = model.config.norm == "batch"
    if recipe.windows and batch_norm and isinstance(model, VDCNN | CharCNN):
        return BaselineLearner(model)
    if recipe.windows and not batch_norm and _is_averaged(model):
        return StandardisedLearner(model)
    return learner_for(model, usual_length, recipe, head_as_is=True)


def learner_for(
    model: Network, usual_length: float, recipe: Recipe, *, head_as_is: bool = False
) -> NetworkLearner:
    """Return a learner that starts with the network's answers, unless the head is new or a learner's own."""
    if recipe.windows and model.config.norm == "batch" and _is_averaged(model):
        return WindowedLearner(model, usual_length, head_as_is=head_as_is)
    return NetworkLearner(model)


def _is_averaged(model: Network) -> TypeGuard[Residual]:
    """Whether its frames are averaged into one linear layer."""
    return (
        isinstance(model, Residual)
        and model.config.pooling == "average"
        and model.output_layers()[-1] is model.head
    )


def _first_dense(model: Network) -> nn.Linear:
    return next(layer for layer in model.head.modules() if isinstance(layer, nn.Linear))


@torch.no_grad()
def _fold(standard: nn.BatchNorm1d, following: nn.Linear) -> None:
    mean, variance = (standard.get_buffer(name).cpu() for name in ("running_mean", "running_var"))
    following.weight /= (variance + standard.eps).sqrt()
    following.bias.sub_(following.weight @ mean)


def _blank_logits(model: Network) -> Tensor:
    """Return the convs' part of an empty text's logits."""
    logits: Tensor = model(torch.zeros(1, model.config.length, dtype=torch.long))[0]
    return logits - bag.head.bias if (bag := bag_of(model)) else logits


@torch.no_grad()
def _drop_bias(unit: NormedConv) -> None:
    """Fix the conv's bias at 0. The norm subtracts it again, and its gradient costs a tenth of a step."""
    if (bias := unit.conv.bias) is not None:
        unit.norm.get_buffer("running_mean").sub_(bias)
        bias.zero_().requires_grad_(False)
