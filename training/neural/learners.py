"""What `fit` trains: a network at full length, or with each batch cut to its window."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from svdcnn.export.graph import Average
from svdcnn.export.lower import lower
from svdcnn.export.windows import reach
from svdcnn.models.char_cnn import CharCNN
from svdcnn.models.network import Network
from svdcnn.models.ngram_svdcnn import bag_of
from svdcnn.models.predict import by_length, padded
from svdcnn.models.residual import NormedConv
from svdcnn.models.svdcnn import SVDCNN
from svdcnn.models.vdcnn import VDCNN
from svdcnn.runtime.encoder import PADDING, Ids
from svdcnn.training.neural.recipes import Recipe


class NetworkLearner(nn.Module):
    """From a batch of texts' ids to their logits, for any network at full length."""

    def __init__(self, model: Network) -> None:
        super().__init__()
        self.model, self.task, self.encode = model, model.config.task, model.config.encoder()
        self._dropout = 0.0
        for unit in (unit for unit in model.modules() if isinstance(unit, NormedConv)):
            # A batch norm subtracts its conv's bias again, whose gradient costs a tenth of a step.
            if isinstance(unit.norm, nn.BatchNorm1d) and (bias := unit.conv.bias) is not None:
                unit.norm.get_buffer("running_mean").sub_(bias.requires_grad_(False))
                bias.zero_()

    def adapted(self, recipe: Recipe) -> Recipe:
        return recipe

    def start_step(self, recipe: Recipe, *, finishing: bool) -> None:
        self.train()

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        config = self.model.config  # padding changes nothing in a table of n-grams
        length = max(1, *map(len, texts)) if config.is_table else config.length
        logits: Tensor = self.model(self._padded(texts, length))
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


class WindowedLearner(NetworkLearner):
    """An SVDCNN with BatchNorm, by the identity that its exports use.

    logits(text) − logits(blank) needs only a window, so each batch gets one blank row, and while it is held
    here the head's bias stands for logits(blank). Its weight is held ÷ `gain`, so that a text of the usual
    length gives features of about 1 however much padding would be averaged in.
    """

    model: SVDCNN
    members: Tensor

    def __init__(self, model: SVDCNN, usual_length: float, *, head_as_is: bool = False) -> None:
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
        self.train(not finishing)
        self._dropout = recipe.dropout

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        needed = max(map(len, texts)) + (self._margin // 3 if self.training else self._margin)
        step = self._stride * (1 if needed < 128 else 4)  # few shapes, since kernels are prepared for each
        window = min(self.model.config.length, math.ceil(needed / step) * step)
        ids = self._padded([*texts, texts[0][:0]], window)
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


class StandardisedLearner(NetworkLearner):
    """A fresh VDCNN, Char-CNN or SVDCNN with GroupNorm, whose head's inputs are standardised while it trains.

    They are all positive and differ little between texts, so a step would push each unit one way for all.
    With no GroupNorm the frames past a text are all alike, so the convs compute one, which is repeated.
    """

    model: SVDCNN | VDCNN | CharCNN

    def __init__(self, model: SVDCNN | VDCNN | CharCNN) -> None:
        super().__init__(model)
        self._reach = reach(lower(model.eval())) if model.config.norm == "batch" else None
        self._dense = next(name for name, layer in model.named_modules() if isinstance(layer, nn.Linear))
        # The large eps is for the frames that hardly any text reaches.
        inputs, eps = model.get_parameter(f"{self._dense}.weight").shape[1], 0.1 if self._reach else 1e-5
        self.standard = nn.BatchNorm1d(inputs, eps, affine=False)

    def adapted(self, recipe: Recipe) -> Recipe:
        """Only VDCNN's head is blind to where a text ends, so that like lengths make a fair batch."""
        if self._reach:
            return replace(recipe, windows=isinstance(self.model, VDCNN))
        # After GroupNorm, a few steps move the head's inputs further than they differ between texts.
        return replace(recipe, windows=False, bfloat16=False, norm_momentum=0.5)

    def start_step(self, recipe: Recipe, *, finishing: bool) -> None:
        self.train(not (finishing and self._reach))  # the norms are frozen, as in `WindowedLearner`

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        length, spare = self.model.config.length, 0
        if seen := self._reach:
            blank = math.ceil((max(map(len, texts)) + seen.before) / seen.stride)  # the first such frame
            spare = max(0, (length - 1 - seen.after) // seen.stride - blank)
            spare -= spare % max(1, 32 // seen.stride)  # few shapes, since kernels are prepared for each
            length -= spare * seen.stride
        frames = self.model.trunk(self._padded(texts, length))
        if spare:
            repeated = frames[..., blank, None].expand(-1, -1, spare)
            frames = torch.cat([frames[..., :blank], repeated, frames[..., blank:]], -1)
        pooled = frames if isinstance(self.model, CharCNN) else self.model.pool(frames)
        logits: Tensor = self.model.head(self.standard(pooled.flatten(1)))
        return logits

    @torch.no_grad()
    def network(self) -> Network:
        model, found = super().network(), self.standard.state_dict()
        weight, bias = model.get_submodule(self._dense).parameters()
        weight.div_((found["running_var"].cpu() + self.standard.eps).sqrt())
        bias.sub_(weight @ found["running_mean"].cpu())
        return model


def first_learner(model: Network, usual_length: float, recipe: Recipe) -> NetworkLearner:
    """Return the learner of a network that has learnt nothing: standardising would upset a trained head."""
    stalls = SVDCNN if model.config.norm == "group" else VDCNN | CharCNN
    if recipe.windows and isinstance(model, stalls):
        return StandardisedLearner(model)
    return learner_for(model, usual_length, recipe, head_as_is=True)


def learner_for(
    model: Network, usual_length: float, recipe: Recipe, *, head_as_is: bool = False
) -> NetworkLearner:
    """Return a learner that starts with the network's answers, unless the head is new or a learner's own."""
    if recipe.windows and model.config.norm == "batch" and isinstance(model, SVDCNN):
        return WindowedLearner(model, usual_length, head_as_is=head_as_is)
    return NetworkLearner(model)


def _blank_logits(model: Network) -> Tensor:
    """Return the convs' part of an empty text's logits."""
    logits: Tensor = model(torch.zeros(1, model.config.length, dtype=torch.long))[0]
    return logits - bag.head.bias if (bag := bag_of(model)) else logits
