"""svdcnn-layers."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError
from svdcnn.base.files import refuse_overwriting, require_writable, write_atomically
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import note, print_json, progress_bar
from svdcnn.corpus import Corpus, read_labels
from svdcnn.report.table import print_facts, print_table


def layers(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT")],
    data: Annotated[
        Path, Option(metavar="FILE", help="Labelled texts. To shrink, give those that it was trained on.")
    ],
    rows: Annotated[
        int | None, Option(metavar="N", help="To rank on. [default: 1,000, or fewer for a large network]")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Draw the heat maps.")] = None,
    shrink_to: Annotated[
        str | None, Option(metavar="SIZE", help="Remove channels until the int8 file fits, such as 400KB.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="CHECKPOINT", help="For the shrunk network.")
    ] = None,
    minutes: Annotated[
        float | None, Option(metavar="M", help="For the whole shrinking. [default: at most 10]")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Batches to recover on.")] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="ranked, or even for the same share of each layer.")
    ] = None,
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
    corpus = Corpus(data, text=text, label=label, encoding=encoding)
    tested = Corpus(test, text=text, label=label, encoding=encoding) if test else None
    names = read_labels(labels) if labels else None
    if output:
        refuse_overwriting(output, [labels])
    if report:
        refuse_overwriting(report, [checkpoint, data, test, labels, output])
        require_writable(report)
    from svdcnn.layers import views
    from svdcnn.layers.shrinker import METHODS, Shrinking, shrink_model
    from svdcnn.layers.survey import Survey, survey_model
    from svdcnn.training.run import minutes_left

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
    if as_json:
        print_json(asdict(done))
    else:
        print_facts(f"Wrote {output}" if output else str(checkpoint), views.facts(done))
        for table in views.tables(done):
            print_table(table)
    if report:
        write_atomically(report, views.html_page(done).encode(errors="backslashreplace"))
    return 0


def main() -> None:
    run(layers)
