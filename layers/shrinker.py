"""The function behind svdcnn shrink."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.benchmarks.timing import Job, interleave
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.export.pipeline import classifier_for, convert, exported_bytes
from svdcnn.layers.ablation import Ranking
from svdcnn.layers.anatomy import channels_of
from svdcnn.layers.channels import cut
from svdcnn.layers.data import dataset_for, overlaps
from svdcnn.layers.survey import affordable_rows, rank_network
from svdcnn.layers.width_search import channels_to_keep, fitting_config, priorities, require_reachable
from svdcnn.models.checkpoint import Checkpoint, Source, as_checkpoint, path_of
from svdcnn.models.config import Config, GateShape
from svdcnn.models.network import count_parameters
from svdcnn.models.ngram import Gate
from svdcnn.models.weights import outside_gate, restore, without_gate
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.encoder import Floats
from svdcnn.training.batches import Batches
from svdcnn.training.calibration import calibrated, texts_after_training, with_ranges
from svdcnn.training.dataset import Dataset, Scored, with_test
from svdcnn.training.distributed import Ranks
from svdcnn.training.fit import Stage, fit
from svdcnn.training.gate import GateTraining, gate_for, with_gate
from svdcnn.training.learners import learner_for
from svdcnn.training.network import most_bytes, with_rows
from svdcnn.training.recipes import NOISE, Recipe
from svdcnn.training.run import TrainingRun, WithCheckpoint
from svdcnn.training.splits import fingerprints, remembered
from svdcnn.training.table import TableTraining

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
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
    on_note: Callable[[str], None] | None = None,
) -> Shrinking:
    """Remove channels until the int8 export fits `size`, then distil from the original on `data`.

    It ends at `minutes` or `steps`, or else within 10 minutes. A stopped run resumes when called again.
    """
    limit, minutes = parse_size(size), MINUTES if minutes is None and steps is None else minutes
    run = TrainingRun(output, minutes=minutes, steps=steps, seed=seed, progress=progress, on_note=on_note)
    if (method := method.lower()) not in METHODS:
        raise SvdcnnError(f"--method must be {' or '.join(METHODS)}, not {method!r:.40}")
    original = as_checkpoint(checkpoint, labels)
    corpus, tested = (
        as_corpus(data, **original.reading),
        None if test is None else as_corpus(test, **original.reading),
    )
    run.check_output([path_of(checkpoint), corpus.path, tested.path if tested else None])
    gate = _gate_within(original.model.config, limit)
    room = limit - _gate_bytes(original.model.config, gate)
    require_reachable(_ungated(original), room)

    progress("reading", 0, 1)
    dataset = with_test(dataset_for(original.model.config, corpus, seed), tested)
    run.warn(*dataset.notes, *overlaps(original, dataset, dataset.scored.texts))
    run.ranks = Ranks.alone()
    original = original if original.ranges else with_ranges(original, dataset)
    # Whole minutes, so that a resumed run makes the same choices.
    effort = min(1, round(minutes) / _MINUTES_FOR_FULL_EFFORT) if minutes else 1
    ranking, scored, shrunk, taken = None, original, original, 0
    with run.running():
        if exported_bytes(original) <= limit:
            run.warn(f"it already fits in {limit:,} bytes, so its weights are unchanged")
        else:
            if method == "ranked" and channels_of(original.model):
                rows = affordable_rows(original.model, dataset.validation.texts, effort)
                sample = dataset.validation.take(range(min(rows, len(dataset.validation))))
                ranking = rank_network(original, sample, seed, progress)
            progress("choosing channels", 0, 1)
            bare, last_gate = _ungated(original), _gate_of_shape(run, original, gate, dataset)
            config, widths = fitting_config(bare, room, priorities(ranking) if ranking else {})
            scored, shrunk, taken = _recovered(run, dataset, bare, config, widths, effort)
            seen = dataset.train + dataset.validation if config.ngrams else dataset.train
            learnt = remembered(fingerprints(config, seen.texts), original)
            scored, shrunk = (
                with_gate(scored, last_gate),
                replace(with_gate(shrunk, last_gate), learnt=learnt),
            )
        progress("scoring", 0, 1)
        run.write(shrunk)
    before, after = _figures((original, shrunk if dataset.test else scored), dataset.scored)
    if (found := exported_bytes(shrunk)) > limit:  # its weights differ from those that were measured
        run.warn(f"an export has {found:,} bytes, which is over the limit: ask for a little less")
    if before.accuracy - after.accuracy > _LARGE_LOSS:
        run.warn(f"accuracy fell to {after.accuracy:.1%} after {taken:,} steps: try more --minutes")
    return Shrinking(
        path=run.output,
        name=original.model.config.name,
        limit=limit,
        method=method,
        split=dataset.scored.split,
        before=before,
        after=after,
        ranking=ranking,
        steps=taken,
        seconds=run.elapsed(),
        notes=tuple(run.notes),
    ).holding(shrunk)


def _ungated(checkpoint: Checkpoint) -> Checkpoint:
    return replace(checkpoint, model=without_gate(checkpoint.model), initial=outside_gate(checkpoint.initial))


def _gate_within(config: Config, limit: int) -> GateShape | None:
    """Its own, while that is a small part of the size."""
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
    config = original.model.config
    if shape == config.gate:
        return getattr(original.model, "gate", None)
    run.warn("its gate against off-topic text is learnt again, smaller, without any --off-topic examples")
    return GateTraining(replace(config, gate=shape), [dataset], run.seed).gate(dataset)


def _recovered(
    run: TrainingRun,
    dataset: Dataset,
    original: Checkpoint,
    config: Config,
    widths: Mapping[str, int],
    effort: float,
) -> tuple[Checkpoint, Checkpoint, int]:
    """Before it has learnt any validation row, the one to keep, and the steps that it took."""
    model, teacher = original.model, classifier_for(original, int8=True)

    def labeller(texts: Sequence[str]) -> Floats:
        return teacher.task.probabilities(teacher.logits_many(texts))

    usual = dataset.train.usual_length(model.config.length)
    # The cut is made in the learner, whose head does not depend on what the channels make of padding.
    whole = learner_for(restore(model.config, model.state_dict()), usual, _RECOVERY)
    batches = Batches(dataset, whole, _RECOVERY, labeller, run.seed).starting_at(0)
    weighed_on = islice(batches, max(2, int(effort * _BATCHES_TO_WEIGH)))
    kept = channels_to_keep(whole, channels_of(model), widths, weighed_on)
    weights, initial = (
        cut(whole.model.state_dict(), kept),
        cut(original.initial, kept) if original.initial else {},
    )
    if config.ngrams:
        # With other rows every hash changes, so the table is learnt again, under the same head.
        empty = {"bag.table.weight": torch.zeros(config.ngrams.rows, config.ngrams.width)}
        stages = TableTraining(run, dataset, Recipe(), start=0.2, fresh=True, labeller=labeller)
        trained, state = stages.train(restore(config, weights | empty))
        shrunk = replace(original, model=trained, initial=initial and initial | empty, ranges={})
        return *stages.finish(shrunk, dataset, dataset.validation), state.step
    learner = learner_for(restore(config, weights), usual, _RECOVERY, head_as_is=True)
    stage = Stage("recovering", "try a larger size", texts_after=texts_after_training(dataset))
    state = fit(run, learner, dataset, replace(_RECOVERY, noise=NOISE), labeller, stage)
    shrunk = replace(original, model=restore(config, state.best), initial=initial, ranges={})
    shrunk = calibrated(shrunk, dataset)
    return shrunk, shrunk, state.step


def _figures(checkpoints: Sequence[Checkpoint], scored: Scored) -> list[Figures]:
    files = [convert(each, int8=True).content for each in checkpoints]
    classifiers = [*map(Classifier, files)]
    jobs = [Job(each.predict, scored.texts, _TEXTS_TO_TIME) for each in classifiers]
    interleave(jobs)
    return [
        Figures(
            count_parameters(checkpoint.model),
            len(file),
            scored.accuracy(classifier),
            fmean(job.milliseconds),
            {channels.layer: channels.width for channels in channels_of(checkpoint.model)},
        )
        for checkpoint, file, classifier, job in zip(checkpoints, files, classifiers, jobs, strict=True)
    ]
