"""The one way from a checkpoint to a format's bytes: every step but the check, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import Progress, no_progress, tracked
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.export import to_core, windows
from svdcnn.export.calibrate import Ranges, measure_ranges, stored_ranges
from svdcnn.export.channels import drop_idle_channels, equalize, equalize_table, merge_shortcuts
from svdcnn.export.formats import FORMATS, Files
from svdcnn.export.graph import Average, Graph, table_graph
from svdcnn.export.quantize import quantize, quantize_weights
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.engines import input_for
from svdcnn.runtime.manifest import Manifest

FEWEST_TO_CALIBRATE = 32
FEWEST_TO_DROP = 256
_MADE_UP = 256  # texts, where there is nothing else to calibrate on


@dataclass(frozen=True)
class Scheme:
    """A float graph, and how it is to be quantized."""

    graph: Graph
    precision: str = "float32"  # or int8, where a trunk needs `ranges`, or int8-weights
    ranges: Ranges | None = None
    description: str = "float"
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Converted:
    format: str
    files: Files
    manifest: Manifest
    graph: Graph  # as written
    scheme: str  # in words: how it was quantized
    notes: tuple[str, ...]

    @property
    def content(self) -> bytes:
        """Of a format that is one file."""
        return self.files[""]

    def load(self) -> tuple[str, Callable[[str], Floats]]:
        """The engine's name, and a function that gives a text's logits on it."""
        engine, session = FORMATS[self.format].writer.load(self.files)
        input_of = input_for(self.manifest, core=FORMATS[self.format].core)
        return engine, lambda text: session(input_of(text))


def convert(
    checkpoint: Checkpoint,
    format: str = "tflite",
    *,
    int8: bool = False,
    texts: Sequence[str] = (),
    window: int | None = None,
    progress: Progress = no_progress,
) -> Converted:
    """int8 is calibrated on `texts`, or else on the checkpoint's ranges, or else rounds only the weights."""
    if int8 and not FORMATS[format].int8:
        able = " or ".join(name for name, each in FORMATS.items() if each.int8 and not each.core)
        raise SvdcnnError(f"--format {format} is float only: use --format {able} with --int8")
    graph = graph_of(checkpoint)
    if FORMATS[format].core:
        to_core.require_runnable(graph, checkpoint.config.name)
        if window is not None:
            raise SvdcnnError("the C core fits its window to each text: leave out --window")
        return finish(checkpoint, _core_scheme(checkpoint, graph, texts, progress), format)
    if not windows.is_local(graph):
        note = "GroupNorm's statistics span the padding, so this model is in float, at full length"
        return finish(checkpoint, Scheme(graph, notes=(note,)), format)
    scheme = choose_scheme(checkpoint, graph, texts, progress) if int8 else Scheme(graph)
    return finish(checkpoint, scheme, format, window=window)


def graph_of(checkpoint: Checkpoint) -> Graph:
    """Step 1: return the float graph. Only a network with convs needs torch."""
    if checkpoint.config.is_table:
        return table_graph(checkpoint.table)
    from svdcnn.export.lower import lower

    return lower(checkpoint.model)


def classifier_for(checkpoint: Checkpoint, *, int8: bool = False) -> Classifier:
    """Export to TFLite in memory and load it. In float it gives PyTorch's logits, several times as fast."""
    return Classifier(convert(checkpoint, int8=int8).content)


def exported_bytes(checkpoint: Checkpoint, *, drop_idle: bool = True) -> int:
    """Return the int8 file's size, as TFLite or ONNX, whichever is larger. A size limit holds for both."""
    formats, graph = ("tflite", "onnx"), graph_of(checkpoint)
    if drop_idle or not checkpoint.ranges:
        return max(len(convert(checkpoint, each, int8=True).content) for each in formats)
    scheme = Scheme(graph, "int8", stored_ranges(graph, checkpoint.ranges))
    return max(len(finish(checkpoint, scheme, each).content) for each in formats)


def with_ranges(checkpoint: Checkpoint, texts: Sequence[str]) -> Checkpoint:
    """Store what `texts` calibrate, so that a later int8 export needs no data."""
    graph = graph_of(checkpoint)
    if not graph.trunk or not windows.is_local(graph):
        return checkpoint
    ranges = measure_ranges(graph, map(checkpoint.config.encoder(), texts))
    return checkpoint.replace(ranges=ranges)


def choose_scheme(
    checkpoint: Checkpoint, graph: Graph, texts: Sequence[str], progress: Progress = no_progress
) -> Scheme:
    if not graph.trunk:
        return Scheme(graph, "int8", None, "a table, which needs no calibration")
    notes: tuple[str, ...] = ()
    if 0 < len(texts) < FEWEST_TO_CALIBRATE:
        notes = (
            f"too few texts to calibrate on: the data has {len(texts)}, and it takes {FEWEST_TO_CALIBRATE}",
        )
    if len(texts) >= FEWEST_TO_CALIBRATE:
        encode = checkpoint.config.encoder()
        ranges = measure_ranges(graph, map(encode, tracked(texts, "calibrating", progress)))
        description = f"calibrated on {len(texts)} texts"
    elif checkpoint.ranges:
        texts, ranges = (), stored_ranges(graph, checkpoint.ranges)
        description = "calibrated on the checkpoint's ranges"
    else:
        description = "weights only, with no calibration (--data gives a faster file)"
        return Scheme(graph, "int8-weights", None, description, notes)

    narrow, narrow_ranges = drop_idle_channels(graph, ranges)
    dropped = graph.shapes()[graph.last][1] - narrow.shapes()[graph.last][1]
    if dropped and (not texts or _covers_all_classes(texts, checkpoint)):
        return Scheme(narrow, "int8", narrow_ranges, f"{description}; {dropped} idle channels dropped", notes)
    return Scheme(graph, "int8", ranges, description, notes)


def _core_scheme(checkpoint: Checkpoint, graph: Graph, texts: Sequence[str], progress: Progress) -> Scheme:
    """The core has no kernels for float activations, so it needs ranges even where there is no data."""
    scheme = choose_scheme(checkpoint, graph, texts, progress)
    if scheme.precision == "int8":
        return scheme
    config = checkpoint.config
    lengths = (1 + index * min(config.length, 256) // _MADE_UP for index in range(_MADE_UP))
    made_up = [*made_up_texts(lengths, config.alphabet, config.labels), *texts]
    ranges = measure_ranges(
        graph, map(checkpoint.config.encoder(), tracked(made_up, "calibrating", progress))
    )
    description = f"calibrated on {_MADE_UP} made-up texts (--data gives a closer file)"
    return Scheme(graph, "int8", ranges, description, scheme.notes)


def _covers_all_classes(texts: Sequence[str], checkpoint: Checkpoint) -> bool:
    """A channel that is silent on a few texts, or on some of the classes, may be just what the rest need."""
    if len(texts) < FEWEST_TO_DROP:
        return False
    classifier = Classifier(convert(checkpoint, "onnx").content)
    return len({each.label for each in classifier.predict_many(texts)}) == len(classifier.labels)


def finish(
    checkpoint: Checkpoint,
    scheme: Scheme,
    format: str,
    *,
    window: int | None = None,
    tails: bool = True,
    merge: bool = True,
) -> Converted:
    """Steps 3 to 6. `tails` and `merge` can be turned off, for the benchmark that shows what each gives."""
    target, graph, ranges = FORMATS[format], scheme.graph, scheme.ranges
    if scheme.precision != "float32":
        graph = equalize_table(graph)
    if ranges:
        graph, ranges = equalize(graph, ranges)
        if merge:
            graph, ranges = merge_shortcuts(graph, ranges)

    max_chars = graph.length
    if window is not None:
        graph, max_chars = windows.with_static_window(graph, window)
    elif windows.is_local(graph) and not target.core:
        # Beside int8 weights the tails would stay float, and add 5% to the file.
        tails = tails and target.tails and scheme.precision != "int8-weights"
        graph = windows.with_windows(graph, tails=tails)

    if ranges:
        graph = quantize(graph, ranges, paired=target.paired)
    elif scheme.precision != "float32":
        graph = quantize_weights(graph, paired=target.paired)

    manifest = _manifest(checkpoint, graph, scheme.precision, max_chars)
    if isinstance(graph.pool, Average) and (target.core or graph.pool.offsets is not None):
        blank = checkpoint.with_gate(None).logits([""])[0]
        if target.core:
            graph = to_core.with_offsets(graph, manifest, blank)
        else:
            _, session = target.writer.load(target.writer.write(replace(graph, gate=None), manifest))
            graph = windows.with_offsets(graph, blank, session)
    files = target.writer.write(graph, manifest)
    return Converted(format, files, manifest, graph, scheme.description, scheme.notes)


def _manifest(checkpoint: Checkpoint, graph: Graph, precision: str, max_chars: int) -> Manifest:
    config = checkpoint.config
    return Manifest(
        name=config.name,
        parameters=checkpoint.parameters,
        precision=precision,
        labels=config.labels,
        alphabet=config.alphabet,
        lowercase=config.lowercase,
        length=graph.length,
        max_chars=max_chars,
        margin=windows.margin(graph) if graph.resizable else 0,
        step=graph.stride if graph.resizable else 0,
        credit=checkpoint.credit,
        threshold=checkpoint.threshold,
        folding=config.folding,
        table=graph.lookup.table.size if graph.lookup else 0,
        multi_label=config.multi_label,
        thresholds=checkpoint.thresholds,
        text_columns=checkpoint.text_columns,
        label_column=checkpoint.label_column,
    )
