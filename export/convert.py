"""The passes, in order: a network in, a file's bytes out."""

from svdcnn.export import windows
from svdcnn.export.calibrate import Ranges
from svdcnn.export.channels import equalize, merge_shortcuts
from svdcnn.export.graph import Average, Graph
from svdcnn.export.quantize import quantize, quantize_weights
from svdcnn.export.to_onnx import to_onnx
from svdcnn.export.to_tflite import to_tflite
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.network import count_parameters
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime.engines import choose_engine
from svdcnn.runtime.manifest import Manifest, seal

WRITERS = {"tflite": to_tflite, "onnx": to_onnx}


def prepare(
    checkpoint: Checkpoint,
    graph: Graph,
    format: str,
    *,
    int8: bool = False,
    ranges: Ranges | None = None,
    window: int | None = None,
    tails: bool = True,
    merge: bool = True,
) -> tuple[Graph, Manifest]:
    """Finish the checkpoint's lowered `graph` for `format`. With no `ranges`, int8 rounds only weights.

    `tails` and `merge` can be turned off, for the benchmark that shows what each gives.
    """
    config, local = checkpoint.model.config, windows.is_local(graph)
    precision = "float32" if not int8 else "int8" if ranges else "int8-weights"
    if int8 and ranges:
        graph, ranges = equalize(graph, ranges)
        if merge:
            graph, ranges = merge_shortcuts(graph, ranges)

    max_chars = config.length
    if window is not None:
        graph, max_chars = windows.with_static_window(graph, window)
    elif local:
        # In ONNX Runtime the tails' copies break up its blocked layout. Beside int8 weights they stay float,
        # and would add 5% to the file.
        graph = windows.with_windows(
            graph, tails=tails and format == "tflite" and precision != "int8-weights"
        )

    if int8:
        paired = format == "onnx"
        graph = quantize(graph, ranges, paired=paired) if ranges else quantize_weights(graph, paired=paired)

    if isinstance(graph.pool, Average) and graph.pool.offsets is not None:
        measured_as = format if format in WRITERS else "onnx"
        session = choose_engine(measured_as).open(WRITERS[measured_as](graph, b""))
        graph = windows.with_offsets(graph, full_length_logits(checkpoint.model, [""])[0], session)

    manifest = Manifest(
        name=config.name,
        parameters=count_parameters(checkpoint.model),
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
    )
    return graph, manifest


def convert(
    checkpoint: Checkpoint,
    graph: Graph,
    format: str,
    *,
    int8: bool = False,
    ranges: Ranges | None = None,
    window: int | None = None,
) -> bytes:
    return write(*prepare(checkpoint, graph, format, int8=int8, ranges=ranges, window=window), format)


def write(graph: Graph, manifest: Manifest, format: str) -> bytes:
    return seal(WRITERS[format](graph, manifest.line()))
