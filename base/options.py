"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Option

TextColumn = Annotated[
    str | None, Option("--text", metavar="COLUMN", help="The data's text column, by name or number.")
]
LabelColumn = Annotated[
    str | None, Option("--label", metavar="COLUMN", help="The data's label column, by name or number.")
]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The data's encoding, such as cp1252.")
]
LabelsFile = Annotated[
    Path | None, Option("--labels", metavar="FILE", help="The checkpoint's class names, one a line.")
]
OffTopicLabels = Annotated[
    list[str] | None,
    Option(
        "--off-topic-label",
        metavar="NAME",
        help="Leave rows with this label out of the accuracy: the model should be unsure of them. "
        "May be repeated.",
    ),
]
TestFile = Annotated[
    Path | None, Option("--test", metavar="FILE", help="Labelled texts for the final score only.")
]
Seed = Annotated[int, Option(metavar="N", help="Of the random choices, such as which rows are held out.")]
Redact = Annotated[
    bool,
    Option(
        "--redact/--no-redact", help="Learn only the shape of a long number, address or code that is rare."
    ),
]
Threshold = Annotated[
    float | None,
    Option(
        metavar="P", help="The score that a label needs, from 0 (never unsure) to 1. [default: the model's]"
    ),
]
Report = Annotated[
    Path | None,
    Option("--report", metavar="FILE", help="Also write the whole report, as .html, .md or .json."),
]
Threads = Annotated[
    int,
    Option(
        metavar="N", min=1, max=256, help="Threads for one prediction. The C core gives each its own texts."
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on stdout.")]
