"""A network as it is run in training: whole, or with each batch cut to its window."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from svdcnn.export.graph import Average
from svdcnn.export.lower import lower
from svdcnn.export.windows import reach
from svdcnn.models.network import Network, NormedConv, last_layer
from svdcnn.models.svdcnn import SVDCNN, SeparableBlock
from svdcnn.runtime.encoder import PADDING, Ids


def by_length(compute: Callable[[Sequence[Ids]], Tensor], texts: Sequence[Ids]) -> Tensor:
    """A row for each text, from small batches of like length, so that little goes on padding."""
    order = np.argsort([len(each) for each in texts], kind="stable")
    parts = np.array_split(order, -(-len(order) // 64))
    return torch.cat([compute([texts[at] for at in part]) for part in parts]).cpu()[order.argsort()]


class Learner(nn.Module):
    """What the loop trains: from a batch of texts' ids to their logits."""

    def start_step(self, *, finishing: bool) -> None:
        self.train()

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
        super().__init__()
        self.model = model

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        logits: Tensor = self.model(self._padded(texts, self.model.config.length))
        return logits

    def weights(self) -> dict[str, Tensor]:
        return self.network().state_dict()

    def network(self) -> Network:
        return copy.deepcopy(self.model).cpu().eval()


class SeparableLearner(NetworkLearner):
    """An SVDCNN at full length, as 2-D convs with channels last, which have the fast kernels."""

    model: SVDCNN

    def __init__(self, model: SVDCNN) -> None:
        super().__init__(model)
        for unit in model.modules():
            if isinstance(unit, NormedConv) and isinstance(unit.norm, nn.BatchNorm1d):
                _drop_bias(unit)

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        logits: Tensor = self.model.head(self._pooled(texts))
        return logits

    def _pooled(self, texts: Sequence[Ids]) -> Tensor:
        frames = self._trunk(self._padded(texts, self.model.config.length))
        return functional.adaptive_avg_pool2d(frames, (1, self.model.config.bins)).flatten(1)

    def _trunk(self, ids: Tensor) -> Tensor:
        """[batch, channels, 1, frames]"""
        stem = self.model.stem
        x = _conv(stem, self.model.embedding(ids)[:, None].permute(0, 3, 1, 2), stem.bias)
        for number, stage in enumerate(self.model.stages):
            x = functional.max_pool2d(x, (1, 3), (1, 2), (0, 1)) if number else x
            for block in stage.children():
                assert isinstance(block, SeparableBlock)
                y = x
                for unit in (block.depthwise1, block.pointwise1, block.depthwise2):
                    y = _normed(unit, y).relu_()
                x = (
                    _normed(block.pointwise2, y) + (_normed(block.shortcut, x) if block.shortcut else x)
                ).relu_()
        return x


class StandardisedLearner(SeparableLearner):
    """A fresh SVDCNN with GroupNorm, whose pooled features differ so little between texts that it stalls.

    They are standardised while it trains, and that is folded into the head afterwards.
    """

    def __init__(self, model: SVDCNN) -> None:
        super().__init__(model)
        self.standard = nn.BatchNorm1d(last_layer(model).in_features, affine=False)

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        logits: Tensor = self.model.head(self.standard(self._pooled(texts)))
        return logits

    @torch.no_grad()
    def network(self) -> Network:
        head = last_layer(model := super().network())
        mean, variance = (self.standard.get_buffer(name).cpu() for name in ("running_mean", "running_var"))
        head.weight /= (variance + self.standard.eps).sqrt()
        head.bias.sub_(head.weight @ mean)
        return model


class WindowedLearner(SeparableLearner):
    """An SVDCNN with BatchNorm, by the identity that its exports use.

    logits(text) − logits(blank) needs only a window, so each batch gets one blank row, and while it is held
    here the head's bias stands for logits(blank). Its weight is held ÷ `gain`, so that a text of the usual
    length gives features of about 1 however much padding would be averaged in.
    """

    members: Tensor

    def __init__(self, model: SVDCNN, usual_length: float, *, fresh: bool) -> None:
        super().__init__(model)
        self.eval()
        graph, head = lower(model), model.head
        assert isinstance(graph.pool, Average) and isinstance(head, nn.Linear)
        self._margin, self._stride = reach(graph).margin, graph.stride
        self._gain = max(1.0, model.config.length / model.config.bins / usual_length)
        members = torch.from_numpy(graph.pool.members)
        self.register_buffer("members", members / members.sum(1, keepdim=True) * self._gain, persistent=False)
        if not fresh:
            with torch.no_grad():
                head.bias.copy_(_blank_logits(model))
                head.weight /= self._gain

    def start_step(self, *, finishing: bool) -> None:
        """For the last part of a run, the network is trained just as it will be used.

        The norms are frozen, since their statistics differ between batches of short texts and of long ones.
        And the margin is whole, where before it was a third: little of a text reaches farther than that.
        """
        if self.training == finishing:
            self.train(not finishing)

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        needed = max(map(len, texts)) + (self._margin // 3 if self.training else self._margin)
        step = self._stride * (1 if needed < 128 else 4)  # few shapes, since kernels are prepared for each
        ids = self._padded([*texts, texts[0][:0]], min(self.model.config.length, -(-needed // step) * step))
        frames = self._trunk(ids).squeeze(2).transpose(1, 2)  # [batch + 1, frames, channels]
        with torch.autocast(frames.device.type, enabled=False):
            pooled = self.members[:, : frames.shape[1]] @ frames.float()
            logits: Tensor = self.model.head((pooled[:-1] - pooled[-1]).transpose(1, 2).flatten(1))
        return logits

    @torch.no_grad()
    def network(self) -> Network:
        model = super().network()
        assert isinstance(model.head, nn.Linear)
        model.head.weight *= self._gain
        model.head.bias.add_(model.head.bias - _blank_logits(model))
        return model


def _blank_logits(model: Network) -> Tensor:
    logits: Tensor = model(torch.zeros(1, model.config.length, dtype=torch.long))[0]
    return logits


def _conv(conv: nn.Conv1d, x: Tensor, bias: Tensor | None = None) -> Tensor:
    if conv.kernel_size == (1,):
        return functional.linear(x.permute(0, 2, 3, 1), conv.weight.flatten(1), bias).permute(0, 3, 1, 2)
    return functional.conv2d(x, conv.weight[:, :, None], bias, padding=(0, 1), groups=conv.groups)


@torch.no_grad()
def _drop_bias(unit: NormedConv) -> None:
    """The norm subtracts it again, and its gradient would cost a tenth of each step."""
    if (bias := unit.conv.bias) is not None:
        unit.norm.get_buffer("running_mean").sub_(bias)
        bias.zero_().requires_grad_(False)


def _normed(unit: NormedConv, x: Tensor) -> Tensor:
    norm = unit.norm
    if isinstance(norm, nn.GroupNorm):
        normed: Tensor = norm(_conv(unit.conv, x, unit.conv.bias))
        return normed
    assert isinstance(norm, nn.BatchNorm1d) and norm.momentum is not None
    statistics = norm.running_mean, norm.running_var
    return functional.batch_norm(
        _conv(unit.conv, x), *statistics, norm.weight, norm.bias, norm.training, norm.momentum, norm.eps
    )
