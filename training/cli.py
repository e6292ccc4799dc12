"""svdcnn-train."""

import time
from dataclasses import asdict
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import minutes_left, run
from svdcnn.base.outputs import refuse_inputs
from svdcnn.base.terminal import note, progress_bar
from svdcnn.corpus import Corpus, read_labels
from svdcnn.models.architectures import ARCHITECTURES
from svdcnn.report.page import check_report, present, write_report


def train(
    data: Annotated[Path, Argument(metavar="DATA", help="A file of texts and their labels.")],
    output: Annotated[Path, Option("--output", "-o", metavar="CHECKPOINT", help="Such as my.safetensors.")],
    test: options.TestFile = None,
    multi_label: Annotated[bool, Option("--multi-label", help="A text may have several labels.")] = False,
    off_topic: Annotated[Path | None, Option(metavar="FILE", help="Texts to be unsure of.")] = None,
    folds: Annotated[
        int | None,
        Option(metavar="K", help="Cross-validate in K folds, or with 0 hold out a tenth. [default: by size]"),
    ] = None,
    minutes: Annotated[
        float | None, Option(metavar="M", help="At most, for the whole run. [default: none, or 10 for convs]")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Batches to learn. [default: by the data]")] = None,
    seed: options.Seed = 0,
    arch: Annotated[
        str | None, Option(metavar="A", help=f"{', '.join(ARCHITECTURES)}. [default: ngram]")
    ] = None,
    depth: Annotated[int | None, Option(metavar="D", help="9, 17, 29 or 49. [default: 9]")] = None,
    width: Annotated[float | None, Option(metavar="W", help="A multiple of the paper's widths.")] = None,
    length: Annotated[int | None, Option(metavar="N", help="Characters to read: 4,096 for a table.")] = None,
    norm: Annotated[str | None, Option(metavar="NAME", help="batch (default), or group for study.")] = None,
    max_size: Annotated[
        str | None,
        Option(metavar="SIZE", help="Of the int8 file, such as 100KB. [default: 1MB, or what labels need]"),
    ] = None,
    start_from: Annotated[
        Path | None, Option("--from", metavar="CHECKPOINT", help="Fine-tune this, and add any new labels.")
    ] = None,
    teacher: Annotated[bool, Option("--teacher", help="Learn from a pretrained encoder too.")] = False,
    teacher_model: Annotated[str | None, Option(metavar="NAME", help="A hub name or a folder.")] = None,
    unlabelled: Annotated[Path | None, Option(metavar="FILE", help="Texts for the teacher to label.")] = None,
    redact: options.Redact = True,
    recipe: Annotated[str, Option(metavar="NAME", help="default, paper or paper-fast.")] = "default",
    learning_rate: Annotated[float | None, Option(metavar="RATE", help="In place of the recipe's.")] = None,
    report: options.Report = None,
    labels: options.LabelsFile = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Train a classifier: a table of n-grams in seconds, or the convs that --arch or --depth ask for."""
    started, given = time.monotonic(), dict(locals())
    from svdcnn.models.checkpoint import Checkpoint
    from svdcnn.training.report import training_report
    from svdcnn.training.run import is_first_process
    from svdcnn.training.train import train_model

    reading: dict[str, Any] = {"text": text, "label": label, "encoding": encoding}
    reading |= Checkpoint.load(start_from).reading if start_from else {}
    reading |= {"multi_label": True} if multi_label else {}
    corpus = Corpus(data, **reading)
    reading |= {"text_columns": corpus.text_columns, "label_column": corpus.label_column}
    texts_only: dict[str, Any] = reading | {"label": None}
    refuse_inputs(output, [labels])
    check_report(report, [data, test, unlabelled, off_topic, start_from, labels, output])
    # Every other option goes to `train_model` as it is.
    chosen = {name: given[name] for name in given.keys() & signature(train_model).parameters}
    chosen |= {
        "data": corpus,
        "test": test and Corpus(test, **reading),
        "unlabelled": unlabelled and Corpus(unlabelled, **texts_only),
        "off_topic": off_topic and Corpus(off_topic, encoding=encoding, text_columns=corpus.text_columns),
        "labels": labels and read_labels(labels),
        "minutes": minutes_left(minutes, started),
    }
    if not is_first_process():
        train_model(**chosen)
        return
    with progress_bar() as progress:
        done = train_model(**chosen, progress=progress, on_note=note)
    json = asdict(done) if as_json else None
    present(training_report(done, brief=True), heading=f"Wrote {done.path}", json=json)
    if report:
        write_report(report, training_report(done), asdict(done))


def main() -> None:
    run(train)
