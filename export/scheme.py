"""Choose how to quantize, from what there is to calibrate on."""

from collections.abc import Sequence
from dataclasses import dataclass

from svdcnn.base.terminal import Progress, no_progress, tracked
from svdcnn.export.calibrate import Ranges, measure_ranges, stored_ranges
from svdcnn.export.channels import drop_idle_channels
from svdcnn.export.convert import convert
from svdcnn.export.graph import Graph
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.predict import encoder_for
from svdcnn.runtime.classifier import Classifier

FEWEST_TO_CALIBRATE = 32
FEWEST_TO_DROP = 256


@dataclass(frozen=True)
class Scheme:
    graph: Graph
    ranges: Ranges | None
    description: str
    notes: tuple[str, ...] = ()


def choose_scheme(
    checkpoint: Checkpoint, graph: Graph, texts: Sequence[str], progress: Progress = no_progress
) -> Scheme:
    notes: tuple[str, ...] = ()
    if 0 < len(texts) < FEWEST_TO_CALIBRATE:
        notes = (
            f"too few texts to calibrate on: the data has {len(texts)}, and it takes {FEWEST_TO_CALIBRATE}",
        )
    if len(texts) >= FEWEST_TO_CALIBRATE:
        ranges = measure_ranges(
            graph, map(encoder_for(checkpoint.model), tracked(texts, "calibrating", progress))
        )
        description = f"calibrated on {len(texts)} texts"
    elif checkpoint.ranges:
        texts, ranges = (), stored_ranges(graph, checkpoint.ranges)
        description = "calibrated on the checkpoint's ranges"
    else:
        return Scheme(graph, None, "weights only, with no calibration (--data gives a faster file)", notes)

    narrow, narrow_ranges = drop_idle_channels(graph, ranges)
    dropped = graph.shapes()[graph.last][1] - narrow.shapes()[graph.last][1]
    if dropped and (not texts or _speak_for_every_class(texts, checkpoint, graph)):
        return Scheme(narrow, narrow_ranges, f"{description}; {dropped} idle channels dropped", notes)
    return Scheme(graph, ranges, description, notes)


def _speak_for_every_class(texts: Sequence[str], checkpoint: Checkpoint, graph: Graph) -> bool:
    """A channel that is silent on a few texts, or on some of the classes, may be just what the rest need."""
    if len(texts) < FEWEST_TO_DROP:
        return False
    predictions = Classifier(convert(checkpoint, graph, "onnx")).predict_many(texts)
    return len({prediction.label for prediction in predictions}) == graph.classes
