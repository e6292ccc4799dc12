"""What `fit` trains: a network at full length, or with each batch cut to its window."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeGuard

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.export.graph import Average
from svdcnn.export.lower import lower
from svdcnn.export.windows import reach
from svdcnn.models.char_cnn import CharCNN
from svdcnn.models.network import Network
from svdcnn.models.ngram import bag_of
from svdcnn.models.predict import encoder_for
from svdcnn.models.residual import NormedConv, Residual
from svdcnn.models.vdcnn import VDCNN
from svdcnn.runtime.encoder import PADDING, Ids
from svdcnn.runtime.task import Task
from svdcnn.training.recipes import Recipe


def by_length(compute: Callable[[Sequence[Ids]], Tensor], texts: Sequence[Ids]) -> Tensor:
    """A row for each text, from small batches of like length, so that little goes on padding."""
    order = np.argsort([len(each) for each in texts], kind="stable")
    parts = np.array_split(order, math.ceil(len(order) / 64))
    return torch.cat([compute([texts[at] for at in part]) for part in parts]).cpu()[order.argsort()]


class Learner(nn.Module):
    """From a batch of texts' ids to their logits."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task

    def encode(self, text: str) -> Ids:
        raise NotImplementedError

    def identity(self) -> object:
        """What it starts from. A saved run resumes only from the same."""
        raise NotImplementedError

    def adapted(self, recipe: Recipe) -> Recipe:
        return recipe

    def optimizer(self, recipe: Recipe) -> torch.optim.Optimizer:
        return recipe.optimizer(self.parameters())

    def start_step(self, recipe: Recipe, *, finishing: bool) -> None:
        self.train()

    def end_step(self, recipe: Recipe, rate: float) -> None:
        """After the optimizer's step, at this learning rate."""

    def weights(self) -> dict[str, Tensor]:
        """A copy to keep, on the CPU."""
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.state_dict().items()}

    @torch.no_grad()
    def logits(self, texts: Sequence[Ids]) -> Tensor:
        """As in use, for any number of texts."""
        self.eval()
        return by_length(self, texts)

    def _padded(self, texts: Sequence[Ids], length: int, padding: int = PADDING) -> Tensor:
        ids = np.full((len(texts), length), padding, np.int64)
        for row, text in zip(ids, texts, strict=True):
            row[: len(text)] = text
        return torch.from_numpy(ids).to(next(self.parameters()).device)


class NetworkLearner(Learner):
    """Any network, at full length."""

    def __init__(self, model: Network) -> None:
        super().__init__(model.config.task)
        self.model, self._encoder = model, encoder_for(model)
        self._dropout = 0.0
        for unit in model.modules():
            if isinstance(unit, NormedConv) and isinstance(unit.norm, nn.BatchNorm1d):
                _drop_bias(unit)

    def encode(self, text: str) -> Ids:
        return self._encoder(text)

    def identity(self) -> object:
        digest = hashlib.sha256()
        for parameter in self.model.parameters():
            digest.update(parameter.detach().cpu().numpy().tobytes())
        return self.model.config, digest.hexdigest()

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        config = self.model.config
        # Padding changes nothing in a table of n-grams.
        length = config.length if config.stages or not config.ngrams else max(1, *map(len, texts))
        logits: Tensor = self.model(self._padded(texts, length))
        return logits

    @contextmanager
    def _dropping_ngrams(self) -> Iterator[None]:
        """Only where it learns: validation and the network that it hands back see them all."""
        if bag := bag_of(self.model):
            bag.dropout = self._dropout if torch.is_grad_enabled() else 0.0
        try:
            yield
        finally:
            if bag:
                bag.dropout = 0.0

    def weights(self) -> dict[str, Tensor]:
        return self.network().state_dict()

    def network(self) -> Network:
        return copy.deepcopy(self.model).cpu().eval()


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
        with self._dropping_ngrams():
            frames = self.model.trunk(ids).transpose(1, 2)  # [batch + 1, frames, channels]
        with torch.autocast(frames.device.type, enabled=False):
            pooled = self.members[:, : frames.shape[1]] @ frames.float()
            logits: Tensor = self.model.head((pooled[:-1] - pooled[-1]).transpose(1, 2).flatten(1))
            # A table that is frozen is left out, so that the convs learn to answer alone.
            bag = bag_of(self.model)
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
    """For a network that has learnt nothing yet: standardising its inputs would upset a trained head."""
    batch_norm = model.config.norm == "batch"
    if recipe.windows and batch_norm and isinstance(model, VDCNN | CharCNN):
        return BaselineLearner(model)
    if recipe.windows and not batch_norm and _is_averaged(model):
        return StandardisedLearner(model)
    return learner_for(model, usual_length, recipe, head_as_is=True)


def learner_for(
    model: Network, usual_length: float, recipe: Recipe, *, head_as_is: bool = False
) -> NetworkLearner:
    """It starts with the network's own answers. `head_as_is` is for a head that is new, or a learner's."""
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
    return next(each for each in model.head.modules() if isinstance(each, nn.Linear))


@torch.no_grad()
def _fold(standard: nn.BatchNorm1d, following: nn.Linear) -> None:
    mean, variance = (standard.get_buffer(name).cpu() for name in ("running_mean", "running_var"))
    following.weight /= (variance + standard.eps).sqrt()
    following.bias.sub_(following.weight @ mean)


def _blank_logits(model: Network) -> Tensor:
    """The convs' part of them."""
    logits: Tensor = model(torch.zeros(1, model.config.length, dtype=torch.long))[0]
    return logits - bag.head.bias if (bag := bag_of(model)) else logits


@torch.no_grad()
def _drop_bias(unit: NormedConv) -> None:
    """The norm subtracts it again, and its gradient would cost a tenth of each step."""
    if (bias := unit.conv.bias) is not None:
        unit.norm.get_buffer("running_mean").sub_(bias)
        bias.zero_().requires_grad_(False)
