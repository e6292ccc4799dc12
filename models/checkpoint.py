"""Our checkpoint: one safetensors file. docs/formats.md gives its layout.

A table's checkpoint is read and written with no torch. Any other network's needs it.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from svdcnn.base.errors import SvdcnnError, about
from svdcnn.base.files import check_file
from svdcnn.base.outputs import CHECKPOINT, CORE_MODEL, FileKind, write_output
from svdcnn.models.config import Config, config_from
from svdcnn.models.ngram import Gate, NgramTable, require_finite
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.manifest import check_columns
from svdcnn.runtime.task import Task, check_threshold, check_thresholds, task_for

if TYPE_CHECKING:
    from svdcnn.models.network import Network

VERSION = 3
MAX_BYTES = 1_000_000_000
BUILT_IN = Path(__file__).with_name("massive-svdcnn9.safetensors")

_MOST_REMEMBERED = 1_000_000  # hashes of texts

Hashes = NDArray[np.int64]
Tensors = Mapping[str, Any]  # NumPy's arrays or PyTorch's tensors, by name


class _AsModule:
    """The field `Checkpoint.model`. A table stays plain arrays until someone asks for it as a module."""

    def __get__(self, checkpoint: "Checkpoint | None", owner: type) -> "Network":
        if checkpoint is None:
            raise AttributeError("model")  # which tells `dataclass` that the field has no default
        held = checkpoint.weights
        if isinstance(held, NgramTable):
            from svdcnn.models.weights import restore

            held = vars(checkpoint)["model"] = restore(held.config, held.state_dict())
        return held

    def __set__(self, checkpoint: "Checkpoint", model: "Network | NgramTable") -> None:
        vars(checkpoint)["model"] = model


@dataclass(frozen=True, repr=False, eq=False)
class Checkpoint:
    model: _AsModule = _AsModule()
    # By layer, [2, channels]: the lowest and highest activation that each channel had on real text.
    ranges: Tensors = field(default_factory=dict, kw_only=True)
    # The state dict before training.
    initial: Tensors = field(default_factory=dict, kw_only=True)
    # Attribution that the training data asks for. Exports carry it.
    credit: str = field(default="", kw_only=True)
    # A best score below this is unsure. Exports carry it too.
    threshold: float = field(default=0.0, kw_only=True)
    # Of a multi-label model: one for each label, in its place.
    thresholds: tuple[float, ...] = field(default=(), kw_only=True)
    # The names of the columns that it was trained on, where they had names.
    text_columns: tuple[str, ...] = field(default=(), kw_only=True)
    label_column: str = field(default="", kw_only=True)
    # The hashes of the texts that it learnt, so that a score on them is known for what it is.
    learnt: Hashes | None = field(default=None, kw_only=True)

    @property
    def weights(self) -> "Network | NgramTable":
        """The model as it is held, which needs no torch for a table."""
        held: Network | NgramTable = vars(self)["model"]
        return held

    @property
    def config(self) -> Config:
        return self.weights.config

    @property
    def table(self) -> NgramTable:
        """The table of n-grams, with the gate but without any convs."""
        held = self.weights
        if isinstance(held, NgramTable):
            return held
        return NgramTable.from_state_dict(held.config, as_arrays(held.state_dict()))

    @property
    def parameters(self) -> int:
        if isinstance(held := self.weights, NgramTable):
            return held.table.size + held.head.size + held.bias.size
        return sum(parameter.numel() for parameter in held.parameters())

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `Corpus` that read a file as its training data was read."""
        columns = {"text_columns": self.text_columns, "label_column": self.label_column}
        return {"multi_label": self.config.multi_label, **columns}

    @property
    def task(self) -> Task:
        """What its logits mean, at its own thresholds, as an exported file has it."""
        labels, several, has_table = self.config.labels, self.config.multi_label, bool(self.config.ngrams)
        return task_for(labels, several, self.threshold, self.thresholds, has_table=has_table)

    def replace(self, **changes: Any) -> "Checkpoint":
        """Return a copy with some fields changed. Unlike `dataclasses.replace`, it needs no torch."""
        return Checkpoint(**vars(self) | changes)

    def with_gate(self, gate: Gate | None) -> "Checkpoint":
        """Return a copy that has this gate in place of its own. Training needs the logits with none."""
        if not (gate or self.config.gate):
            return self

        def swapped(weights: Tensors) -> Tensors:
            rest = {name: tensor for name, tensor in weights.items() if not name.startswith("gate.")}
            return rest | (gate.state_dict() if gate else {})

        config = replace(self.config, gate=gate.shape if gate else None)
        model = model_from(config, swapped(self.weights.state_dict()))
        return self.replace(model=model, initial=self.initial and swapped(self.initial))

    def weighted(self, weights: Sequence[float]) -> "Checkpoint":
        """Return a copy with each output layer times its weight: the table's, and then the convs'."""
        copy = as_checkpoint(self)
        for layer, weight in zip(copy.model.output_layers(), weights, strict=False):
            for parameter in layer.parameters():
                parameter.data *= weight
        return copy

    def branches(self) -> list["Checkpoint"]:
        """Return copies with one output layer left on at a time. Most networks have only one."""
        return [*map(self.weighted, np.eye(len(self.model.output_layers())).tolist())]

    def logits(self, texts: Sequence[str], max_chars: int | None = None) -> Floats:
        """Return [texts, labels] in float, as the model was trained: the reference for its exports."""
        if self.config.is_table:
            return self.table.logits(texts, max_chars)
        from svdcnn.models.predict import full_length_logits

        return full_length_logits(self.model, texts, max_chars)

    def save(self, path: str | os.PathLike[str]) -> None:
        groups = {"weights": self.weights.state_dict(), "ranges": self.ranges, "initial": self.initial}
        if self.learnt is not None:
            groups["learnt"] = {"fingerprints": self.learnt}
        fields = "credit", "threshold", "thresholds", "text_columns", "label_column"
        header = {"version": VERSION, "config": asdict(self.config)} | {
            name: getattr(self, name) for name in fields
        }
        # One key, because safetensors writes several in no fixed order.
        write_groups(Path(path), CHECKPOINT, groups, {"svdcnn": json.dumps(header)})

    @classmethod
    def load(
        cls, path: str | os.PathLike[str] | None = None, *, labels: Sequence[str] | None = None
    ) -> "Checkpoint":
        """Read our own file, an authors' snapshot or, with no path, the built-in model.

        `labels` replaces the class names. No code in the file is run.
        """
        path = BUILT_IN if path is None else Path(path)
        check_file(path, "checkpoint", MAX_BYTES)
        with about(path):
            with path.open("rb") as file:
                opening = file.read(9)
            if opening[4:8] == b"TFL3" or CORE_MODEL.describes(path) or path.suffix.lower() == ".onnx":
                raise SvdcnnError("it is an exported model, and a checkpoint is needed here")
            if opening[8:] == b"{":
                return _load_safetensors(path, labels)
            from svdcnn.models.snapshot import load_snapshot

            model = load_snapshot(path)
            model.config = _named(model.config, labels)
            return cls(model)


class WithCheckpoint:
    """The result of training, shrinking or federating.

    Its `checkpoint` is not a field, so that the fields can go into JSON.
    """

    path: Path | None

    @cached_property
    def checkpoint(self) -> Checkpoint:
        if self.path is None:
            raise SvdcnnError("this result was copied without its checkpoint, and has no file to read")
        return Checkpoint.load(self.path)

    def holding(self, checkpoint: Checkpoint) -> Self:
        vars(self)["checkpoint"] = checkpoint
        return self


Source = str | os.PathLike[str] | Checkpoint | WithCheckpoint


def as_checkpoint(source: Source | None, labels: Sequence[str] | None = None) -> Checkpoint:
    """Return a copy that the caller may change, in evaluation mode. None is the built-in model."""
    if source is None or isinstance(source, str | os.PathLike):
        return Checkpoint.load(source, labels=labels)
    given = getattr(source, "checkpoint", source)
    if not isinstance(given, Checkpoint):
        raise SvdcnnError(
            f"expected a checkpoint, its path or a training's result, not a {type(source).__name__}"
        )
    return given.replace(model=model_from(_named(given.config, labels), given.weights.state_dict()))


def model_from(config: Config, weights: Tensors) -> "Network | NgramTable":
    """Return the model that has a copy of these weights, and refuse any that do not fit it."""
    if config.is_table:
        table = NgramTable.from_state_dict(config, as_arrays(weights))
        if strays := sorted(weights.keys() - table.state_dict().keys()):
            raise SvdcnnError(f"the tensor {strays[0]} belongs to no layer of this network")
        return table
    from svdcnn.models.weights import restore

    return restore(config, as_arrays(weights))


def as_arrays(tensors: Tensors) -> dict[str, NDArray[Any]]:
    """Return NumPy's arrays, on the CPU. NumPy has no bfloat16, so every float becomes a float32."""

    def as_array(tensor: Any) -> NDArray[Any]:
        if hasattr(tensor, "detach"):
            tensor = (tensor.float() if tensor.is_floating_point() else tensor).detach().cpu().numpy()
        return np.asarray(tensor, order="C")

    return {name: as_array(tensor) for name, tensor in tensors.items()}


def path_of(source: Source | None) -> Path | None:
    """Return the file that a checkpoint is in, if it is in one."""
    if source is None:
        return BUILT_IN
    return Path(source) if isinstance(source, str | os.PathLike) else getattr(source, "path", None)


def _named(config: Config, labels: Sequence[str] | None) -> Config:
    if labels is None:
        return config
    if len(labels) != len(config.labels):
        raise SvdcnnError(f"it has {len(config.labels)} classes, but {len(labels)} labels were given")
    return replace(config, labels=tuple(labels))


def text_hashes(config: Config, texts: Sequence[str]) -> Hashes:
    """Return a hash of each text, which is equal for texts that the model cannot tell apart."""
    encode = config.encoder()
    digests = b"".join(hashlib.blake2b(encode(text).tobytes(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8").astype(np.int64)


def remembered(hashes: Hashes, source: Checkpoint | None = None) -> Hashes:
    """Return `Checkpoint.learnt`: these hashes, and those of the checkpoint that it started from."""
    earlier = [] if source is None or source.learnt is None else [source.learnt]
    return np.unique(np.concatenate([hashes, *earlier]))[:_MOST_REMEMBERED]


def learnt_test(checkpoint: Checkpoint) -> Callable[[Sequence[str]], list[bool]] | None:
    """Return what says which of some texts the checkpoint learnt, or None if it does not record them."""
    if checkpoint.learnt is None:
        return None
    config, learnt = checkpoint.config, {*checkpoint.learnt.tolist()}
    return lambda texts: [each in learnt for each in text_hashes(config, texts).tolist()]


def learnt_by(checkpoint: Checkpoint, texts: Sequence[str]) -> list[str]:
    """Return a note if a score on `texts` may flatter the checkpoint, or a model that starts from it."""
    if checkpoint.learnt is None:
        return [
            "the checkpoint does not say what it learnt: if it learnt these rows, the scores are too high"
        ]
    count = int(np.isin(text_hashes(checkpoint.config, texts), checkpoint.learnt).sum())
    least = "at least " if len(checkpoint.learnt) == _MOST_REMEMBERED else ""
    note = f"the checkpoint already learnt {least}{count:,} of the {len(texts):,} texts that are scored"
    return [f"{note}, so the scores are too high: score it on other rows"] if count else []


def overlap(hashes: Hashes, config: Config, test: Sequence[str]) -> list[str]:
    """Return a note if `test` texts are among the training texts, whose `hashes` these are."""
    count = int(np.isin(text_hashes(config, test), hashes).sum())
    note = f"{count:,} of the {len(test):,} test texts are in the training data too"
    return [f"{note}, which flatters the scores"] if count else []


def write_groups(path: Path, kind: FileKind, groups: Mapping[str, Tensors], metadata: dict[str, str]) -> None:
    """Write one safetensors file, in which each tensor is named `group/name`."""
    tensors = {
        f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()
    }
    write_output(path, kind, safetensors.numpy.save(as_arrays(tensors), metadata))


def read_groups(path: Path, framework: str) -> dict[str, dict[str, Any]]:
    """Read the tensors that `write_groups` was given, for "np" or "pt". A group that is missing is empty."""
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    with safetensors.safe_open(path, framework) as file:
        for key in file.keys():  # noqa: SIM118 (not a dict)
            group, _, name = key.partition("/")
            tensor = file.get_tensor(key)
            # A copy, since Windows cannot replace a file while a view of it is mapped.
            groups[group][name] = tensor.clone() if framework == "pt" else tensor.copy()
    return groups


def read_metadata(path: Path) -> dict[str, str]:
    with safetensors.safe_open(path, "np") as file:
        return file.metadata() or {}


def _load_safetensors(path: Path, labels: Sequence[str] | None) -> Checkpoint:
    try:
        config, fields = _read_header(read_metadata(path))
        groups = read_groups(path, "np" if config.is_table else "pt")
    except (safetensors.SafetensorError, TypeError) as error:  # the second is for a type that NumPy lacks
        raise SvdcnnError("it is cut short or damaged, or is not a checkpoint") from error
    model = model_from(_named(config, labels), groups["weights"])
    ranges = {name: array.astype(np.float32) for name, array in as_arrays(groups["ranges"]).items()}
    for name, array in ranges.items():
        require_finite(f"the range of {name}", array)
    initial = model_from(config, groups["initial"]).state_dict() if groups["initial"] else {}
    learnt = as_arrays(groups["learnt"]).get("fingerprints")
    learnt = None if learnt is None else learnt.astype(np.int64).ravel()
    return Checkpoint(model, ranges=ranges, initial=initial, learnt=learnt, **fields)


def _read_header(metadata: dict[str, str]) -> tuple[Config, dict[str, Any]]:
    if "svdcnn" not in metadata:
        raise SvdcnnError("it is a safetensors file, but not an svdcnn checkpoint")
    try:
        header = json.loads(metadata["svdcnn"])
        if header["version"] > VERSION:
            raise SvdcnnError(
                f"checkpoint format {header['version']} is newer than this release reads ({VERSION}): "
                "upgrade svdcnn"
            )
        check_threshold(threshold := header.get("threshold", 0.0))
        config = config_from(header["config"])
        thresholds, text = (tuple(header.get(name, ())) for name in ("thresholds", "text_columns"))
        check_thresholds(thresholds, len(config.labels) if config.multi_label else 0)
        check_columns(text, label := header.get("label_column", ""))
        fields = {
            "thresholds": thresholds,
            "text_columns": text,
            "label_column": label,
            "credit": str(header["credit"]),
            "threshold": threshold,
        }
        return config, fields
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise SvdcnnError("its config is damaged") from error
