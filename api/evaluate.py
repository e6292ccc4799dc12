"""`evaluate_model` and `svdcnn eval`. They import torch only when they are given a checkpoint."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError, about
from svdcnn.base.terminal import Progress, no_progress, note, progress_bar
from svdcnn.corpus import read_labels
from svdcnn.corpus.reader import Data
from svdcnn.evaluation import report as scorecard
from svdcnn.evaluation.evaluator import corpus_for, evaluate
from svdcnn.evaluation.result import Evaluation as Evaluation
from svdcnn.evaluation.result import parse_floor
from svdcnn.loading import EngineOption, is_exported, load_classifier
from svdcnn.report.page import check_report, present, write_report
from svdcnn.runtime.classifier import Classifier

BELOW_FLOOR, BAD_INPUT = 1, 2


def evaluate_model(
    model: str | os.PathLike[str] | Classifier,
    data: Data,
    *,
    threshold: float | None = None,
    labels: Sequence[str] | None = None,
    engine: str | None = None,
    off_topic_labels: Iterable[str] = (),
    progress: Progress = no_progress,
) -> Evaluation:
    """Score a `Classifier`, an exported file or a checkpoint's file on labelled texts.

    A checkpoint is scored in float32. `threshold` replaces the model's, and `labels` names a checkpoint's
    classes. A row whose label the model lacks counts as wrong, unless the label is in `off_topic_labels`.
    """
    if isinstance(model, Classifier):
        if labels is not None or engine is not None:
            raise SvdcnnError("a Classifier already has its labels and its engine: give its file instead")
        return evaluate(
            model, data, threshold=threshold, off_topic_labels=off_topic_labels, progress=progress
        )
    if not isinstance(model, str | os.PathLike):
        raise SvdcnnError(f"the model is of type {type(model).__name__}: give a Classifier, or a file's path")
    classifier = load_classifier(Path(model), engine=engine, threshold=threshold, labels=labels)
    return evaluate(classifier, data, name=str(model), off_topic_labels=off_topic_labels, progress=progress)


def command(
    data: Annotated[Path, Option(metavar="FILE", help="Labelled texts that the model has not learnt.")],
    model: Annotated[Path | None, Argument(metavar="[MODEL]", show_default=False)] = None,
    min_accuracy: Annotated[
        str | None, Option(metavar="FRACTION", help="Exit 1 if the accuracy is below this, such as 0.9.")
    ] = None,
    off_topic_labels: options.OffTopicLabels = None,
    report: options.Report = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="Be unsure below this score. [default: the model's]")
    ] = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    labels: options.LabelsFile = None,
    engine: EngineOption = None,
    as_json: options.Json = False,
) -> int:
    """Score a model on labelled texts: overall, by label and by threshold, with the rows that it gets wrong.

    MODEL is an exported file or a checkpoint. Leave it out for the built-in model.
    A row whose label the model lacks counts as wrong, unless --off-topic-label names that label.
    Exits 1 below --min-accuracy, and 2 for bad input.
    """
    with about("--min-accuracy"):
        floor = None if min_accuracy is None else parse_floor(min_accuracy)
    check_report(report, [model, data, labels])
    names = read_labels(labels) if labels else None
    classifier = load_classifier(model, engine=engine, threshold=threshold, labels=names)
    corpus = corpus_for(classifier, data, text, label, encoding)
    with progress_bar() as progress:
        found = evaluate(
            classifier,
            corpus,
            name=str(model or "the built-in model"),
            off_topic_labels=off_topic_labels or (),
            progress=progress,
        )

    shortfall = None if floor is None else found.shortfall(floor)
    verdict = {"min_accuracy": floor, "passed": None if floor is None else not shortfall}
    present(scorecard.summary(found, floor), json=asdict(found) | verdict if as_json else None)
    if report:
        write_report(report, scorecard.page(found, floor), asdict(found) | verdict)
    if not (model and is_exported(model)):
        note("this is a checkpoint, scored in float32: its int8 export may score a little differently")
    for kind, messages in (("note", found.notes), ("warning", found.warnings)):
        for message in messages:
            note(message, kind)
    if shortfall:
        note(shortfall, "error")
    return BELOW_FLOOR if shortfall else 0


def main() -> None:
    run(command, failure=BAD_INPUT)
