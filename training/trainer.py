"""The function behind svdcnn-train."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.export.pipeline import convert
from svdcnn.models.checkpoint import Source, as_checkpoint
from svdcnn.models.network import count_parameters
from svdcnn.training.cross_validation import check_folds, choose_folds
from svdcnn.training.dataset import read_dataset, with_test
from svdcnn.training.distributed import joined
from svdcnn.training.evaluation import Evaluation
from svdcnn.training.fit import Validation
from svdcnn.training.network import Shape, starting_network
from svdcnn.training.plans import Plan
from svdcnn.training.recipes import choose_recipe
from svdcnn.training.review import Conflict, Suspect, review
from svdcnn.training.run import TrainingRun, WithCheckpoint
from svdcnn.training.splits import Splitter
from svdcnn.training.teacher import require_transformers

MINUTES, MINUTES_WITH_TEACHER = 10.0, 30.0


@dataclass(frozen=True)
class Training(WithCheckpoint):
    """Its `checkpoint` is the trained model."""

    path: Path | None  # None if nothing was written
    name: str
    labels: tuple[str, ...]
    length: int
    parameters: int
    exported_bytes: int  # of the .tflite file that was scored
    precision: str
    threshold: float
    teacher: str | None
    teacher_accuracy: float | None  # on the validation split
    rows: int
    steps: int
    seconds: float
    history: tuple[Validation, ...]
    evaluation: Evaluation
    notes: tuple[str, ...]
    multi_label: bool = False
    folds: int = 0  # of cross-validation; 0 where a tenth of the rows were held out
    suspects: tuple[Suspect, ...] = ()  # rows whose label is likely wrong, the likeliest first
    conflicts: tuple[Conflict, ...] = ()


def train_model(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    test: Data | None = None,
    multi_label: bool = False,
    off_topic: Data | None = None,
    folds: int | None = None,
    arch: str | None = None,
    depth: int | None = None,
    width: float | None = None,
    length: int | None = None,
    norm: str | None = None,
    max_size: str | int | None = None,
    start_from: Source | None = None,
    labels: Sequence[str] | None = None,
    teacher: bool = False,
    teacher_model: str | os.PathLike[str] | None = None,
    unlabelled: Data | None = None,
    recipe: str = "default",
    learning_rate: float | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
    on_note: Callable[[str], None] | None = None,
) -> Training:
    """Train on `data`: a file, or data in memory.

    Given an `output`, it writes the checkpoint there, and a stopped run resumes when called again.
    It ends when it stops gaining, or at `minutes` or `steps`; with neither, within 10 minutes, or 30 with a
    teacher. `labels` names the classes of `start_from`. `on_note` hears each of the result's notes as it
    arises. Under torchrun every process returns, and only the first writes.
    """
    teacher = teacher or teacher_model is not None
    if minutes is None and steps is None:
        minutes = MINUTES_WITH_TEACHER if teacher else MINUTES
    run = TrainingRun(output, minutes=minutes, steps=steps, seed=seed, progress=progress, on_note=on_note)
    chosen = choose_recipe(recipe, learning_rate, teacher, arch)
    shape = Shape(arch, depth, width, length, norm, None if max_size is None else parse_size(max_size))
    if start_from and shape != Shape():
        raise SvdcnnError(
            "--from fixes the network, so leave out --arch, --depth, --width, --length, --norm and --max-size"
        )
    if labels and not start_from:
        raise SvdcnnError("--labels names the classes of --from; the data's own labels need no list")
    if unlabelled is not None and not teacher:
        raise SvdcnnError("--unlabelled is text for a teacher to label: add --teacher")
    check_folds(folds, teacher)
    if teacher:
        require_transformers()
    source = as_checkpoint(start_from, labels) if start_from else None
    corpus = as_corpus(as_corpus(data, **source.reading) if source else data, multi_label=multi_label)
    if teacher and corpus.multi_label:
        raise SvdcnnError("a teacher gives one label a text: leave out --teacher or --multi-label")
    texts, label = corpus.text_columns, corpus.label_column
    tested, spare, strangers = (
        None if each is None else as_corpus(each, multi_label=several, text_columns=texts, label_column=label)
        for each, several in ((test, corpus.multi_label), (unlabelled, True), (off_topic, True))
    )
    run.check_output(each.path for each in (corpus, tested, spare, strangers) if each)

    with joined() as run.ranks, run.running():
        progress("reading", 0, 1)
        whole = with_test(read_dataset(corpus, seed, spare, strangers), tested)
        run.warn(*whole.notes)
        # Padded, so that the usual names of columns do not change the table's size.
        shape = replace(shape, names=f"{json.dumps([texts, label], ensure_ascii=False):100}")
        model, gate = starting_network(whole, shape, chosen, source, run.warn, taught=teacher)
        run.reserve_space(model)
        splitter = Splitter(whole, model.config)
        progress("looking for wrong labels", 0, 1)
        found = review(whole, model.config, splitter.prints, run.whole_seconds)
        run.warn(*found.notes)
        plan = Plan(run, splitter, model, gate, chosen, source)
        count = choose_folds(folds, whole, model.config, taught=teacher)
        done = plan.cross_validated(count) if count else plan.validated(teacher, teacher_model)
        checkpoint = replace(done.checkpoint, text_columns=texts, label_column=label)
        exported = convert(checkpoint, int8=True)
        run.write(checkpoint)

    return Training(
        path=run.output,
        name=model.config.name,
        labels=whole.labels,
        length=model.config.length,
        parameters=count_parameters(model),
        exported_bytes=len(exported.content),
        precision=exported.manifest.precision,
        threshold=checkpoint.threshold,
        teacher=done.teacher.name if done.teacher else None,
        teacher_accuracy=done.teacher.accuracy if done.teacher else None,
        rows=done.rows,
        steps=done.state.step,
        seconds=run.elapsed(),
        history=tuple(done.state.history),
        evaluation=done.evaluation,
        notes=tuple(run.notes),
        multi_label=corpus.multi_label,
        folds=done.folds,
        suspects=found.suspects,
        conflicts=found.conflicts,
    ).holding(checkpoint)
