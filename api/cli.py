"""The `svdcnn` command. It imports only the verb that is called, so its own help is instant."""

import difflib
import pkgutil
import sys
from typing import NamedTuple

from svdcnn import __version__
from svdcnn.base.command import USAGE, run_program
from svdcnn.base.terminal import note


class Verb(NamedTuple):
    main: str  # the entry point that pyproject.toml gives svdcnn-VERB
    summary: str


VERBS = {
    "train": Verb("svdcnn.training.cli:main", "Train a classifier on a file of labelled texts."),
    "export": Verb("svdcnn.export.cli:main", "Write a checkpoint as one file that an app can run."),
    "eval": Verb("svdcnn.evaluate:main", "Score a model on labelled texts, and show its mistakes."),
    "predict": Verb("svdcnn.prediction:predict_main", "Classify texts."),
    "inspect": Verb("svdcnn.prediction:inspect_main", "Show a model's labels, ops and bytes."),
    "bench": Verb("svdcnn.benchmarks.cli:main", "Measure size, latency and accuracy."),
    "budget": Verb(
        "svdcnn.benchmarks.budget.cli:main", "Fail a build when a model is too big or too often wrong."
    ),
    "shrink": Verb("svdcnn.layers.cli:shrink_main", "Remove channels until a model fits a size."),
    "layers": Verb("svdcnn.layers.cli:main", "Rank a model's layers by how much each matters."),
    "federate": Verb("svdcnn.layers.federated.cli:main", "Fine-tune across clients that keep their texts."),
}

_HELP = """\
Usage: svdcnn COMMAND [ARGUMENTS]...

  Text classifiers under a megabyte.

Try the built-in model:
  svdcnn predict "wake me at six"

Make your own:
  svdcnn train tickets.csv -o tickets.safetensors
  svdcnn export tickets.safetensors --int8 -o tickets.tflite
  svdcnn eval tickets.tflite --data test.csv
  svdcnn predict tickets.tflite "my parcel is late"

Commands:
{commands}

A command's --report FILE writes an .html page, .md tables or the .json result.

Options:
  --version   Show the version.
  -h, --help  Show this message. `svdcnn COMMAND --help` gives a command's options."""


def main() -> None:
    first, *rest = sys.argv[1:] or ["--help"]
    if first == "help" and rest:
        first, rest = rest[0], ["--help"]
    if first in VERBS:
        sys.argv = [f"svdcnn {first}", *rest]
        pkgutil.resolve_name(VERBS[first].main)()
    else:
        run_program(lambda: _answer(first))


def _answer(argument: str) -> int:
    if argument == "--version":
        print(f"svdcnn {__version__}")
    elif argument in ("-h", "--help", "help"):
        commands = (f"  {name:<10}{verb.summary}" for name, verb in VERBS.items())
        print(_HELP.format(commands="\n".join(commands)))
    else:
        close = difflib.get_close_matches(argument, [*VERBS, "--version", "--help"], n=1)
        advice = f"did you mean {close[0]}?" if close else f"use one of {', '.join(VERBS)}"
        note(f"{argument!r:.40} is not a command: {advice}", "error")
        return USAGE
    return 0
