"""From labelled texts to a checkpoint, with its scores: the function behind `svdcnn train`."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from svdcnn.base.errors import SvdcnnError, require_int, require_positive
from svdcnn.base.sizes import format_size, parse_size
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.evaluation.held_out import CHARACTERS, Answers, Evaluation, Logits, Tfidf
from svdcnn.models import Checkpoint
from svdcnn.models.checkpoint import Source, WithCheckpoint, as_checkpoint, learnt_by, overlap, remembered
from svdcnn.models.config import Config, table_bytes
from svdcnn.runtime.encoder import Floats
from svdcnn.training import fine_tune
from svdcnn.training.calibration import Calibration
from svdcnn.training.dataset import Dataset, Splitter, read_dataset
from svdcnn.training.distil import MOST_CHARACTERS, Distiller
from svdcnn.training.features import DEFAULT_SIZE, TABLE_LENGTH, learns_english, table_config
from svdcnn.training.label_errors import Conflict, Suspect, find_label_errors
from svdcnn.training.linear import FEW_ROWS, Fit, Tuning, fit_table, fresh_table, has_many_labels
from svdcnn.training.off_topic import GateTrainer
from svdcnn.training.run import Trained, TrainingRun, Validation, under_torchrun

MINUTES_FOR_CONVS, MINUTES_FOR_TAUGHT_CONVS = 10.0, 30.0
_FOLDS, _MOST_FOLDS, _FEW_CHARACTERS, _MOST_SCORES = 5, 20, 300_000, 20_000_000  # the last is rows × labels
_FAR_BEHIND = 0.85  # of the baseline's accuracy
_SHARPNESSES = (1.0, 5.0)  # with many labels, texts that hinge on a keyword need the second


@dataclass(frozen=True)
class Training(WithCheckpoint):
    """Its `checkpoint` is the trained model."""

    path: Path | None  # None if nothing was written
    name: str
    labels: tuple[str, ...]
    length: int
    parameters: int
    exported_bytes: int  # of the .tflite file, at most
    precision: str
    threshold: float
    teacher: str | None
    teacher_accuracy: float | None  # on the held-out rows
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
    redact: bool = True,
    recipe: str = "default",
    learning_rate: float | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
    on_note: Callable[[str], None] | None = None,
) -> Training:
    """Train on `data`, which is a file or data in memory, and write the checkpoint to `output` if given.

    The model is a table of n-grams, unless an option asks for convs. `minutes` is an upper bound. `labels`
    names the classes of `start_from`. `on_note` hears each of the result's notes as it arises.
    """
    teacher, limit = teacher or teacher_model is not None, None if max_size is None else parse_size(max_size)
    source = as_checkpoint(start_from, labels) if start_from else None
    shaped = (depth, width, norm, recipe.lower()) != (None, None, None, "default")
    convs = not source.config.is_table if source else (arch or "").lower() != "ngram" and bool(arch or shaped)
    fixed = any(option is not None for option in (arch, depth, width, norm, limit, length if convs else None))
    for mistake, message in (
        (source and fixed, "--from fixes the network, so leave out the options that shape or size it"),
        (shaped and not convs, "a table has no convs, so leave out --depth, --width, --norm and --recipe"),
        (labels and not source, "--labels names the classes of --from; the data's own labels need no list"),
        (unlabelled is not None and not teacher, "--unlabelled is text for a teacher: add --teacher"),
        (folds == 1, "--folds takes at least 2, or 0 to hold out a tenth of the rows"),
        (folds and convs, "convs take too long to be cross-validated: leave out --folds"),
    ):
        if mistake:
            raise SvdcnnError(message)
    require_int("--folds", folds or 0, 0, _MOST_FOLDS)
    require_positive("--learning-rate", learning_rate)
    if convs and minutes is None and steps is None:
        minutes = MINUTES_FOR_TAUGHT_CONVS if teacher else MINUTES_FOR_CONVS
    run = TrainingRun(output, minutes=minutes, steps=steps, seed=seed, progress=progress, on_note=on_note)
    if teacher:
        from svdcnn.training.teacher import Teacher
    if convs:
        from svdcnn.export.size import int8_size
        from svdcnn.training.neural import network, recipes, train

        chosen = recipes.choose_recipe(recipe, learning_rate, teacher, arch)
        shape = network.Shape(arch, depth, width, length, norm, limit)
    elif under_torchrun():
        run.warn("a table trains in one process: for torchrun to help, train convs with --arch svdcnn-ngram")

    corpus = as_corpus(as_corpus(data, **source.reading) if source else data, multi_label=multi_label)
    if teacher and corpus.multi_label:
        raise SvdcnnError("a teacher gives one label a text: leave out --teacher or --multi-label")
    columns: dict[str, Any] = {"text_columns": corpus.text_columns, "label_column": corpus.label_column}
    others = {
        name: as_corpus(given, multi_label=corpus.multi_label or name != "test", **columns)
        for name, given in (("test", test), ("unlabelled", unlabelled), ("off_topic", off_topic))
        if given is not None
    }
    run.check_output(file.path for file in (corpus, *others.values()))
    progress("reading", 0, 1)
    whole = read_dataset(corpus, seed, known=source.config.labels if source else (), **others)
    run.warn(*whole.notes)
    if teacher and not convs and whole.train.first(MOST_CHARACTERS) is not whole.train:
        run.warn("a table learns more from a file this large without a teacher, so the teacher is left out")
        teacher = False
    credit = source.credit if source else ""
    # What the file holds beside the model. Padded, so that the usual names of columns do not change its size.
    extra = f"{json.dumps([*columns.values()], ensure_ascii=False):100}{credit}"

    with threadpool_limits(1, "blas"):  # for NumPy one thread is as fast, and always sums in one order
        if source:
            config = fine_tune.config_from(source, whole, length or TABLE_LENGTH, run.warn)
        elif convs:
            config = shape.config(run, whole, chosen, extra, teacher)
        else:
            config = table_config(whole.train, whole.labels, length, limit, extra, taught=teacher)
        splitter = Splitter(whole, config, redact)
        run.warn(*splitter.notes)
        encoder = Teacher(run, teacher_model, whole.train.texts) if teacher else None
        distiller = None
        if teacher or learns_english(whole.train, config):  # convs alone learn what a table has labelled
            table = config if config.ngrams else table_config(whole.train, whole.labels, length, taught=True)
            distiller = Distiller(run, table, splitter.everything, encoder, convs)
        trainer = Trainer(run, config, distiller, source, learning_rate)
        trained = train.train_network(trainer, splitter, chosen) if convs else trainer.train(splitter, folds)
        trained = trainer.with_gates(trained, splitter)
        evaluation = trainer.evaluate(trained, splitter)
        judges = () if source else trained.validated  # a checkpoint may have learnt the wrong labels too
        suspects, conflicts = find_label_errors(run, whole, config, splitter.hashes, judges)

    learnt = remembered(trained.learnt.hashes, source)
    checkpoint = trained.checkpoint.replace(learnt=learnt, credit=credit, **columns)
    size, precision = int8_size(checkpoint) if convs else (table_bytes(config, extra), "int8")
    if size > DEFAULT_SIZE and not limit and not convs:
        run.warn(f"the file is over a megabyte, at {format_size(size)}, to hold {len(whole.labels):,} labels")
    run.write(checkpoint)
    return Training(
        path=run.output,
        name=config.name,
        labels=whole.labels,
        length=config.length,
        parameters=checkpoint.parameters,
        exported_bytes=size,
        precision=precision,
        threshold=checkpoint.threshold,
        teacher=encoder.name if encoder else None,
        teacher_accuracy=float(np.mean(distiller.accuracies)) if distiller and encoder else None,
        rows=len(trained.learnt.train),
        steps=trained.steps,
        seconds=run.elapsed(),
        history=trained.history,
        evaluation=evaluation,
        notes=tuple(run.notes),
        multi_label=corpus.multi_label,
        folds=len(trained.validated) if trained.validated[1:] else 0,
        suspects=suspects,
        conflicts=conflicts,
    ).holding(checkpoint)


@dataclass
class Trainer:
    """Trains the table and the gate of `config`, alone or for convs to read, and scores the result."""

    run: TrainingRun
    config: Config
    distiller: Distiller | None = None
    source: Checkpoint | None = None
    learning_rate: float | None = None
    sharpness: float = _SHARPNESSES[0]

    def train(self, splitter: Splitter, folds: int | None) -> Trained:
        """Fit once without each fold, whose logits calibrate and score, and once on every row."""
        whole = splitter.everything
        folds = _FOLDS * _is_small(whole) if folds is None else folds
        if folds and len(whole.train) * len(whole.labels) > _MOST_SCORES:
            raise SvdcnnError(f"--folds is for up to {_MOST_SCORES:,} rows times labels: leave it out")
        first, *rest = splitter.folds(folds) if folds else [splitter.holdout()]
        # Under --minutes the model comes first. One fold makes a usable one, and the others only score it.
        fits = [(first, self.fit(first, "validating"))]
        if has_many_labels(self.config):
            sharper = replace(self, sharpness=_SHARPNESSES[1]).fit_in_time(first, "validating again")
            if sharper and sharper.history[-1].accuracy > fits[0][1].history[-1].accuracy:
                fits, self.sharpness = [(first, sharper)], _SHARPNESSES[1]
        final = self.fit_in_time(whole, "training")
        for number, fold in enumerate(rest, 2):
            if fit := self.fit_in_time(fold, f"validating, fold {number} of {folds}"):
                fits.append((fold, fit))
        learnt, last = (whole, final) if final else fits[0]
        logits = [np.concatenate([fit.model.logits(fold.validation.texts) for fold, fit in fits])]
        classes = np.concatenate([fold.validation.classes for fold, _ in fits])
        kept = fine_tune.kept_calibration(self.source, whole) if self.source else None
        calibrated = (kept or Calibration.of(self.config.task, logits, classes, table=True)).applied
        validated, history = [(fold, calibrated(fit.model)) for fold, fit in fits], fits[0][1].history
        return Trained(calibrated(last.model), learnt, validated, last.steps, history, last.finished)

    def fit(self, split: Dataset, task: str, head: Floats | None = None) -> Fit:
        """Fit the table to the split's training rows. A given `head` stays as it is."""
        config, train = replace(self.config, arch="ngram", stages=(), gate=None), split.train
        start, rehearsal = fresh_table(config, train, self.run.seed), None
        if self.source and self.source.config.ngrams:
            start, rehearsal = fine_tune.starting_from(self.source.table, config, train, self.run.seed)
        start = start if head is None else replace(start, head=head)
        tuning = Tuning(self.learning_rate, self.sharpness, fixed_head=head is not None)
        if self.distiller and self.distiller.helps(split, rehearsal):
            return self.distiller.fit(start, split, task, tuning, rehearsal)
        return fit_table(self.run, start, train, task, tuning, split.validation, rehearsal)

    def fit_in_time(self, split: Dataset, task: str, head: Floats | None = None) -> Fit | None:
        """Return a finished fit, or None if the minutes do not allow one."""
        if not self.run.out_of_time() and (fit := self.fit(split, task, head)).finished:
            return fit
        undone = "validating further" if split.validation else "learning the held-out rows"
        self.run.warn(f"--minutes left no time for {undone}")
        return None

    def with_gates(self, trained: Trained, splitter: Splitter) -> Trained:
        """Give each model a gate that has learnt only the rows that the model did."""
        if not self.config.gate:
            return trained
        splits = [split for split, _ in trained.validated]
        splits = splitter.folds(_FOLDS) if len(splits) == 1 and _is_small(splitter.whole) else splits
        gates = GateTrainer(self.run, self.config, splits, self.source.table.gate if self.source else None)
        validated = [(split, model.with_gate(gates.gate(split, model))) for split, model in trained.validated]
        final = trained.checkpoint.with_gate(gates.gate(trained.learnt, trained.checkpoint))
        return replace(trained, checkpoint=final, validated=validated)

    def evaluate(self, trained: Trained, splitter: Splitter) -> Evaluation:
        """Score the model beside its baseline, and refuse one that --minutes left too little training."""
        run, config, final, test = self.run, self.config, trained.checkpoint, splitter.whole.test
        run.progress("scoring", 0, 1)
        name = "cross-validation" if trained.validated[1:] else "validation"
        parts = [(split, model, split.validation.scored(name)) for split, model in trained.validated]
        if test:
            parts = [(trained.learnt, final, test)]
            run.warn(*overlap(splitter.hashes, config, test.texts))
        if self.source:
            run.warn(*learnt_by(self.source, [text for _, _, scored in parts for text in scored.texts]))
        answers, baseline = Answers(final.task), Answers(final.task)
        for split, model, scored in parts:
            answers.add(scored, model.logits if config.is_table and not test else _int8_logits(model))
            texts, members = split.train.texts, split.train.members(len(config.labels))
            tfidf = Tfidf(texts, members, config.multi_label, run.affordable(CHARACTERS) // len(parts))
            baseline.add(scored, tfidf.logits)
            run.warn(*tfidf.notes)
        found = answers.evaluation(baseline.scores())
        accuracy, rival = found.model.accuracy, found.tfidf.accuracy
        if not trained.finished and (accuracy < _FAR_BEHIND * rival or accuracy <= found.majority < 1):
            raise SvdcnnError(
                f"time ran out with the model at {accuracy:.1%}, TF-IDF at {rival:.1%} and the commonest "
                f"label at {found.majority:.1%}, so nothing was written: give it more --minutes"
            )
        if config.ngrams and config.stages:
            _, model, scored = parts[0]
            table, convs = (Answers(final.task).add(scored, _int8_logits(part)) for part in model.branches())
            found = replace(found, table=table.scores(), convs=convs.scores())
        return found


def _is_small(whole: Dataset) -> bool:
    return len(whole.train) <= FEW_ROWS and whole.train.first(_FEW_CHARACTERS) is whole.train


def _int8_logits(checkpoint: Checkpoint) -> Logits:
    from svdcnn.export.pipeline import classifier_for

    return classifier_for(checkpoint, int8=True).logits_many
