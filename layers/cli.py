"""svdcnn layers, and svdcnn shrink."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError
from svdcnn.base.outputs import refuse_inputs
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import note, progress_bar
from svdcnn.corpus import Corpus, read_labels
from svdcnn.report.page import check_report, present, write_report

Output = Annotated[
    Path | None, Option("--output", "-o", metavar="CHECKPOINT", help="For the shrunk network.")
]
Minutes = Annotated[float | None, Option(metavar="M", help="For the whole shrinking. [default: at most 10]")]
Steps = Annotated[int | None, Option(metavar="N", help="Batches to recover on.")]
Method = Annotated[
    str | None, Option(metavar="NAME", help="ranked, or even for the same share of each layer.")
]


def layers(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT")],
    data: Annotated[
        Path, Option(metavar="FILE", help="Labelled texts. To shrink, give those that it was trained on.")
    ],
    rows: Annotated[
        int | None, Option(metavar="N", help="To rank on. [default: 1,000, or fewer for a large network]")
    ] = None,
    report: options.Report = None,
    shrink_to: Annotated[
        str | None, Option(metavar="SIZE", help="Also shrink it, as `svdcnn shrink` does.")
    ] = None,
    output: Output = None,
    minutes: Minutes = None,
    steps: Steps = None,
    method: Method = None,
    test: options.TestFile = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
    labels: options.LabelsFile = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> int:
    """Rank a checkpoint's layers by the harm of resetting each, and optionally shrink it to a size."""
    started = time.monotonic()
    for_shrinking = {"-o": output, "--minutes": minutes, "--steps": steps, "--method": method, "--test": test}
    if shrink_to is None and (given := [name for name, value in for_shrinking.items() if value is not None]):
        raise SvdcnnError(f"{given[0]} is for shrinking: add --shrink-to SIZE")
    if shrink_to is not None and output is None:
        raise SvdcnnError("--shrink-to needs -o CHECKPOINT, for the result")
    if shrink_to is not None and rows is not None:
        raise SvdcnnError("--shrink-to fits its ranking to the minutes, so leave out --rows")
    limit = None if shrink_to is None else parse_size(shrink_to)
    names = read_labels(labels) if labels else None
    if output:
        refuse_inputs(output, [labels])
    check_report(report, [checkpoint, data, test, labels, output])
    from svdcnn.layers import views
    from svdcnn.layers.shrinker import METHODS, Shrinking, shrink_model
    from svdcnn.layers.survey import Survey, survey_model
    from svdcnn.models import Checkpoint
    from svdcnn.training.run import minutes_left

    reading = {"text": text, "label": label, "encoding": encoding, **Checkpoint.load(checkpoint).reading}
    corpus, tested = Corpus(data, **reading), Corpus(test, **reading) if test else None
    done: Survey | Shrinking
    with progress_bar() as progress:
        if output and limit:
            done = shrink_model(
                checkpoint,
                corpus,
                output,
                limit,
                method=method or METHODS[0],
                test=tested,
                labels=names,
                minutes=minutes_left(minutes, started),
                steps=steps,
                seed=seed,
                progress=progress,
                on_note=note,
            )
        else:
            done = survey_model(checkpoint, corpus, labels=names, rows=rows, seed=seed, progress=progress)
            for message in done.notes:
                note(message)
    heading = f"Wrote {output}" if output else str(checkpoint)
    present(views.report(done), heading=heading, json=asdict(done) if as_json else None)
    if report:
        write_report(report, views.report(done), asdict(done))
    return 0


def shrink(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT")],
    data: Annotated[Path, Option(metavar="FILE", help="The labelled texts that it was trained on.")],
    size: Annotated[
        str,
        Option("--max-size", "--shrink-to", metavar="SIZE", help="Of the int8 file, such as 400KB."),
    ],
    output: Output,
    minutes: Minutes = None,
    steps: Steps = None,
    method: Method = None,
    report: options.Report = None,
    test: options.TestFile = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
    labels: options.LabelsFile = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> int:
    """Remove channels until the int8 file fits a size, then train it to answer as the original does."""
    shrinking = size, output, minutes, steps, method, test
    return layers(checkpoint, data, None, report, *shrinking, seed, labels, text, label, encoding, as_json)


def main() -> None:
    run(layers)


def shrink_main() -> None:
    run(shrink)
