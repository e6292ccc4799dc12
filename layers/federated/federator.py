"""The function behind svdcnn-federate, and what it shares with the deployed server."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.base.files import refuse_overwriting, require_writable
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.layers.anatomy import channels_of, resized
from svdcnn.layers.channels import share_dropped
from svdcnn.layers.data import dataset_for
from svdcnn.layers.federated.client import client_app, describe
from svdcnn.layers.federated.exchanges import simulated
from svdcnn.layers.federated.messages import Exchange
from svdcnn.layers.federated.partition import MAX_CLIENTS, by_column, dealt
from svdcnn.layers.federated.plans import Plan
from svdcnn.layers.federated.rounds import run_rounds
from svdcnn.layers.federated.server import Round, Server
from svdcnn.layers.survey import classes_given, rank_by_agreement
from svdcnn.models import Checkpoint
from svdcnn.models.predict import encoder_for
from svdcnn.runtime.classifier import Classifier
from svdcnn.training.evaluation import texts_to_score
from svdcnn.training.finish import as_shipped, calibrated
from svdcnn.training.ranks import Ranks
from svdcnn.training.recipes import Recipe
from svdcnn.training.run import STUDENT, Notes, Run
from svdcnn.training.start import fingerprint, learner_for, relabelled

CLIENTS = 10
_RATE, _RATE_FOR_NEW_LABELS = 0.001, 0.003


@dataclass(frozen=True)
class Settings:
    dropout: str = "flat:20"
    rounds: int = 20
    local_steps: int = 10
    learning_rate: float | None = None
    per_round: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        Plan.parse(self.dropout)
        require_int("--rounds", self.rounds, 1, 100_000)
        require_int("--local-steps", self.local_steps, 1, 100_000)
        require_int("--seed", self.seed, 0, 2**32)
        if self.per_round is not None:
            require_int("--per-round", self.per_round, 1, MAX_CLIENTS)
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise SvdcnnError(f"--learning-rate must be above 0, not {self.learning_rate:g}")


@dataclass(frozen=True)
class Federation:
    path: Path
    name: str
    dropout: str
    widths: Mapping[str, tuple[int, int]]  # by layer that drops channels: how many a client gets, of how many
    parameters_dropped: float  # a fraction
    bytes_down: int  # in the whole run
    bytes_up: int
    accuracy_before: float  # on the validation split, as is each round's score
    rounds: tuple[Round, ...]
    test_accuracy: float | None  # of the int8 export
    notes: tuple[str, ...]


def federate_model(
    checkpoint: str | os.PathLike[str],
    data: Data,
    output: str | os.PathLike[str],
    *,
    dropout: str = Settings.dropout,
    rounds: int = Settings.rounds,
    clients: int | None = None,
    split: str | None = None,
    split_by: str | None = None,
    per_round: int | None = None,
    local_steps: int = Settings.local_steps,
    learning_rate: float | None = None,
    test: Data | None = None,
    labels: Sequence[str] | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
    on_note: Callable[[str], None] | None = None,
) -> Federation:
    """Fine-tune on clients that are simulated from `data`. A stopped run resumes when called again."""
    settings = Settings(dropout, rounds, local_steps, learning_rate, per_round, seed)
    if split_by is not None and (clients, split) != (None, None):
        raise SvdcnnError("--split-by makes a client of each value, so leave out --clients and --split")
    corpus, tested, warn = as_corpus(data), None if test is None else as_corpus(test), Notes(on_note)
    refuse_overwriting(Path(output), [checkpoint, corpus.path, tested.path if tested else None])
    source = Checkpoint.load(checkpoint, labels=labels)
    run = begin(source, corpus, Path(output), seed, progress, warn)
    scored, answers = texts_to_score(run.dataset, tested)
    warn(*(tested.notes if tested else ()), *answers.notes)
    train, count = run.dataset.train, CLIENTS if clients is None else clients
    owned = (
        dealt(train, count, (split or "even").lower(), seed)
        if split_by is None
        else by_column(train, corpus, split_by)
    )
    exchange = simulated(client_app(lambda context, _: owned[int(context.node_config["partition-id"])]))
    done = serve(run, source, settings, exchange, lambda: range(len(owned)), (clients, split, split_by))
    if tested:
        given = classes_given(Classifier(as_shipped(Checkpoint.load(output))), scored)
        done = replace(done, test_accuracy=answers.accuracy(given.tolist()))
    return replace(done, notes=tuple(warn.heard))


def begin(source: Checkpoint, data: Data, output: Path, seed: int, progress: Progress, warn: Notes) -> Run:
    require_writable(output)
    progress("reading", 0, 1)
    dataset = dataset_for(source.model.config.labels, as_corpus(data), seed, add_new=True)
    warn(*dataset.notes)
    return Run(dataset, seed, Ranks.alone(), progress, warn, time.monotonic(), None, None, output)


def serve(
    run: Run,
    source: Checkpoint,
    settings: Settings,
    exchange: Exchange,
    clients: Callable[[], Sequence[int]],
    population: object = None,
) -> Federation:
    """`clients` lists those that can be reached now. A saved run resumes only for the same `population`."""
    dataset, held_out = run.dataset, run.dataset.validation
    model = relabelled(source.model, dataset, run.warn)

    rank = partial(rank_by_agreement, source.model, held_out.texts, run.seed, run.progress)
    widths = Plan.parse(settings.dropout).widths([it for it in channels_of(model) if not it.residual], rank)
    usual, ids = dataset.train.usual_length(model.config.length), [*map(encoder_for(model), held_out.texts)]
    scratch = run.scratch(STUDENT, fingerprint(model), model.config, settings, population)
    # Its weights are what is federated: their head does not depend on what a sub-model makes of padding.
    learner = learner_for(model, usual, Recipe(), fresh=False)

    def accuracy() -> float:
        if not (logits := learner.logits(ids)).isfinite().all():
            raise SvdcnnError("the network's logits overflow")
        return float(np.mean(logits.argmax(1).numpy() == held_out.classes))

    new_labels = model.config != source.model.config
    submodel = describe(
        resized(model, {it.layer: width for it, width in widths.items()}), usual, new_labels=new_labels
    )
    rate = settings.learning_rate or (_RATE_FOR_NEW_LABELS if new_labels else _RATE)
    pace = settings.rounds, settings.local_steps, rate, settings.per_round
    server = Server(model, widths, submodel, accuracy, exchange, run.warn, *pace, run.seed)
    before = accuracy()
    rounds = run_rounds(run, server, scratch, clients)
    if rounds[-1].score < before:
        run.warn(f"validation accuracy fell from {before:.1%}: try a lower --learning-rate, or less dropout")
    run.progress("calibrating", 0, 1)
    initial = {} if new_labels else source.initial  # whose head would not fit
    calibrated(Checkpoint(learner.network(), initial=initial, credit=source.credit), dataset).save(run.output)
    run.remove_scratch()
    return Federation(
        path=run.output,
        name=model.config.name,
        dropout=settings.dropout,
        widths={it.layer: (width, it.width) for it, width in widths.items()},
        parameters_dropped=share_dropped(model, widths),
        bytes_down=sum(each.bytes_down for each in rounds),
        bytes_up=sum(each.bytes_up for each in rounds),
        accuracy_before=before,
        rounds=tuple(rounds),
        test_accuracy=None,
        notes=(),
    )
