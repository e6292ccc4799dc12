"""The table of n-grams as a PyTorch module: alone, and as the embedding of a narrow SVDCNN.

The table remembers words at once, which leaves the convs only their order.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.config import Config
from svdcnn.models.network import Network
from svdcnn.models.ngram import MIN_EVIDENCE, MULTIPLIERS, NgramTable, baseline_logit, codes_of, space_id
from svdcnn.models.svdcnn import SVDCNN
from svdcnn.runtime.encoder import PADDING


def hashes_of(ids: Tensor, longest: int) -> list[Tensor]:
    """Return [batch, length] for each n up to `longest`: the hash of the n-gram at each place."""
    length, codes = ids.shape[1], functional.pad(codes_of(ids.long()).int(), (0, longest))
    hashes = [codes[:, :length]]
    for place in range(1, longest):
        hashes.append(hashes[-1].add(codes[:, place : place + length], alpha=MULTIPLIERS[place]))
    return hashes


class Bag(nn.Module):
    """From ids to logits, by the sum of the text's rows. Row 0 is zeros, and stands for no n-gram."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        assert config.ngrams
        self.ngrams, self.space = config.ngrams, space_id(config)
        self.table = nn.Embedding(self.ngrams.rows, self.ngrams.width, padding_idx=0)
        self.head = nn.Linear(self.ngrams.width, len(config.labels))
        self.dropout = 0.0  # the share of n-grams that are left out; training sets it for each step
        self.places: Tensor | None = None  # where each row is, once some are left out
        if not self.table.weight.is_meta:
            self._initialize(config.multi_label)

    def rows(self, ids: Tensor) -> Tensor:
        """Return [batch, length, n-gram lengths]: the row of each n-gram that starts at each place."""
        runs, hashes = self.ngrams, hashes_of(ids, self.ngrams.longest)
        anywhere = [hashes[count - 1] for count in runs.runs]
        at_words = [hashes[count - 1] * (ids == self.space) for count in runs.word_runs]
        rows = torch.stack(anywhere + at_words, 2) % runs.rows
        if self.places is not None:
            rows = self.places[rows]
        return rows * (torch.rand(rows.shape, device=ids.device) >= self.dropout) if self.dropout else rows

    def keep_rows(self, kept: Tensor) -> None:
        """Make room for only the `kept` rows, which start with row 0. The others then read as no n-gram."""
        self.places = torch.zeros(self.ngrams.rows, dtype=torch.long).index_put(
            (kept,), torch.arange(len(kept))
        )
        self.table = nn.Embedding.from_pretrained(torch.zeros(len(kept), self.ngrams.width), False, 0)

    def embed(self, ids: Tensor) -> Tensor:
        """[batch, length, width]: the sum of each place's rows."""
        rows = self.rows(ids).flatten(0, 1)
        sums = functional.embedding_bag(rows, self.table.weight, mode="sum", padding_idx=0)
        return sums.view(*ids.shape, -1) / (1 - self.dropout)

    def forward(self, ids: Tensor) -> Tensor:
        # No shape here depends on the ids, so that a CUDA graph can capture it.
        sums = functional.embedding_bag(
            self.rows(ids).flatten(1), self.table.weight, mode="sum", padding_idx=0
        )
        characters = (ids != PADDING).sum(1, keepdim=True)
        logits: Tensor = self.head(sums / ((characters + 1).sqrt() * (1 - self.dropout)))
        return logits

    @torch.no_grad()
    def _initialize(self, multi_label: bool) -> None:
        """The head starts as orthogonal columns. A softmax ignores their mean, so there each sums to 0."""
        self.table.weight.mul_(0.01)
        labels, width = self.head.weight.shape
        drawn, free = torch.randn(labels, width), labels if multi_label else labels - 1
        left, _, right = torch.linalg.svd(
            drawn if multi_label else drawn - drawn.mean(0), full_matrices=False
        )
        self.head.weight.copy_(left @ right * max(1, free / width) ** 0.5)
        self.head.bias.zero_()


class Gate(nn.Module):
    """The gate of `ngram.py`."""

    table: Tensor  # the evidence that each row gives. Row 0 gives none, and stands for no n-gram.
    bias: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        assert config.gate
        self.runs, self.baseline = config.gate.runs, baseline_logit(config)
        self.register_buffer("table", torch.zeros(config.gate.rows))
        self.register_buffer("bias", torch.zeros(()))

    def forward(self, ids: Tensor, logits: Tensor) -> Tensor:
        hashes = hashes_of(ids, max(self.runs))
        total = self.table[torch.cat([hashes[count - 1] for count in self.runs], 1) % len(self.table)].sum(1)
        evidence = total / ((ids != PADDING).sum(1) + 1).sqrt() + self.bias
        return (
            self.baseline
            + (logits - self.baseline)
            * evidence.maximum(self.bias.clamp(max=MIN_EVIDENCE)).sigmoid()[:, None]
        )


class Ngram(Network):
    """An `NgramTable`, for the code that needs gradients or layers."""

    bag: Bag

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.bag = Bag(config)
        self.gate = Gate(config) if config.gate else None

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.bag(ids)
        return self.gate(ids, logits) if self.gate else logits

    def output_layers(self) -> list[nn.Linear]:
        return [self.bag.head]


class NgramSVDCNN(SVDCNN):
    """The stem reads each character's embedding beside its rows. The bag's logits add to the convs'."""

    parts = ("stages", "ngrams", "gate")
    bag: Bag

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.bag = Bag(config)
        self.gate = Gate(config) if config.gate else None

    def trunk(self, ids: Tensor) -> Tensor:
        return self.convolve(torch.cat([self.embedding(ids), self.bag.embed(ids)], 2))

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.bag(ids) + super().forward(ids)
        return self.gate(ids, logits) if self.gate else logits

    def output_layers(self) -> list[nn.Linear]:
        return [self.bag.head, *super().output_layers()]

    @classmethod
    def preset(cls, depth: int, width: float) -> dict[str, Any]:
        return super().preset(depth, width) | NgramTable.preset(depth, width)

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        NgramTable.check(config)
        if config.norm != "batch":
            raise SvdcnnError(f"a {config.arch} has only batch norm: use --arch svdcnn for another")


def bag_of(model: Network) -> Bag | None:
    return model.bag if isinstance(model, Ngram | NgramSVDCNN) else None
