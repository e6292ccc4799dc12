"""What each of a run's models is, and how they want their data read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.models.architectures import PRESETS
from svdcnn.runtime.classifier import is_checkpoint, read_model
from svdcnn.runtime.manifest import read_manifest


@dataclass(frozen=True)
class Reading:
    """Its fields are options of `Corpus`."""

    multi_label: bool = False
    text_columns: tuple[str, ...] = ()
    label_column: str = ""


def kind_of(source: str) -> str:
    """name, checkpoint or exported."""
    path = Path(source)
    with os_errors("read", path):
        if source.lower() in PRESETS and not path.is_file():
            return "name"
        path.stat()
        if not path.is_file():
            return "exported"  # whose reader says what is wrong with it
        with path.open("rb") as file:
            return "checkpoint" if is_checkpoint(file.read(10)) else "exported"


def shared_reading(sources: Sequence[str]) -> tuple[Reading, list[str]]:
    """All are timed on the same texts, so the first model that names columns chooses them. With notes."""
    readings = dict(_readings(sources))
    text = next((each.text_columns for each in readings.values() if each.text_columns), ())
    label = next((each.label_column for each in readings.values() if each.label_column), "")
    notes = []
    for source, each in readings.items():
        if each.text_columns not in ((), text) or each.label_column not in ("", label):
            columns = ", ".join(filter(None, (*each.text_columns, each.label_column)))
            notes.append(f"{source} learnt from other columns ({columns}): for its scores, bench it alone")
        if each.multi_label:
            notes.append(
                f"the accuracy of {source} is that of its best label, which is right if the row has it"
            )
    return Reading(any(each.multi_label for each in readings.values()), text, label), notes


def _readings(sources: Sequence[str]) -> Iterator[tuple[str, Reading]]:
    for source in sources:
        with suppress(SvdcnnError):  # the run reports it, when it comes to that model
            if (kind := kind_of(source)) == "exported":
                manifest = read_manifest(read_model(Path(source)))
                yield source, Reading(manifest.multi_label, manifest.text_columns, manifest.label_column)
            elif kind == "checkpoint":
                from svdcnn.models.checkpoint import Checkpoint

                own = Checkpoint.load(source)
                yield source, Reading(own.config.multi_label, own.text_columns, own.label_column)
