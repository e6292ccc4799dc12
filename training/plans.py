"""The two ways to train a network and score it: with rows held out, or by cross-validation."""

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import GateShape
from svdcnn.models.network import Network
from svdcnn.models.weights import restore
from svdcnn.training.calibration import calibrated, texts_after_training
from svdcnn.training.cross_validation import FOLDS, CrossValidation, Turn, is_small
from svdcnn.training.dataset import Dataset, Examples
from svdcnn.training.evaluation import Evaluation, Scores, evaluate_file, scores_of
from svdcnn.training.fit import Stage, State, fit
from svdcnn.training.gate import GateTraining, with_gate
from svdcnn.training.learners import NetworkLearner, first_learner, learner_for
from svdcnn.training.lessons import LESSONS_END, lessons_from
from svdcnn.training.recipes import NOISE, PublishedRecipe, Recipe
from svdcnn.training.run import TrainingRun
from svdcnn.training.splits import Splitter, fingerprints, learnt_by, overlap, remembered
from svdcnn.training.table import TableTraining
from svdcnn.training.teacher import Teacher
from svdcnn.training.tfidf import train_baseline, train_labeller

_TOO_FEW_STEPS = 100


@dataclass(frozen=True)
class Outcome:
    checkpoint: Checkpoint
    evaluation: Evaluation
    state: State
    rows: int  # that it learnt
    teacher: Teacher | None = None
    folds: int = 0


@dataclass(frozen=True)
class Plan:
    run: TrainingRun
    splitter: Splitter
    model: Network  # to start from
    gate: GateShape | None
    recipe: Recipe
    source: Checkpoint | None

    def cross_validated(self, count: int) -> Outcome:
        whole, folds = self.splitter.whole, self.splitter.folds(count)
        self._report_overlap([text for fold in folds for text in fold.validation.texts])
        gates = self._gates(folds)
        # Every fold's too, while the clock can still allow for them.
        *by_fold, gate = [
            gates.gate(each) if gates else None for each in (*(() if whole.test else folds), whole)
        ]
        baseline = self._baseline(whole, whole.train) if whole.test else None
        done = CrossValidation(self.run, whole, folds, self._in_turn)
        trained = done.calibration.applied(self._checkpoint(done.model, done.state, whole), whole)
        checkpoint = replace(with_gate(trained, gate), learnt=remembered(self.splitter.prints, self.source))
        self.run.progress("scoring", 0, 1)
        if baseline:
            evaluation = evaluate_file(whole.scored, checkpoint, baseline)
        else:
            evaluation = done.evaluation(self.model.config, by_fold)
        return Outcome(checkpoint, evaluation, done.state, len(whole.train), folds=len(folds))

    def validated(self, taught: bool, teacher_model: str | os.PathLike[str] | None) -> Outcome:
        run, config, whole, dataset = (
            self.run,
            self.model.config,
            self.splitter.whole,
            self.splitter.holdout(),
        )
        self._report_overlap(dataset.validation.texts)
        # A table goes on to learn the validation rows. On a test file, the baseline has learnt them too.
        learnt = whole.train if config.ngrams else dataset.train
        baseline = self._baseline(dataset, learnt if dataset.test else dataset.train)
        gates = self._gates(
            self.splitter.folds(FOLDS) if self.gate and is_small(whole, config) else [dataset]
        )
        gate, last_gate = (gates.gate(dataset), gates.gate(whole)) if gates else (None, None)
        teacher = Teacher(run, dataset, teacher_model, config.length) if taught else None
        lessons = lessons_from(run, teacher, dataset, config.alphabet) if teacher else None
        studied = replace(dataset, train=lessons.train) if lessons else dataset

        if config.ngrams:
            # Reading and reviewing a large file may have taken more than their usual share.
            start = max(LESSONS_END if lessons else 0.2, min(run.elapsed() / run.seconds, 0.9))
            stages = TableTraining(run, studied, self.recipe, start=start, fresh=not self.source)
            model, state = stages.train(copy.deepcopy(self.model))
            held_out = lessons.held_out if lessons else self.splitter.copies_of(dataset.validation)
            validated, last = stages.finish(self._checkpoint(model, state, dataset), dataset, held_out)
            validated, last, prints = (
                with_gate(validated, gate),
                with_gate(last, last_gate),
                self.splitter.prints,
            )
        else:
            stage = Stage(texts_after=texts_after_training(dataset), key=len(studied.train))
            model, state = self._convs(studied, stage)
            validated = last = calibrated(self._checkpoint(model, state, dataset), dataset)
            prints = fingerprints(config, learnt.texts)
        run.progress("scoring", 0, 1)
        evaluation = evaluate_file(dataset.scored, last if dataset.test else validated, baseline)
        checkpoint = replace(last, learnt=remembered(prints, self.source))
        return Outcome(checkpoint, evaluation, state, len(learnt), teacher)

    def _in_turn(self, dataset: Dataset, turn: Turn) -> tuple[Network, State]:
        if not self.model.config.ngrams:
            return self._convs(dataset, turn.until(Stage(), 1))
        stages = TableTraining(self.run, dataset, self.recipe, turn.start, fresh=not self.source, turn=turn)
        return stages.train(copy.deepcopy(self.model))

    def _convs(self, dataset: Dataset, stage: Stage) -> tuple[Network, State]:
        """A network with no table has no gate either, so it learns to be unsure of noise itself."""
        recipe, learner, labeller = self.recipe, self._learner(dataset), None
        if not isinstance(recipe, PublishedRecipe):
            recipe = replace(recipe, noise=NOISE)
        elif dataset.off_topic:
            self.run.warn("the paper's recipe does not learn from --off-topic")
        # An SVM's scores are no probabilities of several labels.
        if recipe.augment and dataset.train.classes.ndim == 1:
            tuned_on = dataset if stage.selects else replace(dataset, validation=dataset.train.take([]))
            labeller = train_labeller(self.run, dataset, characters=False).labeller(tuned_on)
        stage = replace(stage, key=(stage.key, dataset.off_topic))
        state = fit(self.run, learner, dataset, learner.adapted(recipe), labeller, stage)
        return restore(self.model.config, state.best), state

    def _learner(self, dataset: Dataset) -> NetworkLearner:
        model, usual = copy.deepcopy(self.model), dataset.train.usual_length(self.model.config.length)
        return (learner_for if self.source else first_learner)(model, usual, self.recipe)

    def _checkpoint(self, model: Network, state: State, dataset: Dataset) -> Checkpoint:
        config, run = model.config, self.run
        if run.steps is None and state.step < min(self.recipe.fewest_steps, _TOO_FEW_STEPS):
            who = "the convs have" if config.ngrams and config.stages else "it has"
            run.warn(f"time ran out at step {state.step:,}, so {who} learnt little: give it more --minutes")
        run.progress("calibrating", 0, 1)
        initial = self.model.state_dict() if config.ngrams else self._learner(dataset).weights()
        return Checkpoint(model, initial=initial, credit=self.source.credit if self.source else "")

    def _baseline(self, dataset: Dataset, rows: Examples) -> Scores:
        return scores_of(
            dataset.scored, dataset.task, train_baseline(self.run, rows, len(dataset.labels)).logits
        )

    def _gates(self, splits: Sequence[Dataset]) -> GateTraining | None:
        if not self.gate:
            return None
        self.run.progress("learning what is off-topic", 0, 1)
        gates = GateTraining(
            replace(self.model.config, gate=self.gate), splits, self.run.seed, self.run.whole_seconds
        )
        if not gates.useful:
            self.run.warn(
                "the texts are too unlike each other to be told from gibberish, which may not be unsure"
            )
        return gates

    def _report_overlap(self, held_out: Sequence[str]) -> None:
        test = self.splitter.whole.test
        if test:
            self.run.warn(*overlap(self.splitter.prints, self.model.config, test.texts))
        if self.source:
            self.run.warn(*learnt_by(self.source, test.texts if test else held_out))
