"""The things that a benchmark compares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from svdcnn.base.errors import SvdcnnError, about
from svdcnn.base.sizes import storage_mb
from svdcnn.benchmarks.result import Case, Model
from svdcnn.runtime.classifier import Classifier, Prediction, read_model
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.engines import ENGINES, choose_engine, format_of
from svdcnn.runtime.manifest import read_manifest
from svdcnn.runtime.task import Task

Predict = Callable[[str], Prediction]


@dataclass(frozen=True)
class Contender:
    """One model on one engine. `open` does the work that can fail."""

    case: Case
    open: Callable[[], Predict]
    file: Path | None = None  # what `footprint` loads, or a phone is sent
    wait: Callable[[], None] | None = None


@dataclass(frozen=True)
class Subject:
    """One model, and every way to run it."""

    model: Model
    task: Task  # with the model's own thresholds
    alphabet: str
    length: int
    contenders: list[Contender] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def require_same_logits(found: Floats, on_cpu: Floats, share: float) -> None:
    """[texts, classes], to within a `share` of the largest. The median forgives a close call in k-max."""
    error = float(np.median(np.abs(found - on_cpu).max(1)))
    if not error <= 1e-4 + share * np.abs(on_cpu).max():
        raise SvdcnnError(f"its logits are {error:.2g} away from the CPU's")


def _engine_for(content: bytes, wanted: str | None) -> str:
    format = format_of(content)
    if wanted and (wanted.lower(), format) in ((each.name, each.format) for each in ENGINES):
        return wanted.lower()
    return choose_engine(format).name


def file_contender(path: Path, engine: str | None, threads: int) -> Contender:
    """`engine` counts only where it is one of that file's."""
    content = read_model(path)
    name = _engine_for(content, engine)
    case = Case(engine=name, precision=read_manifest(content).precision, bytes=len(content))
    return Contender(case, lambda: Classifier.load(path, engine=name, threads=threads).predict, path)


def exported_subject(path: Path, engine: str | None, threads: int) -> Subject:
    content = read_model(path)
    with about(path):
        manifest = read_manifest(content)
    count = manifest.parameters
    model = Model(
        name=manifest.name, source=str(path), trained=True, parameters=count, storage_mb=storage_mb(count)
    )
    return Subject(
        model, manifest.task(), manifest.alphabet, manifest.max_chars, [file_contender(path, engine, threads)]
    )
