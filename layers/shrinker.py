"""The function behind svdcnn shrink."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import Progress, counted, no_progress
from svdcnn.benchmarks.timing import Job, interleave
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.evaluation.held_out import Scored
from svdcnn.evaluation.scoring import some
from svdcnn.export.pipeline import classifier_for, convert, exported_bytes
from svdcnn.export.size import most_bytes
from svdcnn.layers.ablation import Ranking
from svdcnn.layers.anatomy import channels_of
from svdcnn.layers.channels import cut
from svdcnn.layers.data import overlaps, splitter_for
from svdcnn.layers.survey import affordable_rows, rank_network
from svdcnn.layers.width_search import channels_to_keep, fitting_config, priorities, require_reachable
from svdcnn.models.checkpoint import Checkpoint, Source, WithCheckpoint, as_checkpoint, path_of, remembered
from svdcnn.models.config import Config, GateShape
from svdcnn.models.ngram import Gate
from svdcnn.models.weights import restore
from svdcnn.runtime.classifier import Classifier
from svdcnn.training.calibration import Calibration
from svdcnn.training.dataset import Dataset, with_test
from svdcnn.training.distil import Distiller
from svdcnn.training.features import gate_for, learns_english, with_rows
from svdcnn.training.neural.batches import Batches, Labeller
from svdcnn.training.neural.fit import fit
from svdcnn.training.neural.learners import learner_for
from svdcnn.training.neural.recipes import NOISE, Recipe
from svdcnn.training.neural.train import calibrated, calibration_of, fit_convs, with_ranges, with_table
from svdcnn.training.off_topic import GateTrainer
from svdcnn.training.run import TrainingRun
from svdcnn.training.train import Trainer

MINUTES = 10.0
METHODS = ("ranked", "even")
_RECOVERY = Recipe(learning_rate=0.004)
_MINUTES_FOR_FULL_EFFORT = 30  # with fewer, it ranks on fewer rows and weighs channels on fewer batches
_GATE_SHARE = 0.05  # of the size, at most
_LARGE_LOSS = 0.05
_BATCHES_TO_WEIGH, _TEXTS_TO_TIME = 48, 300


@dataclass(frozen=True)
class Figures:
    """Of the .tflite file that `svdcnn-export --int8` writes."""

    parameters: int
    exported_bytes: int
    accuracy: float
    milliseconds: float
    widths: Mapping[str, int]  # by layer


@dataclass(frozen=True)
class Shrinking(WithCheckpoint):
    path: Path | None  # None if nothing was written
    name: str
    limit: int
    method: str
    split: str  # validation or test
    before: Figures
    after: Figures
    ranking: Ranking | None
    steps: int
    seconds: float
    notes: tuple[str, ...]


def shrink_model(
    checkpoint: Source,
    data: Data,
    output: str | os.PathLike[str] | None,
    size: str | int,
    *,
    method: str = METHODS[0],
    test: Data | None = None,
    labels: Sequence[str] | None = None,
    redact: bool = True,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
    on_note: Callable[[str], None] | None = None,
) -> Shrinking:
    """Remove rows and channels until the int8 export fits `size`, and then train it again on `data`.

    Convs end at `minutes` or `steps`, or else within 10 minutes, and a stopped run resumes.
    """
    limit, original = parse_size(size), as_checkpoint(checkpoint, labels)
    minutes = MINUTES if minutes is None and steps is None and not original.config.is_table else minutes
    run = TrainingRun(output, minutes=minutes, steps=steps, seed=seed, progress=progress, on_note=on_note)
    if (method := method.lower()) not in METHODS:
        raise SvdcnnError(f"--method must be {' or '.join(METHODS)}, not {method!r:.40}")
    corpus, tested = (
        as_corpus(data, **original.reading),
        None if test is None else as_corpus(test, **original.reading),
    )
    run.check_output([path_of(checkpoint), corpus.path, tested.path if tested else None])
    gate = _gate_within(original.config, limit)
    room = limit - _gate_bytes(original.config, gate)
    require_reachable(original.with_gate(None), room)

    progress("reading", 0, 1)
    splitter = splitter_for(original.config, corpus, seed, redact=redact)
    dataset = with_test(splitter.holdout(), tested)
    scored = dataset.test or dataset.validation.scored()
    run.warn(*dataset.notes, *overlaps(original, dataset, scored.texts))
    original = original if original.ranges else with_ranges(original, dataset)
    # Whole minutes, so that a resumed run makes the same choices.
    effort = min(1, round(minutes) / _MINUTES_FOR_FULL_EFFORT) if minutes else 1
    ranking, validated, shrunk, taken = None, original, original, 0
    if exported_bytes(original) <= limit:
        run.warn(f"it already fits in {limit:,} bytes, so its weights are unchanged")
    else:
        _require_every_label(dataset, corpus.name)
        if method == "ranked" and channels_of(original.model):
            rows = affordable_rows(original.model, dataset.validation.texts, effort)
            sample = dataset.validation.take(range(min(rows, len(dataset.validation))))
            ranking = rank_network(original, sample, seed, progress)
        progress("choosing channels", 0, 1)
        bare, last_gate = original.with_gate(None), _gate_of_shape(run, original, gate, dataset)
        config, widths = fitting_config(bare, room, priorities(ranking) if ranking else {})
        whole = splitter.everything
        run.warn(*splitter.notes)
        with threadpool_limits(1, "blas"):  # as in training
            validated, shrunk, taken = _recovered(run, dataset, whole, bare, config, widths, effort)
        learnt = remembered((dataset if shrunk is validated else whole).hashes, original)
        validated, shrunk = validated.with_gate(last_gate), shrunk.with_gate(last_gate).replace(learnt=learnt)
    progress("scoring", 0, 1)
    run.write(shrunk)
    before, after = _figures((original, shrunk if dataset.test else validated), scored)
    if (found := exported_bytes(shrunk)) > limit:  # its weights differ from those that were measured
        run.warn(f"an export has {found:,} bytes, which is over the limit: ask for a little less")
    if before.accuracy - after.accuracy > _LARGE_LOSS:
        remedy = "a larger --max-size" if original.config.is_table else "more --minutes"
        run.warn(f"accuracy fell to {after.accuracy:.1%} after {counted(taken, 'step')}: try {remedy}")
    return Shrinking(
        path=run.output,
        name=original.config.name,
        limit=limit,
        method=method,
        split=scored.split,
        before=before,
        after=after,
        ranking=ranking,
        steps=taken,
        seconds=run.elapsed(),
        notes=tuple(run.notes),
    ).holding(shrunk)


def _require_every_label(dataset: Dataset, name: str) -> None:
    sizes = dataset.sizes()
    if absent := [label for label, size in zip(dataset.labels, sizes, strict=True) if not size]:
        raise SvdcnnError(
            f"{name} has no rows of {some(absent)}, which the smaller model would forget: add some"
        )


def _gate_within(config: Config, limit: int) -> GateShape | None:
    """Return its own gate, while that is a small part of the size."""
    if config.ngrams and config.gate and config.gate.rows > _GATE_SHARE * limit:
        return gate_for(config.ngrams, limit)
    return config.gate


def _gate_bytes(config: Config, gate: GateShape | None) -> int:
    if not config.ngrams or not gate:
        return 0
    least = replace(config, ngrams=with_rows(config.ngrams, 0))
    return most_bytes(replace(least, gate=gate)) - most_bytes(replace(least, gate=None))


def _gate_of_shape(
    run: TrainingRun, original: Checkpoint, shape: GateShape | None, dataset: Dataset
) -> Gate | None:
    config = original.config
    if shape == config.gate:
        return original.table.gate if shape else None
    run.warn("its gate against off-topic text is learnt again, smaller, without any --off-topic examples")
    return GateTrainer(run, replace(config, gate=shape), [dataset], None).gate(dataset) if shape else None


def _recovered(
    run: TrainingRun,
    dataset: Dataset,
    whole: Dataset,
    original: Checkpoint,
    config: Config,
    widths: Mapping[str, int],
    effort: float,
) -> tuple[Checkpoint, Checkpoint, int]:
    """Return the model before it has learnt any validation row, the one to keep, and the steps taken."""
    if not config.ngrams:
        return _distilled(run, dataset, original, config, widths, effort)
    # With other rows every hash changes, so the table is learnt again. Convs need their head to stay.
    taught, convs = learns_english(whole.train, config), not config.is_table
    tables = Trainer(run, config, Distiller(run, config, whole, None, convs) if taught else None)
    head = original.table.head if convs else None
    first = tables.fit(dataset, "training the table", head)
    if not first.finished:
        raise SvdcnnError(
            f"time ran out at step {first.steps:,}, so nothing was written: give it more --minutes"
        )
    final = tables.fit_in_time(whole, "training the table on every row", first.model.head)
    models, steps = [fit.model for fit in (first, final) if fit], first.steps
    if config.is_table:
        logits = first.model.logits(dataset.validation.texts)
        calibration = Calibration.of(config.task, [logits], dataset.validation.classes, table=True)
        thresholds = {"threshold": calibration.threshold, "thresholds": calibration.thresholds}
        found = [
            original.replace(model=calibration.applied(model).weights, initial={}, **thresholds)
            for model in models
        ]
        return found[0], found[-1], steps
    weights, initial = _cut(run, dataset, original, widths, effort)
    start = restore(config, {**weights, **first.model.state_dict()})
    network, state = fit_convs(run, start, first.model, dataset, Recipe(), fresh=True)
    calibration, empty = (
        calibration_of(network, dataset),
        {"bag.table.weight": torch.zeros(first.model.table.shape)},
    )
    shrunk = original.replace(initial=initial and initial | empty, ranges={})
    found = [
        calibrated(shrunk.replace(model=with_table(network, model)), dataset, calibration) for model in models
    ]
    return found[0], found[-1], state.step


def _distilled(
    run: TrainingRun,
    dataset: Dataset,
    original: Checkpoint,
    config: Config,
    widths: Mapping[str, int],
    effort: float,
) -> tuple[Checkpoint, Checkpoint, int]:
    weights, initial = _cut(run, dataset, original, widths, effort)
    learner = learner_for(
        restore(config, weights), dataset.train.usual_length(config.length), _RECOVERY, head_as_is=True
    )
    state = fit(run, learner, dataset, replace(_RECOVERY, noise=NOISE), _labeller(original))
    shrunk = calibrated(
        original.replace(model=restore(config, state.best), initial=initial, ranges={}), dataset
    )
    return shrunk, shrunk, state.step


def _labeller(original: Checkpoint) -> Labeller:
    teacher = classifier_for(original, int8=True)
    return lambda texts: teacher.task.probabilities(teacher.logits_many(texts))


def _cut(
    run: TrainingRun, dataset: Dataset, original: Checkpoint, widths: Mapping[str, int], effort: float
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the weights and the initial weights, without the channels that the loss would miss least."""
    model = original.model
    # The cut is made in the learner, whose head does not depend on what the channels make of padding.
    usual = dataset.train.usual_length(model.config.length)
    learner = learner_for(restore(model.config, model.state_dict()), usual, _RECOVERY)
    batches = Batches(dataset, learner, _RECOVERY, _labeller(original), run.seed).starting_at(0)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(run.seed)  # for Char-CNN's dropout
        weighed_on = islice(batches, max(2, int(effort * _BATCHES_TO_WEIGH)))
        kept = channels_to_keep(learner, channels_of(model), widths, weighed_on)
    return cut(learner.model.state_dict(), kept), cut(original.initial, kept) if original.initial else {}


def _figures(checkpoints: Sequence[Checkpoint], scored: Scored) -> list[Figures]:
    files = [convert(each, int8=True).content for each in checkpoints]
    classifiers = [*map(Classifier, files)]
    jobs = [Job(each.predict, scored.texts, _TEXTS_TO_TIME) for each in classifiers]
    interleave(jobs)
    return [
        Figures(
            checkpoint.parameters,
            len(file),
            scored.accuracy(classifier),
            fmean(job.milliseconds),
            {channels.layer: channels.width for channels in channels_of(checkpoint.model)},
        )
        for checkpoint, file, classifier, job in zip(checkpoints, files, classifiers, jobs, strict=True)
    ]
