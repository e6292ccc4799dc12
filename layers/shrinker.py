"""The function behind svdcnn-layers --shrink-to."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.files import refuse_overwriting, require_writable
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.benchmarks.timing import Job, interleave
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.export.convert import WRITERS
from svdcnn.layers.ablation import Ranking
from svdcnn.layers.anatomy import channels_of, resized
from svdcnn.layers.channels import cut
from svdcnn.layers.data import dataset_for
from svdcnn.layers.fitting import fitting_widths, priorities, require_reachable
from svdcnn.layers.pruning import channels_to_keep
from svdcnn.layers.survey import affordable_rows, classes_given, logits_of, rank_network
from svdcnn.models import Checkpoint
from svdcnn.models.network import count_parameters
from svdcnn.models.predict import encoder_for
from svdcnn.models.weights import restore
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.scoring import Answers
from svdcnn.training.batches import Batches
from svdcnn.training.evaluation import texts_to_score
from svdcnn.training.finish import TEXTS_TO_FINISH, as_shipped, calibrated, with_ranges
from svdcnn.training.loop import Budget, Loop
from svdcnn.training.ranks import Ranks
from svdcnn.training.recipes import Recipe
from svdcnn.training.run import STUDENT, Notes, Run, seconds_allowed
from svdcnn.training.start import fingerprint, learner_for
from svdcnn.training.temperature import softmax

MINUTES = 10.0
METHODS = ("ranked", "even")
_RECOVERY = Recipe(learning_rate=0.004)
_MINUTES_FOR_FULL_EFFORT = 30  # with fewer, it ranks on fewer rows and weighs channels on fewer batches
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
class Shrinking:
    path: Path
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
    checkpoint: str | os.PathLike[str],
    data: Data,
    output: str | os.PathLike[str],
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
    started, path, warn, limit = time.monotonic(), Path(output), Notes(on_note), parse_size(size)
    seconds = seconds_allowed(minutes, steps, seed, MINUTES)
    if (method := method.lower()) not in METHODS:
        raise SvdcnnError(f"--method must be {' or '.join(METHODS)}, not {method!r:.40}")
    corpus, tested = as_corpus(data), None if test is None else as_corpus(test)
    refuse_overwriting(path, [checkpoint, corpus.path, tested.path if tested else None])
    require_writable(path)
    original = Checkpoint.load(checkpoint, labels=labels)
    require_reachable(original, limit)

    progress("reading", 0, 1)
    dataset = dataset_for(original.model.config.labels, corpus, seed)
    scored, answers = texts_to_score(dataset, tested)
    warn(*dataset.notes, *(tested.notes if tested else ()), *answers.notes)
    original = original if original.ranges else with_ranges(original, dataset)
    run = Run(dataset, seed, Ranks.alone(), progress, warn, started, seconds, steps, path)
    # Whole minutes, so that a resumed run makes the same choices.
    effort = min(1, round(seconds / 60) / _MINUTES_FOR_FULL_EFFORT) if seconds else 1
    ranking, shrunk, taken = None, original, 0
    if _larger_export(original) <= limit:
        warn(f"it already fits in {limit:,} bytes, so its weights are unchanged")
    else:
        if method == "ranked":
            rows = affordable_rows(original.model, dataset.validation.texts, effort)
            sample = dataset.validation.take(range(min(rows, len(dataset.validation))))
            ranking = rank_network(original, sample, seed, progress)
        progress("choosing channels", 0, 1)
        widths = fitting_widths(original, limit, priorities(ranking) if ranking else {})
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            shrunk, taken = _recovered(run, original, widths, effort, len(scored))
    progress("scoring", 0, 1)
    shrunk.save(path)
    run.remove_scratch()
    before, after = _figures((original, shrunk), scored, answers)
    if _larger_export(shrunk) > limit:  # its weights differ from those that the size was measured with
        warn(
            f"an export has {_larger_export(shrunk):,} bytes, which is over the limit: ask for a little less"
        )
    if before.accuracy - after.accuracy > _LARGE_LOSS:
        warn(f"accuracy fell to {after.accuracy:.1%} after {taken:,} steps: try more --minutes")
    return Shrinking(
        path=path,
        name=original.model.config.name,
        limit=limit,
        method=method,
        split="test" if tested else "validation",
        before=before,
        after=after,
        ranking=ranking,
        steps=taken,
        seconds=run.elapsed(),
        notes=tuple(warn.heard),
    )


def _recovered(
    run: Run, original: Checkpoint, widths: Mapping[str, int], effort: float, scored: int
) -> tuple[Checkpoint, int]:
    """Also returns the steps that it took."""
    model, dataset, teacher = original.model, run.dataset, Classifier(as_shipped(original))

    def labeller(texts: Sequence[str]) -> Floats:
        return softmax(logits_of(teacher, texts))

    usual, config = dataset.train.usual_length(model.config.length), resized(model, widths)
    batches = Batches(dataset, encoder_for(model), _RECOVERY, labeller, run.seed)
    # The cut is made in the learner, whose head does not depend on what the channels make of padding.
    whole = learner_for(restore(model.config, model.state_dict()), usual, _RECOVERY, fresh=False)
    weighed_on = islice(batches.starting_at(0), max(2, int(effort * _BATCHES_TO_WEIGH)))
    kept = channels_to_keep(whole, channels_of(model), widths, weighed_on)
    learner = learner_for(restore(config, cut(whole.model.state_dict(), kept)), usual, _RECOVERY, fresh=True)
    scratch = run.scratch(STUDENT, config, _RECOVERY, fingerprint(learner.model))
    after = TEXTS_TO_FINISH + 2 * (len(dataset.validation) + scored)
    loop = Loop(run, learner, batches, scratch, "try a larger size")
    state = loop.finish("recovering", Budget(run.steps, run.seconds, after))
    initial = cut(original.initial, kept) if original.initial else {}
    shrunk = replace(original, model=restore(config, state.best), initial=initial, ranges={})
    return calibrated(shrunk, dataset), state.step


def _larger_export(checkpoint: Checkpoint) -> int:
    return max(len(as_shipped(checkpoint, format)) for format in WRITERS)


def _figures(checkpoints: Sequence[Checkpoint], texts: Sequence[str], answers: Answers) -> list[Figures]:
    files = [*map(as_shipped, checkpoints)]
    classifiers = [*map(Classifier, files)]
    jobs = [Job(each.predict, texts, _TEXTS_TO_TIME) for each in classifiers]
    interleave(jobs)
    return [
        Figures(
            count_parameters(checkpoint.model),
            len(file),
            answers.accuracy(classes_given(classifier, texts).tolist()) or 0.0,
            fmean(job.milliseconds),
            {channels.layer: channels.width for channels in channels_of(checkpoint.model)},
        )
        for checkpoint, file, classifier, job in zip(checkpoints, files, classifiers, jobs, strict=True)
    ]
