"""Open whatever a command is given as its model. torch is imported only for a checkpoint with convs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.base.terminal import note
from svdcnn.runtime.classifier import Classifier, is_checkpoint, read_model
from svdcnn.runtime.engines import ENGINES
from svdcnn.runtime.task import check_threshold

if TYPE_CHECKING:
    from svdcnn.models import Checkpoint

EngineOption = Annotated[
    str | None, Option("--engine", metavar="NAME", help=f"{', '.join(engine.name for engine in ENGINES)}.")
]


def load_classifier(
    model: Path | None,
    *,
    engine: str | None = None,
    threads: int = 1,
    threshold: float | None = None,
    labels: Sequence[str] | None = None,
    prefer_core: bool = False,
) -> Classifier:
    """An exported file, a checkpoint or, for None, the built-in model.

    `labels` renames a checkpoint's classes. A checkpoint runs in float, unless `prefer_core` or `engine`
    puts it on the C core.
    """
    if threshold is not None:
        check_threshold(threshold)  # before the seconds that importing torch takes
    if model and is_exported(model):
        if labels is not None:
            read_model(model)  # a missing file is the first thing to put right
            raise SvdcnnError(f"{model} holds its own labels: --labels is for a checkpoint")
        return Classifier.load(model, engine=engine, threads=threads, threshold=threshold)
    from svdcnn.export.pipeline import convert
    from svdcnn.models import Checkpoint

    checkpoint = Checkpoint.load(model, labels=labels)
    format = next((each.format for each in ENGINES if engine and each.name == engine.lower()), "tflite")
    for_core = export_for_core(checkpoint) if prefer_core and not engine else None
    content = for_core or convert(checkpoint, format).content
    classifier = Classifier(content, engine=engine, threads=threads, threshold=threshold)
    if model is None:
        note(f"using the built-in model of {len(classifier.labels)} voice-assistant intents")
    return classifier


def is_exported(model: Path) -> bool:
    """True also of what is not a file at all, which the runtime explains."""
    with os_errors("read", model):
        if not model.is_file():
            return True
        with model.open("rb") as file:
            return not is_checkpoint(file.read(10))


def export_for_core(checkpoint: "Checkpoint") -> bytes | None:
    """Return a .svdcnn file, or None if the core cannot run the network, or its convs are not calibrated."""
    from svdcnn.export.pipeline import convert

    if checkpoint.config.is_table or checkpoint.ranges:
        with suppress(SvdcnnError):
            return convert(checkpoint, "svdcnn").content
    return None
