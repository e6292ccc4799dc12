"""The default model: a table of hashed character n-grams, as plain arrays. docs/formats.md gives the hash.

    logits = head @ (Σ table[row of each n-gram] ÷ √(characters + 1)) + bias

Nothing here imports torch. `ngram_svdcnn.py` has the same table as a PyTorch module.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.models.config import MAX_WIDTH, Config, GateShape, Ngrams
from svdcnn.runtime.encoder import FIRST_CHARACTER, PADDING, Encoder, Floats, Ids

# One for each place in an n-gram. With codes under 2¹⁷, a hash stays inside an int32, so no engine differs.
MULTIPLIERS = (1, 673, 229, 947, 401, 859, 103, 557, 1013, 317, 739, 37, 613, 911, 181, 467)
MAX_ROWS, MAX_PARAMETERS = 50_000_000, 250_000_000
MIN_EVIDENCE = -6.0  # a gate counts no less evidence than this, or than its own bias
_NO_LABEL = -10.0  # where a shut gate leaves a multi-label model's logits
_PRIME = 131_063  # it leaves 2 over 3, so cubing gives each id a code of its own, and padding 0
_TEXTS_AT_ONCE = 1024


def codes_of(ids: Any) -> Any:
    """Return the number that each character id is hashed as. `ids` is an int64 array or tensor."""
    return (ids * 40_503 % _PRIME) ** 3 % _PRIME


def space_id(config: Config) -> int:
    return FIRST_CHARACTER + config.alphabet.index(" ")


def baseline_logit(config: Config) -> float:
    """Return the value that a shut gate pulls every logit to."""
    return _NO_LABEL if config.multi_label else 0.0


def count_ngrams(
    config: Config,
    texts: Sequence[str],
    shape: Ngrams | GateShape | None = None,
    max_chars: int | None = None,
) -> sparse.csr_array:
    """Return [texts, rows], with an entry of 1 ÷ √(characters + 1) for each n-gram.

    Repeats are separate entries, so that dropout can leave out one of them. The default shape is the table's.
    """
    shape = shape or config.ngrams
    assert shape
    encoder, space = config.encoder(max_chars), space_id(config)
    codes = codes_of(np.arange(config.vocabulary, dtype=np.int64)).astype(np.int32)
    parts = (texts[start : start + _TEXTS_AT_ONCE] for start in range(0, max(1, len(texts)), _TEXTS_AT_ONCE))
    return sparse.vstack([_counts(part, encoder, codes, shape, space) for part in parts], "csr")


def _counts(
    texts: Sequence[str], encoder: Encoder, codes: Ids, shape: Ngrams | GateShape, space: int
) -> sparse.csr_array:
    word_runs = shape.word_runs if isinstance(shape, Ngrams) else ()
    ids, lengths = encoder.joined(texts, gap := max(shape.runs + word_runs))
    coded, hashes, by_length = np.pad(codes.take(ids), (0, gap)), np.zeros_like(ids), []
    for place in range(gap):
        by_length.append(hashes := hashes + MULTIPLIERS[place] * coded[place : place + len(ids)])
    anywhere = [by_length[length - 1] * (ids != PADDING) for length in shape.runs]
    at_words = [by_length[length - 1] * (ids == space) for length in word_runs]
    rows = np.stack(anywhere + at_words, 1).ravel()
    rows -= rows // shape.rows * shape.rows  # three times as fast as %
    used = np.flatnonzero(rows != 0)  # row 0 stands for no n-gram
    ends = np.searchsorted(used, np.append(0, (lengths + gap).cumsum()) * len(anywhere + at_words))
    values = np.repeat(((lengths + 1) ** -0.5).astype(np.float32), np.diff(ends))
    return sparse.csr_array((values, rows.take(used), ends.astype(np.int32)), (len(texts), shape.rows))


@dataclass(frozen=True)
class Gate:
    """Flattens the logits of a text whose n-grams are unlike those that were learnt, so that it is unsure.

    It never shuts fully, so the labels keep their order.
    """

    runs: tuple[int, ...]
    table: Floats  # [rows]: the evidence that each gives
    bias: float  # all that an empty text has

    @property
    def min_evidence(self) -> float:
        """With this much or less, it is shut."""
        return min(MIN_EVIDENCE, self.bias)

    @property
    def shape(self) -> GateShape:
        return GateShape(runs=self.runs, rows=len(self.table))

    def apply(
        self, config: Config, texts: Sequence[str], logits: Floats, max_chars: int | None = None
    ) -> Floats:
        evidence = count_ngrams(config, texts, self.shape, max_chars) @ self.table + np.float32(self.bias)
        baseline = baseline_logit(config)
        return np.asarray(baseline + (logits - baseline) * expit(evidence.clip(self.min_evidence))[:, None])

    def state_dict(self) -> dict[str, Floats]:
        return {"gate.table": self.table, "gate.bias": np.array(self.bias, np.float32)}


@dataclass(frozen=True)
class NgramTable:
    """A whole `ngram` model, or the table of an `svdcnn-ngram`."""

    config: Config
    table: Floats  # [rows, width]; row 0 is zeros
    head: Floats  # [labels, width]
    bias: Floats  # [labels]
    gate: Gate | None = None

    poolings: ClassVar[tuple[str, ...]] = ("average",)
    parts: ClassVar[tuple[str, ...]] = ("ngrams", "gate")

    def logits(self, texts: Sequence[str], max_chars: int | None = None) -> Floats:
        """Return [texts, labels], in float."""
        assert self.config.ngrams
        counts = count_ngrams(self.config, texts, self.config.ngrams, max_chars)
        logits: Floats = counts @ self.table @ self.head.T + self.bias
        return self.gate.apply(self.config, texts, logits, max_chars) if self.gate else logits

    def extended(self, config: Config) -> "NgramTable":
        """Return the table in the shape of `config`. An added label starts as the average of the old ones."""
        assert config.ngrams
        (known, width), added = self.head.shape, len(config.labels) - len(self.head)
        columns = config.ngrams.width - width
        head = np.pad(np.vstack([self.head, np.tile(self.head.mean(0), (added, 1))]), ((0, 0), (0, columns)))
        drawn = np.random.default_rng(0).normal(size=(added, columns)) / max(1, columns) ** 0.5
        head[known:, width:] = np.eye(added) if added == columns else drawn
        bias = np.append(self.bias, np.full(added, self.bias.mean(), np.float32))
        return NgramTable(config, np.pad(self.table, ((0, 0), (0, columns))), head, bias)

    def state_dict(self) -> dict[str, Floats]:
        """Return the arrays, by their names in a checkpoint."""
        arrays = {"bag.table.weight": self.table, "bag.head.weight": self.head, "bag.head.bias": self.bias}
        return arrays | (self.gate.state_dict() if self.gate else {})

    @classmethod
    def from_state_dict(cls, config: Config, arrays: Mapping[str, NDArray[Any]]) -> "NgramTable":
        """Take the table's arrays from a checkpoint's, and refuse any that is missing or damaged."""
        assert config.ngrams

        def take(name: str, *shape: int) -> Floats:
            if name not in arrays:
                raise SvdcnnError(f"the tensor {name} is missing")
            if (array := arrays[name]).shape != shape:
                raise SvdcnnError(f"{name} has the shape {list(array.shape)}, and should have {list(shape)}")
            if array.dtype.kind != "f":
                raise SvdcnnError(f"{name} is not a plain tensor of floats")
            require_finite(name, array)
            return array.astype(np.float32)

        width, labels = config.ngrams.width, len(config.labels)
        gate = (
            None
            if not config.gate
            else Gate(config.gate.runs, take("gate.table", config.gate.rows), float(take("gate.bias")))
        )
        return cls(
            replace(config, arch="ngram", stages=()),
            take("bag.table.weight", config.ngrams.rows, width),
            take("bag.head.weight", labels, width),
            take("bag.head.bias", labels),
            gate,
        )

    @classmethod
    def preset(cls, depth: int, width: float) -> dict[str, Any]:
        return {"ngrams": Ngrams(runs=(2, 3, 4, 5), rows=round(18_000 * width), width=48), "bins": 1}

    @classmethod
    def check(cls, config: Config) -> None:
        if not config.ngrams or " " not in config.alphabet:
            raise SvdcnnError(f"a {config.arch} needs its `ngrams`, and a space in its alphabet")
        runs = (*config.ngrams.runs, *config.ngrams.word_runs)
        require_int("the number of n-gram lengths", len(runs), 1, len(MULTIPLIERS))
        for length in runs:
            require_int("an n-gram's length", length, 1, len(MULTIPLIERS))
        require_int("the table's rows", config.ngrams.rows, 2, MAX_ROWS)
        require_int("the table's width", config.ngrams.width, 1, MAX_WIDTH)
        if (count := config.ngrams.rows * config.ngrams.width) > MAX_PARAMETERS:
            raise SvdcnnError(f"the table has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")
        if config.gate:
            require_int("the gate's rows", config.gate.rows, 2, MAX_ROWS)
            require_int("the number of the gate's n-gram lengths", len(config.gate.runs), 1, len(MULTIPLIERS))
            for length in config.gate.runs:
                require_int("the length of a gate's n-gram", length, 1, config.ngrams.longest)


def require_finite(name: str, array: NDArray[Any]) -> None:
    if not np.isfinite(array).all():
        raise SvdcnnError(f"{name} holds NaN or infinity, so training diverged: use an earlier checkpoint")
