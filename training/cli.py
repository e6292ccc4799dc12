"""svdcnn-train."""

import time
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.outputs import refuse_inputs
from svdcnn.base.terminal import no_progress, note, progress_bar
from svdcnn.corpus import Corpus, read_labels
from svdcnn.models.architectures import ARCHITECTURES
from svdcnn.report.page import check_report, present, write_report


def train(
    data: Annotated[Path, Argument(metavar="DATA", help="A file of texts and their labels.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="CHECKPOINT", help="Such as model.safetensors.")
    ],
    test: options.TestFile = None,
    multi_label: Annotated[bool, Option("--multi-label", help="A text may have several labels.")] = False,
    off_topic: Annotated[
        Path | None, Option(metavar="FILE", help="Texts that the model should be unsure of.")
    ] = None,
    folds: Annotated[
        int | None,
        Option(metavar="K", help="Of cross-validation; 0 holds out a tenth. [default: 5 for a small file]"),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(metavar="M", help="At most, for the whole run. [default: 10, or 30 with a teacher]"),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Batches to train on. With --seed, a run repeats.")
    ] = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
    arch: Annotated[
        str | None, Option(metavar="A", help=f"{', '.join(ARCHITECTURES)}. [default: the first]")
    ] = None,
    depth: Annotated[int | None, Option(metavar="D", help="9, 17, 29 or 49. [default: 9]")] = None,
    width: Annotated[
        float | None, Option(metavar="W", help="A multiple of the paper's widths, such as 0.5.")
    ] = None,
    length: Annotated[int | None, Option(metavar="N", help="Characters that the model reads.")] = None,
    norm: Annotated[
        str | None, Option(metavar="NAME", help="batch, or group, which exports in float. [default: batch]")
    ] = None,
    max_size: Annotated[
        str | None, Option(metavar="SIZE", help="Of the int8 file, such as 100KB. [default: 1MB]")
    ] = None,
    start_from: Annotated[
        Path | None, Option("--from", metavar="CHECKPOINT", help="Fine-tune this, with the data's labels.")
    ] = None,
    teacher: Annotated[bool, Option("--teacher", help="Learn from a pretrained encoder too.")] = False,
    teacher_model: Annotated[
        str | None, Option(metavar="NAME", help="A hub name or a folder. [default: by the texts' language]")
    ] = None,
    unlabelled: Annotated[Path | None, Option(metavar="FILE", help="Texts for the teacher to label.")] = None,
    recipe: Annotated[str, Option(metavar="NAME", help="default, paper or paper-fast.")] = "default",
    learning_rate: Annotated[float | None, Option(metavar="RATE", help="In place of the recipe's.")] = None,
    report: options.Report = None,
    labels: options.LabelsFile = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> int:
    """Train a classifier. If it is stopped, the same command resumes it."""
    started = time.monotonic()
    reading: dict[str, Any] = {"text": text, "label": label, "encoding": encoding}
    if start_from:
        from svdcnn.models import Checkpoint

        reading |= Checkpoint.load(start_from).reading
    if multi_label:
        reading["multi_label"] = True
    corpus = Corpus(data, **reading)
    reading |= {"text_columns": corpus.text_columns, "label_column": corpus.label_column}
    tested = Corpus(test, **reading) if test else None
    reading["label"] = None
    spare = Corpus(unlabelled, **reading) if unlabelled else None
    strangers = Corpus(off_topic, encoding=encoding, text_columns=corpus.text_columns) if off_topic else None
    refuse_inputs(output, [labels])
    check_report(report, [data, test, unlabelled, off_topic, start_from, labels, output])
    from svdcnn.training import views
    from svdcnn.training.distributed import is_first
    from svdcnn.training.run import minutes_left
    from svdcnn.training.trainer import train_model

    with progress_bar() if is_first() else nullcontext(no_progress) as progress:
        done = train_model(
            corpus,
            output,
            test=tested,
            multi_label=multi_label,
            off_topic=strangers,
            folds=folds,
            arch=arch,
            depth=depth,
            width=width,
            length=length,
            norm=norm,
            max_size=max_size,
            start_from=start_from,
            labels=read_labels(labels) if labels else None,
            teacher=teacher,
            teacher_model=teacher_model,
            unlabelled=spare,
            recipe=recipe,
            learning_rate=learning_rate,
            minutes=minutes_left(minutes, started),
            steps=steps,
            seed=seed,
            progress=progress,
            on_note=note if is_first() else None,
        )
    if not is_first():
        return 0
    present(
        views.report(done, brief=True), heading=f"Wrote {done.path}", json=asdict(done) if as_json else None
    )
    if report:
        write_report(report, views.report(done), asdict(done))
    return 0


def main() -> None:
    run(train)
