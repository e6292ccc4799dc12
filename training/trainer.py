"""The function behind svdcnn-train."""

import hashlib
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import torch

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.base.files import refuse_overwriting, require_writable
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.corpus import Corpus
from svdcnn.corpus.reader import as_corpus
from svdcnn.models import Checkpoint, Config
from svdcnn.models.network import Network, count_parameters
from svdcnn.models.predict import encoder_for
from svdcnn.models.weights import restore
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.samples import sample_rows
from svdcnn.runtime.scoring import Answers
from svdcnn.training.batches import Batches
from svdcnn.training.dataset import Dataset, read_dataset
from svdcnn.training.evaluation import Evaluation, evaluate
from svdcnn.training.finish import as_shipped, calibrated
from svdcnn.training.loop import Budget, Loop
from svdcnn.training.recipes import Recipe, choose_recipe
from svdcnn.training.shape import Shape
from svdcnn.training.start import fresh_network, learner_for, relabelled
from svdcnn.training.state import Point, SavedRun, State
from svdcnn.training.tfidf import Tfidf

MINUTES = 10.0
MAX_TEST_ROWS = 50_000
_TFIDF_CHARACTERS = 30_000_000  # or a tenth of that for each minute, if that is less


@dataclass(frozen=True)
class Training:
    path: Path
    name: str
    labels: tuple[str, ...]
    length: int
    parameters: int
    exported_bytes: int  # of the .tflite file that was scored
    precision: str
    rows: int
    steps: int
    seconds: float
    history: tuple[Point, ...]
    evaluation: Evaluation
    notes: tuple[str, ...]


def train_model(
    data: str | os.PathLike[str] | Corpus,
    output: str | os.PathLike[str],
    *,
    test: str | os.PathLike[str] | Corpus | None = None,
    arch: str | None = None,
    depth: int | None = None,
    width: float | None = None,
    length: int | None = None,
    start_from: str | os.PathLike[str] | None = None,
    labels: Sequence[str] | None = None,
    recipe: str = "default",
    learning_rate: float | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
    on_note: Callable[[str], None] | None = None,
) -> Training:
    """Train on `data`, and write a checkpoint to `output`. A stopped run resumes when called again.

    It ends at `minutes` or `steps`, whichever comes first; with neither, in ten minutes at most.
    `labels` names the classes of `start_from`. `on_note` hears each of the result's notes as it arises.
    """
    started, path, notes = time.monotonic(), Path(output), []

    def warn(message: str) -> None:
        notes.append(message)
        if on_note:
            on_note(message)

    chosen, shape = choose_recipe(recipe, learning_rate), Shape(arch, depth, width, length)
    minutes = _check_budget(minutes, steps, seed)
    if start_from and shape != Shape():
        raise SvdcnnError("--from fixes the network, so leave out --arch, --depth, --width and --length")
    if labels and not start_from:
        raise SvdcnnError("--labels names the classes of --from; the data's own labels need no list")
    corpus, tested = as_corpus(data), as_corpus(test) if test else None
    refuse_overwriting(path, [corpus.path, tested.path if tested else None])
    require_writable(path)
    source = Checkpoint.load(start_from, labels=labels) if start_from else None

    progress("reading", 0, 1)
    dataset = read_dataset(corpus, seed)
    scored, answers = _scored_texts(dataset, tested)
    for message in (*dataset.notes, *(tested.notes if tested else ()), *answers.notes):
        warn(message)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = (
            relabelled(source.model, dataset, warn)
            if source
            else fresh_network(_config(shape, dataset, chosen))
        )
        learner = learner_for(model, dataset, chosen, fresh=source is None)
        initial = learner.network().state_dict()
        learner.to("cuda" if torch.cuda.is_available() else "cpu")
        optimizer = chosen.optimizer(learner)

        progress("fitting TF-IDF", 0, 1)
        tfidf = Tfidf(dataset, int(_TFIDF_CHARACTERS * min(1, (minutes or MINUTES) / 10)))
        if tfidf.rows < len(dataset.train):
            warn(f"to save time, TF-IDF learnt from {tfidf.rows:,} of the {len(dataset.train):,} rows")
        saved = SavedRun(
            path.with_name(f"{path.name}.resume"), _key(dataset, model, chosen, seed), learner, optimizer
        )
        state = _resumed(saved, warn)
        encode, held_out = encoder_for(model), dataset.validation
        batches = Batches(dataset, encode, chosen, tfidf, seed)
        most = steps or max(chosen.fewest_steps, math.ceil(chosen.epochs * batches.in_epoch))
        budget = Budget(most, minutes and 60 * minutes, started, 2 * (len(held_out) + len(scored)))
        earlier = state.seconds
        loop = Loop(
            learner,
            optimizer,
            chosen,
            batches,
            [*map(encode, held_out.texts)],
            held_out.classes,
            saved,
            seed,
            warn,
        )
        loop.run(state, budget, progress)

    progress("calibrating and scoring", 0, 1)
    best = Checkpoint(
        restore(model.config, state.best), initial=initial, credit=source.credit if source else ""
    )
    checkpoint = calibrated(best, dataset)
    checkpoint.save(path)
    saved.path.unlink(missing_ok=True)
    content = as_shipped(checkpoint)
    classifier = Classifier(content)
    return Training(
        path=path,
        name=model.config.name,
        labels=dataset.labels,
        length=model.config.length,
        parameters=count_parameters(model),
        exported_bytes=len(content),
        precision=classifier.manifest.precision,
        rows=len(dataset.train),
        steps=state.step,
        history=tuple(state.history),
        evaluation=evaluate("test" if tested else "validation", scored, answers, classifier, tfidf),
        seconds=earlier + time.monotonic() - started,
        notes=tuple(notes),
    )


def _check_budget(minutes: float | None, steps: int | None, seed: int) -> float | None:
    require_int("--seed", seed, 0, 2**32)
    if steps is not None:
        require_int("--steps", steps, 1, 10**9)
    if minutes is not None and not 0 < minutes < math.inf:
        raise SvdcnnError(f"--minutes must be above 0, not {minutes:g}")
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise SvdcnnError("training runs in one process: start it without torchrun")
    return MINUTES if minutes is None and steps is None else minutes


def _config(shape: Shape, dataset: Dataset, recipe: Recipe) -> Config:
    return shape.fitted(dataset) if recipe.augment else shape.published(dataset)


def _scored_texts(dataset: Dataset, test: Corpus | None) -> tuple[Sequence[str], Answers]:
    if test is None:
        return dataset.validation.texts, Answers(dataset.validation.classes.tolist())
    rows = sample_rows(test, MAX_TEST_ROWS)
    answers = Answers.of(rows, dataset.labels, test.path)
    if not answers.known:
        raise SvdcnnError(f"{test.path} has none of the training labels, such as {dataset.labels[0]!r}")
    return [row.text for row in rows], answers


def _key(dataset: Dataset, model: Network, recipe: Recipe, seed: int) -> str:
    key = hashlib.sha256(
        ascii((metadata.version("svdcnn"), dataset.digest, model.config, recipe, seed)).encode()
    )
    key.update(
        next(model.parameters()).detach().cpu().numpy().tobytes()
    )  # which tells one --from from another
    return key.hexdigest()


def _resumed(saved: SavedRun, warn: Callable[[str], None]) -> State:
    if not saved.path.exists():
        return State()
    try:
        state = saved.load()
    except SvdcnnError as error:
        warn(f"{error}, so this run starts afresh")
        return State()
    warn(f"resuming from {saved.path}, {state.fraction:.0%} of the way")
    return state
