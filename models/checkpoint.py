"""Our checkpoint: one safetensors file. docs/checkpoints.md gives its layout."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import safetensors
import safetensors.torch
from torch import Tensor

from svdcnn.base.errors import SvdcnnError, about
from svdcnn.base.files import check_file
from svdcnn.base.outputs import CHECKPOINT, FileKind, write_output
from svdcnn.models.config import Config, config_from, stored_config
from svdcnn.models.network import Network
from svdcnn.models.snapshot import MAX_BYTES, load_snapshot
from svdcnn.models.weights import match_weights, require_finite, restore
from svdcnn.runtime.core_file import MAGIC
from svdcnn.runtime.manifest import check_columns, check_threshold, check_thresholds

VERSION = 3  # the newest that this release reads
BUILT_IN = Path(__file__).with_name("massive-svdcnn9.safetensors")


@dataclass(frozen=True)
class Checkpoint:
    model: Network
    # By layer, [2, channels]: the lowest and highest activation that each channel had on real text.
    ranges: Mapping[str, Tensor] = field(default_factory=dict, kw_only=True)
    # The state dict before training.
    initial: Mapping[str, Tensor] = field(default_factory=dict, kw_only=True)
    # Attribution that the training data asks for. Exports carry it.
    credit: str = field(default="", kw_only=True)
    # A best score below this is unsure. Exports carry it too.
    threshold: float = field(default=0.0, kw_only=True)
    # Of a multi-label model: one for each label, in its place.
    thresholds: tuple[float, ...] = field(default=(), kw_only=True)
    # The names of the columns that it was trained on, where they had names.
    text_columns: tuple[str, ...] = field(default=(), kw_only=True)
    label_column: str = field(default="", kw_only=True)
    # The fingerprints of the texts that it learnt, so that a score on them is known for what it is.
    learnt: Tensor | None = field(default=None, kw_only=True)

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `Corpus` that read a file as its training data was read."""
        columns = {"text_columns": self.text_columns, "label_column": self.label_column}
        return {"multi_label": self.model.config.multi_label, **columns}

    def save(self, path: str | os.PathLike[str]) -> None:
        groups = {"weights": self.model.state_dict(), "ranges": self.ranges, "initial": self.initial}
        if self.learnt is not None:
            groups["learnt"] = {"fingerprints": self.learnt}
        config = self.model.config
        header = {
            "version": 3
            if config.multi_label or config.gate
            else 2
            if config.folding or config.ngrams
            else 1,
            "config": stored_config(config),
            "credit": self.credit,
            "threshold": self.threshold,
        }
        optional = "thresholds", "text_columns", "label_column"
        header |= {name: value for name in optional if (value := getattr(self, name))}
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
            if opening[4:8] == b"TFL3" or opening.startswith(MAGIC) or path.suffix.lower() == ".onnx":
                raise SvdcnnError("it is an exported model, and a checkpoint is needed here")
            checkpoint = _load_safetensors(path) if opening[8:] == b"{" else cls(load_snapshot(path))
            checkpoint.model.config = _named(checkpoint.model.config, labels)
        return checkpoint


class HasCheckpoint(Protocol):
    """The result of training, shrinking or federating."""

    @property
    def checkpoint(self) -> Checkpoint: ...


Source = str | os.PathLike[str] | Checkpoint | HasCheckpoint


def as_checkpoint(source: Source | None, labels: Sequence[str] | None = None) -> Checkpoint:
    """A copy that the caller may change, in evaluation mode. None is the built-in model."""
    if source is None or isinstance(source, str | os.PathLike):
        return Checkpoint.load(source, labels=labels)
    given = getattr(source, "checkpoint", source)
    if not isinstance(given, Checkpoint):
        raise SvdcnnError(
            f"expected a checkpoint, its path or a training's result, not a {type(source).__name__}"
        )
    weights = {name: tensor.cpu() for name, tensor in given.model.state_dict().items()}
    return replace(given, model=restore(_named(given.model.config, labels), weights))


def path_of(source: Source | None) -> Path | None:
    """The file that a checkpoint is in, if it is in one."""
    if source is None:
        return BUILT_IN
    return Path(source) if isinstance(source, str | os.PathLike) else getattr(source, "path", None)


def _named(config: Config, labels: Sequence[str] | None) -> Config:
    if labels is None:
        return config
    if len(labels) != len(config.labels):
        raise SvdcnnError(f"it has {len(config.labels)} classes, but {len(labels)} labels were given")
    return replace(config, labels=tuple(labels))


def write_groups(
    path: Path, kind: FileKind, groups: Mapping[str, Mapping[str, Tensor]], metadata: dict[str, str]
) -> None:
    """As one safetensors file, in which each tensor is named `group/name`."""
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().contiguous().clone()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    write_output(path, kind, safetensors.torch.save(tensors, metadata))


def read_groups(path: Path) -> tuple[dict[str, dict[str, Tensor]], dict[str, str]]:
    """What `write_groups` was given. A group that the file lacks is empty."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safetensors.safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, _, name = key.partition("/")
                # A copy, since Windows cannot replace a file while a view of it is mapped.
                groups[group][name] = file.get_tensor(key).clone()
            return groups, file.metadata() or {}
    except safetensors.SafetensorError as error:
        raise SvdcnnError("it is cut short or damaged, or is not a checkpoint") from error


def _load_safetensors(path: Path) -> Checkpoint:
    groups, metadata = read_groups(path)
    config, fields = _read_header(metadata)
    model = restore(config, groups["weights"])
    ranges = {name: tensor.float().clone() for name, tensor in groups["ranges"].items()}
    for name, tensor in ranges.items():
        require_finite(f"the range of {name}", tensor)
    initial = match_weights(model, groups["initial"]) if groups["initial"] else {}
    learnt = groups["learnt"].get("fingerprints")
    learnt = None if learnt is None else learnt.long().flatten().clone()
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
