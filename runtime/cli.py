"""svdcnn-predict and svdcnn-inspect."""

import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError
from svdcnn.base.sizes import storage_mb
from svdcnn.base.terminal import note, print_json, printable
from svdcnn.corpus import Corpus
from svdcnn.report.table import Table, print_facts, print_table
from svdcnn.runtime.classifier import Classifier, Prediction
from svdcnn.runtime.inspection import inspect_model

Model = Annotated[Path, Argument(metavar="MODEL", help="A .tflite or .onnx file from svdcnn-export.")]

_SHOWN = 60  # characters of each text
_BATCH = 256  # rows of a file that are held at once
_MAX_LINE = 1_000_000  # characters; the rest of a longer line is far past any model's length


def predict(
    model: Model,
    texts: Annotated[list[str] | None, Argument(metavar="TEXT...", show_default=False)] = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="Classify each row of this file.")] = None,
    top: Annotated[int, Option(metavar="K", min=1, help="Show the K best labels.")] = 1,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    engine: Annotated[
        str | None, Option(metavar="NAME", help="litert, tflite-runtime, tensorflow or onnxruntime.")
    ] = None,
    threads: options.Threads = 1,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Classify the texts given, the rows of --data, or else each line of stdin."""
    if texts and data:
        raise SvdcnnError("give texts or --data, not both")
    if not data and (text or label):
        raise SvdcnnError("--text and --label name columns of --data; give texts to classify after the model")
    classifier = Classifier.load(model, engine=engine, threads=threads)

    def show(text: str, prediction: Prediction, **more: Any) -> None:
        best = list(islice(prediction.scores.items(), top))
        if as_json:
            ranked = {"top": [{"label": name, "score": score} for name, score in best]} if top > 1 else {}
            answer = {"label": prediction.label, "score": prediction.score, "unsure": prediction.unsure}
            print_json(answer | ranked | more)
        else:
            cells = [f"{printable(name)}\t{score:.4f}" for name, score in best]
            cells.append(printable(text[:_SHOWN]) + "..." * (len(text) > _SHOWN))
            print(*cells, *["(unsure)"] * prediction.unsure, sep="\t")

    if data:
        corpus = Corpus(data, text=text, label=label, encoding=encoding)
        rows = iter(corpus)
        while batch := list(islice(rows, _BATCH)):
            found = classifier.predict_many(row.text for row in batch)
            for row, prediction in zip(batch, found, strict=True):
                show(row.text, prediction, row=row.number)
        for message in corpus.notes:
            note(message)
        return
    source: Iterable[str] = texts or _stdin_lines(encoding or "utf-8-sig")
    for line in source:
        show(line, classifier.predict(line))
        sys.stdout.flush()  # the other end of a pipe may be waiting for this answer


def _stdin_lines(encoding: str) -> Iterator[str]:
    """Blank lines too, so that line n of the output answers line n of the input."""
    if sys.stdin.isatty():
        note("type one text a line, and Ctrl-D to finish")
    try:
        stream = io.TextIOWrapper(sys.stdin.buffer, encoding)
        while line := stream.readline(_MAX_LINE):
            rest = line
            while len(rest) == _MAX_LINE and not rest.endswith("\n"):
                rest = stream.readline(_MAX_LINE)
            yield line.removesuffix("\n")
    except LookupError as error:
        raise SvdcnnError(f"{encoding!r} is not a text encoding: try utf-8, utf-16 or cp1252") from error
    except UnicodeError as error:
        raise SvdcnnError("stdin is in another encoding: name it with --encoding, or use --data") from error


def inspect(model: Model, as_json: options.Json = False) -> None:
    """Show an exported model's manifest, its ops, and where its bytes go."""
    found = inspect_model(model)
    if as_json:
        print_json(asdict(found))
        return
    manifest = found.manifest
    facts = {
        "model": f"{manifest.name}, {manifest.precision}, {found.format}",
        "parameters": f"{manifest.parameters:,} (S = {storage_mb(manifest.parameters):.2f} MB)",
        "bytes": f"{found.bytes:,}",
        "input": manifest.describe_input(),
        "alphabet": f"{len(manifest.alphabet)} characters{', lower-cased' * manifest.lowercase}",
        "unsure": f"below a score of {manifest.threshold:g}" if manifest.threshold else "never",
        "labels": f"{len(manifest.labels)}: {', '.join(manifest.labels)}",
    }
    print_facts(str(model), facts | ({"credit": manifest.credit} if manifest.credit else {}))
    print_table(Table("", ("op", "count"), [(op, str(count)) for op, count in found.ops.items()]))
    rows = [(part, f"{size:,}", f"{size / found.bytes:.1%}") for part, size in found.parts.items()]
    print_table(Table("", ("part", "bytes", "share"), rows))


def predict_main() -> None:
    run(predict)


def inspect_main() -> None:
    run(inspect)
