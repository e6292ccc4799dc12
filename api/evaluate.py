"""`evaluate_model` and `svdcnn eval`. They import torch only when they are given a checkpoint."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError, about
from svdcnn.base.terminal import Progress, no_progress, note, progress_bar
from svdcnn.corpus import read_labels
from svdcnn.corpus.reader import Data
from svdcnn.evaluation import report as scorecard
from svdcnn.evaluation.evaluator import MISTAKES, corpus_for, evaluate
from svdcnn.evaluation.result import Evaluation as Evaluation
from svdcnn.evaluation.result import parse_floor
from svdcnn.evaluation.scoring import label_names
from svdcnn.loading import EngineOption, is_exported, load_classifier
from svdcnn.report.page import check_report, present, write_report
from svdcnn.runtime.classifier import Classifier

if TYPE_CHECKING:
    from svdcnn.evaluation.comparison import Model

FAILED, BAD_INPUT = 1, 2

Source = str | os.PathLike[str] | Classifier

_TIMED_RUNS, _TIMED_SECONDS = 1_000, 2


def evaluate_model(
    model: Source,
    data: Data,
    *,
    threshold: float | None = None,
    labels: Sequence[str] | None = None,
    engine: str | None = None,
    off_topic_labels: Iterable[str] = (),
    compare: Source | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score a `Classifier`, an exported file or a checkpoint's file on labelled texts.

    A checkpoint is scored in float32. `threshold` replaces the model's, and `labels` names a checkpoint's
    classes. A row whose label the model lacks counts as wrong, unless the label is in `off_topic_labels`.
    `compare` is an older model, against which the result gains a `comparison`.
    """
    for given in (model, *([] if compare is None else [compare])):
        if not isinstance(given, str | os.PathLike | Classifier):
            raise SvdcnnError(
                f"the model is of type {type(given).__name__}: give a Classifier, or a file's path"
            )
    if isinstance(model, Classifier) and (labels is not None or engine is not None):
        raise SvdcnnError("a Classifier already has its labels and its engine: give its file instead")
    return _evaluate(
        model,
        compare,
        lambda _: data,
        labels,
        engine,
        threshold=threshold,
        off_topic_labels=label_names(off_topic_labels),
        explained=MISTAKES,
        progress=progress,
    )


def _evaluate(
    model: Source | None,
    old: Source | None,
    data_for: Callable[[Classifier], Data],
    labels: Sequence[str] | None,
    engine: str | None,
    **options: Any,
) -> Evaluation:
    """Load the models, of which None is the built-in one, and score them with `evaluate`'s options."""
    threshold = options["threshold"]
    # Where only one of the two models is a checkpoint, the names are for that one.
    names_old = old is not None and _is_checkpoint(old)
    classifier = _load(model, threshold, None if names_old and not _is_checkpoint(model) else labels, engine)
    if old is None:
        return evaluate(classifier, data_for(classifier), name=_name(model), **options)
    from svdcnn.evaluation.comparison import compare

    earlier = _load(old, threshold, labels if names_old else None, engine)
    models = _described(model, classifier), _described(old, earlier)
    timer = partial(_milliseconds, progress=options["progress"])
    return compare(*models, data_for(classifier), timer, **options)


def _load(
    model: Source | None, threshold: float | None, labels: Sequence[str] | None, engine: str | None
) -> Classifier:
    if isinstance(model, Classifier):
        return model
    path = None if model is None else Path(model)
    return load_classifier(path, engine=engine, threshold=threshold, labels=labels)


def _is_checkpoint(model: Source | None) -> bool:
    return model is None or not (isinstance(model, Classifier) or is_exported(Path(model)))


def _name(model: Source | None) -> str:
    return "" if isinstance(model, Classifier) else str(model or "the built-in model")


def _described(model: Source | None, classifier: Classifier) -> "Model":
    from svdcnn.evaluation.comparison import Model

    if isinstance(model, Classifier) or not _is_checkpoint(model):
        return Model(classifier, _name(model), len(classifier._content))
    from svdcnn.models.checkpoint import BUILT_IN, Checkpoint, learnt_test

    path = Path(model or BUILT_IN)
    return Model(classifier, _name(model), path.stat().st_size, True, learnt_test(Checkpoint.load(path)))


def _milliseconds(classifiers: Sequence[Classifier], texts: Sequence[str], progress: Progress) -> list[float]:
    """Time the classifiers by turns, and return each one's median for a text."""
    from svdcnn.benchmarks.timing import Job, interleave

    jobs = [Job(each.predict, texts, min(_TIMED_RUNS, 20 * len(texts))) for each in classifiers]
    interleave(jobs, seconds=_TIMED_SECONDS, progress=progress)
    if error := next((job.error for job in jobs if job.error), None):
        raise SvdcnnError(f"a model failed while it was timed: {error}")
    return [median(job.milliseconds) for job in jobs]


def command(
    data: Annotated[Path, Option(metavar="FILE", help="Labelled texts that the model has not learnt.")],
    model: Annotated[Path | None, Argument(metavar="[MODEL]", show_default=False)] = None,
    min_accuracy: Annotated[
        str | None, Option(metavar="FRACTION", help="Exit 1 if the accuracy is below this, such as 0.9.")
    ] = None,
    compare: Annotated[
        Path | None, Option(metavar="OLD_MODEL", help="Show what changed since this model, row by row.")
    ] = None,
    fail_if_worse: Annotated[
        bool,
        Option(
            "--fail-if-worse", help="Exit 1 if the loss to --compare is more than luck, or a label is gone."
        ),
    ] = False,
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
    Exits 1 below --min-accuracy or by --fail-if-worse, and 2 for bad input.
    """
    with about("--min-accuracy"):
        floor = None if min_accuracy is None else parse_floor(min_accuracy)
    if fail_if_worse and not compare:
        raise SvdcnnError("--fail-if-worse needs the old model: name it with --compare")
    check_report(report, [model, compare, data, labels])
    names = read_labels(labels) if labels else None
    data_for = partial(corpus_for, path=data, text=text, label=label, encoding=encoding)
    with progress_bar() as progress:
        found = _evaluate(
            model,
            compare,
            data_for,
            names,
            engine,
            threshold=threshold,
            off_topic_labels=off_topic_labels or (),
            explained=MISTAKES if report or as_json else scorecard.FEW,
            progress=progress,
        )

    failures = [] if floor is None else [found.shortfall(floor)]
    summary, page = partial(scorecard.summary, found), partial(scorecard.page, found)
    if comparison := found.comparison:
        from svdcnn.evaluation import comparison_report

        failures += [comparison.regression] * fail_if_worse
        summary = partial(comparison_report.summary, found, comparison)
        page = partial(comparison_report.page, found, comparison)
    result = asdict(found) | {"min_accuracy": floor, "passed": not any(failures) if failures else None}
    present(summary(floor), json=result if as_json else None)
    if report:
        write_report(report, page(floor), result)
    if _is_checkpoint(model):
        note("this is a checkpoint, scored in float32: its int8 export may score a little differently")
    for kind, messages in (("note", found.notes), ("warning", found.warnings), ("error", failures)):
        for message in filter(None, messages):
            note(message, kind)
    return FAILED if any(failures) else 0


def main() -> None:
    run(command, failure=BAD_INPUT)
