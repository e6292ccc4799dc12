"""The function behind svdcnn-export."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.files import refuse_overwriting, staged
from svdcnn.base.sizes import storage_mb
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.corpus import Corpus
from svdcnn.corpus.reader import as_corpus
from svdcnn.export import to_saved_model
from svdcnn.export.check import Check, check
from svdcnn.export.convert import convert, prepare
from svdcnn.export.lower import lower
from svdcnn.export.scheme import Scheme, choose_scheme
from svdcnn.export.target import SAVED_MODEL, choose_target
from svdcnn.export.texts import choose_texts
from svdcnn.export.windows import is_local
from svdcnn.models.checkpoint import BUILT_IN, Checkpoint
from svdcnn.models.predict import torch_threads
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.manifest import Manifest

# Calibrated int8 agrees on 98 to 99.5% of real texts. Made-up ones are close calls far more often.
FLOOR, FLOOR_ON_MADE_UP = 0.95, 0.85


@dataclass(frozen=True)
class Export:
    path: Path
    format: str
    bytes: int
    storage_mb: float
    scheme: str  # in words: how it was quantized
    manifest: Manifest
    check: Check
    notes: tuple[str, ...]


def export_model(
    checkpoint: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    int8: bool = False,
    data: str | os.PathLike[str] | Corpus | None = None,
    labels: Sequence[str] | None = None,
    window: int | None = None,
    min_agreement: float | None = None,
    progress: Progress = no_progress,
) -> Export:
    """Export a checkpoint, or the built-in model. `output` is touched only once the new file has passed."""
    source = Path(checkpoint or BUILT_IN)
    stem = source.stem + "-int8" * int8 + (f"-w{window}" if window else "")
    format, path = choose_target(stem, format, output)
    if min_agreement is not None and not 0 <= min_agreement <= 1:
        raise SvdcnnError(f"--min-agreement is a fraction from 0 to 1, such as 0.98, not {min_agreement:g}")
    if format == SAVED_MODEL:
        if int8:
            raise SvdcnnError("a SavedModel is float only: use --format tflite or onnx with --int8")
        to_saved_model.import_tensorflow()
    loaded = Checkpoint.load(source, labels=labels)
    corpus = None if data is None else as_corpus(data)
    refuse_overwriting(path, [source, corpus.path if corpus else None])

    # One thread, since the order of a sum, and so the file's bytes, can depend on their number.
    with staged(path, folder=format == SAVED_MODEL) as scratch, torch_threads(1):
        texts = choose_texts(loaded.model.config, corpus)
        notes = list(texts.notes)
        graph = lower(loaded.model)
        if not is_local(graph):
            notes.append("GroupNorm's statistics span the padding, so this model is in float, at full length")
            int8, window = False, None
        scheme = (
            choose_scheme(loaded, graph, texts.calibration, progress)
            if int8
            else Scheme(graph, None, "float")
        )
        if format == SAVED_MODEL:
            graph, manifest = prepare(loaded, graph, format, window=window)
            to_saved_model.write_saved_model(graph, manifest, scratch)
            logits, engine = to_saved_model.load_saved_model(scratch, manifest), "tensorflow"
        else:
            scratch.write_bytes(
                convert(loaded, scheme.graph, format, int8=int8, ranges=scheme.ranges, window=window)
            )
            written = Classifier.load(scratch)
            logits, engine, manifest = written.logits, written.engine, written.manifest
        checked = check(loaded.model, logits, engine, texts, manifest.max_chars, progress)
        _require_agreement(checked, min_agreement, scheme, path)
        size = sum(file.stat().st_size for file in (scratch, *scratch.rglob("*")) if file.is_file())

    notes += scheme.notes
    cut = sum(len(text) > manifest.max_chars for text in texts.check)
    if window and cut and not checked.made_up:
        notes.append(f"this window cuts {cut / checked.texts:.0%} of the texts, for PyTorch too in the check")
    return Export(
        path,
        format,
        size,
        storage_mb(manifest.parameters),
        scheme.description,
        manifest,
        checked,
        tuple(notes),
    )


def _require_agreement(checked: Check, floor: float | None, scheme: Scheme, path: Path) -> None:
    if floor is None:
        floor = FLOOR_ON_MADE_UP if checked.made_up else FLOOR
    if checked.agreement < floor:
        raise SvdcnnError(
            f"the export ({scheme.description}) agrees with PyTorch on {checked.agreement:.1%} of "
            f"{checked.texts} {'made-up ' * checked.made_up}texts, below the floor of {floor:.1%}, "
            f"so {path} was not written: give more real text with --data, leave out --int8, "
            "or lower --min-agreement"
        )
