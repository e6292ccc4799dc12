"""svdcnn layers, and svdcnn shrink."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import minutes_left, run
from svdcnn.base.outputs import refuse_inputs
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import note, progress_bar
from svdcnn.corpus import read_labels
from svdcnn.report.page import check_report, present, write_report

if TYPE_CHECKING:
    from svdcnn.layers.shrinker import Shrinking
    from svdcnn.layers.survey import Survey


def layers(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT")],
    data: Annotated[Path, Option(metavar="FILE", help="Labelled texts that it has not learnt.")],
    rows: Annotated[
        int | None, Option(metavar="N", help="To rank on. [default: 1,000, or fewer for a large network]")
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    labels: options.LabelsFile = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Rank a checkpoint's layers by the harm of resetting each."""
    names = read_labels(labels) if labels else None
    check_report(report, [checkpoint, data, labels])
    from svdcnn.layers.data import open_corpora
    from svdcnn.layers.survey import survey_model

    corpus, _ = open_corpora(checkpoint, data, text=text, label=label, encoding=encoding)
    with progress_bar() as progress:
        done = survey_model(checkpoint, corpus, labels=names, rows=rows, seed=seed, progress=progress)
    for message in done.notes:
        note(message)
    _show(done, str(checkpoint), report, as_json)


def shrink(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT")],
    data: Annotated[Path, Option(metavar="FILE", help="The labelled texts that it was trained on.")],
    size: Annotated[str, Option("--max-size", metavar="SIZE", help="Of the int8 file, such as 400KB.")],
    output: Annotated[Path, Option("--output", "-o", metavar="CHECKPOINT", help="For the shrunk model.")],
    minutes: Annotated[
        float | None,
        Option(metavar="M", help="At most, for the whole run. [default: 10, or none for a table]"),
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Batches to recover on.")] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="ranked, or even for the same share of each layer.")
    ] = "ranked",
    redact: options.Redact = True,
    report: options.Report = None,
    test: options.TestFile = None,
    seed: options.Seed = 0,
    labels: options.LabelsFile = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Remove a table's rows and the convs' channels until the int8 file fits a size, and train it again."""
    started, limit, names = time.monotonic(), parse_size(size), read_labels(labels) if labels else None
    refuse_inputs(output, [labels])
    check_report(report, [checkpoint, data, test, labels, output])
    from svdcnn.layers.data import open_corpora
    from svdcnn.layers.shrinker import shrink_model

    corpus, tested = open_corpora(checkpoint, data, test, text=text, label=label, encoding=encoding)
    with progress_bar() as progress:
        done = shrink_model(
            checkpoint,
            corpus,
            output,
            limit,
            method=method,
            redact=redact,
            test=tested,
            labels=names,
            minutes=minutes_left(minutes, started),
            steps=steps,
            seed=seed,
            progress=progress,
            on_note=note,
        )
    _show(done, f"Wrote {output}", report, as_json)


def _show(done: "Survey | Shrinking", heading: str, report: Path | None, as_json: bool) -> None:
    from svdcnn.layers import views

    present(views.report(done), heading=heading, json=asdict(done) if as_json else None)
    if report:
        write_report(report, views.report(done), asdict(done))


def main() -> None:
    run(layers)


def shrink_main() -> None:
    run(shrink)
