"""svdcnn-federate."""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError
from svdcnn.base.outputs import refuse_inputs
from svdcnn.base.sizes import format_size
from svdcnn.base.terminal import note, print_json, progress_bar
from svdcnn.corpus import read_labels
from svdcnn.report.page import Table, print_facts, print_table

if TYPE_CHECKING:
    from svdcnn.layers import Federation


def federate(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT")],
    data: Annotated[Path, Option(metavar="FILE", help="Labelled texts, which are dealt to the clients.")],
    output: Annotated[Path, Option("--output", "-o", metavar="CHECKPOINT", help="For the result.")],
    dropout: Annotated[
        str, Option(metavar="PLAN", help="none, flat:PERCENT, ambient:N or critical:N.")
    ] = "flat:20",
    rounds: Annotated[int, Option(metavar="N")] = 20,
    clients: Annotated[int | None, Option(metavar="N", help="To simulate. [default: 10]")] = None,
    split: Annotated[
        str | None, Option(metavar="HOW", help="even, or skew for a few labels each. [default: even]")
    ] = None,
    split_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Make a client of each value in this column.")
    ] = None,
    per_round: Annotated[int | None, Option(metavar="N", help="Clients in a round. [default: all]")] = None,
    local_steps: Annotated[
        int, Option(metavar="N", help="Batches of 16 that a client trains on in a round, at most.")
    ] = 10,
    learning_rate: Annotated[
        float | None,
        Option(metavar="RATE", help="For each client's Adam. [default: 0.001, or 0.003 with new labels]"),
    ] = None,
    test: options.TestFile = None,
    seed: options.Seed = 0,
    labels: options.LabelsFile = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> int:
    """Fine-tune by Federated Dropout, on simulated clients. If it is stopped, the same command resumes it."""
    if not find_spec("flwr"):
        raise SvdcnnError("this needs the federated extra: pip install 'svdcnn[federated]'")
    refuse_inputs(output, [labels])
    from svdcnn.layers import federate_model
    from svdcnn.layers.data import open_corpora

    corpus, tested = open_corpora(checkpoint, data, test, text=text, label=label, encoding=encoding)
    with progress_bar() as progress:
        done = federate_model(
            checkpoint,
            corpus,
            output,
            dropout=dropout,
            rounds=rounds,
            clients=clients,
            split=split,
            split_by=split_by,
            per_round=per_round,
            local_steps=local_steps,
            learning_rate=learning_rate,
            test=tested,
            labels=read_labels(labels) if labels else None,
            seed=seed,
            progress=progress,
            on_note=note,
        )
    if as_json:
        print_json(asdict(done))
    else:
        _print(done)
    return 0


def _print(done: "Federation") -> None:
    rows = [
        (
            str(it.number),
            f"{it.score:.1%}",
            f"{it.merged} of {it.clients}",
            *map(format_size, (it.bytes_down, it.bytes_up)),
        )
        for it in done.rounds
    ]
    columns = ("round", "validation", "clients", "down", "up")
    print_table(Table("", columns, [("before", f"{done.accuracy_before:.1%}", "", "", ""), *rows]))
    widths = ", ".join(f"{kept} of {width} in {layer}" for layer, (kept, width) in done.widths.items())
    facts = {
        "dropout": f"{done.dropout}, which drops {done.parameters_dropped:.1%} of the parameters",
        **({"channels": widths} if widths else {}),
        "sent": f"{done.bytes_down:,} bytes down, and {done.bytes_up:,} up",
        **({} if done.test_accuracy is None else {"test accuracy": f"{done.test_accuracy:.1%}"}),
    }
    print_facts(f"Wrote {done.path}", facts)


def main() -> None:
    run(federate)
