"""Train a network with convs: its table first, if it has one, then the convs, and then calibrate both."""

import random
from dataclasses import replace

import numpy as np

from svdcnn.corpus import Row
from svdcnn.corpus.augment import mistyped
from svdcnn.evaluation.held_out import CHARACTERS, Tfidf
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.export import pipeline
from svdcnn.export.check import COUNT, by_turns
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Config
from svdcnn.models.network import Network
from svdcnn.models.ngram import NgramTable
from svdcnn.models.weights import relabelled, restore
from svdcnn.training.calibration import Calibration, best_temperature
from svdcnn.training.dataset import Dataset, Examples, Splitter, joined
from svdcnn.training.fine_tune import kept_calibration
from svdcnn.training.neural.batches import Labeller
from svdcnn.training.neural.fit import State, fit
from svdcnn.training.neural.learners import first_learner, learner_for
from svdcnn.training.neural.network import starting_network
from svdcnn.training.neural.recipes import NOISE, Recipe, beside_a_table
from svdcnn.training.run import Trained, TrainingRun
from svdcnn.training.train import Trainer

_REHEARSED = 50  # texts for each label


def train_network(trainer: Trainer, splitter: Splitter, recipe: Recipe) -> Trained:
    run, config, source = trainer.run, replace(trainer.config, gate=None), trainer.source
    whole, split = splitter.everything, splitter.holdout()
    model = relabelled(source, config) if source else starting_network(config, whole.train, recipe, run.seed)
    studied, final, kept = split.train, None, kept_calibration(source, whole) if source else None
    if config.ngrams:
        table = trainer.fit(split, "training the table")
        # Under the same head, so that the columns keep their meaning for the convs.
        final = trainer.fit_in_time(whole, "training the table on every row", table.model.head)
    if trainer.distiller and trainer.distiller.teacher:
        guide = Trainer(run, trainer.distiller.config, trainer.distiller)
        studied = (table if config.ngrams else guide.fit(split, "labelling the variants")).examples
    if source and kept:
        studied = joined([studied, _rehearsal(source, whole)], len(config.labels))
    dataset = replace(split, train=studied)
    if config.ngrams:
        initial = model.state_dict()
        network, state = fit_convs(run, model, table.model, dataset, recipe, fresh=not source)
    else:
        usual = studied.usual_length(config.length)
        learner = (learner_for if source else first_learner)(model, usual, recipe)
        if not recipe.published:  # with no table it has no gate, so it learns noise itself
            recipe = replace(recipe, noise=NOISE)
        elif whole.off_topic:
            run.warn("the paper's recipe does not learn from --off-topic")
        # An SVM's scores are no probabilities of several labels.
        labeller = tfidf_labeller(config, dataset) if recipe.augment and not config.multi_label else None
        initial, state = learner.network().state_dict(), fit(run, learner, dataset, recipe, labeller)
        network = restore(config, state.best)

    run.progress("calibrating", 0, 1)
    calibration = kept or calibration_of(network, split)
    validated = last = calibrated(Checkpoint(network, initial=initial), split, calibration)
    if final:
        last = calibrated(Checkpoint(with_table(network, final.model), initial=initial), split, calibration)
    learnt = split if last is validated else whole
    return Trained(last, learnt, [(split, validated)], state.step, tuple(state.history), state.finished)


def fit_convs(
    run: TrainingRun, model: Network, table: NgramTable, dataset: Dataset, recipe: Recipe, *, fresh: bool
) -> tuple[Network, State]:
    """Train the convs on a frozen table, which supplies half of an augmented text's label."""
    model, usual = with_table(model, table), dataset.train.usual_length(model.config.length)
    model.get_submodule("bag").requires_grad_(False)
    recipe = beside_a_table(recipe, usual, taught=dataset.train.soft_labels is not None)
    learner = learner_for(model, usual, recipe, head_as_is=fresh)
    state = fit(run, learner, dataset, recipe, lambda texts: learner.task.probabilities(table.logits(texts)))
    return restore(model.config, state.best), state


def with_table(model: Network, table: NgramTable) -> Network:
    return restore(model.config, model.state_dict() | table.state_dict())


def tfidf_labeller(config: Config, dataset: Dataset) -> Labeller:
    """Return TF-IDF's probabilities, at the temperature that suits the validation rows."""
    train, held_out, task = dataset.train, dataset.validation, config.task
    tfidf = Tfidf(train.texts, train.members(len(config.labels)), False, 4 * CHARACTERS, words_only=True)
    temperature = best_temperature(task, tfidf.logits(held_out.texts), held_out.classes)
    return lambda texts: task.probabilities(tfidf.logits(texts) / temperature)


def _rehearsal(source: Checkpoint, whole: Dataset) -> Examples:
    """Return made-up texts that the checkpoint gives to the labels which the rows lack."""
    config, sizes, count = source.config, whole.sizes(), min(20_000, _REHEARSED * len(source.config.labels))
    lengths = [min(len(text), config.length) for text in whole.train.texts[:1000]]
    texts = made_up_texts(np.resize(lengths, count), config.alphabet, config.labels)
    best = config.task.decide(pipeline.classifier_for(source).logits_many(texts))
    return whole.train.like(texts, best).take(np.flatnonzero(sizes[best] == 0))


def calibration_of(model: Network, dataset: Dataset) -> Calibration:
    texts, classes = dataset.validation.texts, dataset.validation.classes
    logits = [pipeline.classifier_for(branch).logits_many(texts) for branch in Checkpoint(model).branches()]
    return Calibration.of(model.config.task, logits, classes)


def calibrated(checkpoint: Checkpoint, dataset: Dataset, given: Calibration | None = None) -> Checkpoint:
    """Return a copy with its temperature, its thresholds and its int8 ranges."""
    found = given or calibration_of(checkpoint.model, dataset)
    weighted = checkpoint.weighted(found.weights)
    weighted.model.output_layers()[0].bias.data.add_(found.shift)
    return with_ranges(weighted.replace(threshold=found.threshold, thresholds=found.thresholds), dataset)


def with_ranges(checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
    """Measure the int8 ranges on training texts of every label, some of them mistyped."""
    config, generator = checkpoint.config, random.Random(0)
    pairs = zip(dataset.train.texts[:100_000], dataset.train.first_classes, strict=False)
    texts = [row.text for row in by_turns([Row(text, str(label), 0) for text, label in pairs])[:COUNT]]
    texts += [mistyped(text, generator) for text in texts[::4]]
    # An export drops the channels that these never fire, so a small file's texts do not decide alone.
    lengths = generator.choices(range(config.length), k=max(0, pipeline.FEWEST_TO_DROP - len(texts)))
    return pipeline.with_ranges(checkpoint, texts + made_up_texts(lengths, config.alphabet, config.labels))
