"""Train a network that has a table of n-grams: the table, then the convs, then the table on every row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.network import Network
from svdcnn.models.ngram import Bag, bag_of
from svdcnn.models.weights import restore
from svdcnn.runtime.encoder import Floats, Ids
from svdcnn.training.batches import Labeller
from svdcnn.training.calibration import Calibration, texts_after_training
from svdcnn.training.cross_validation import Turn
from svdcnn.training.dataset import Dataset, Examples
from svdcnn.training.fit import Stage, State, fit
from svdcnn.training.learners import NetworkLearner, learner_for
from svdcnn.training.recipes import Recipe, for_convs, for_table
from svdcnn.training.run import REFIT_RESUME, RESUME, TABLE_RESUME, TrainingRun

_CHARACTERS_COUNTED, _COUNTED_A_SECOND = 20_000_000, 60_000  # at most, and for each second of the run
_COUNTED_AT_ONCE = 16_384  # texts


class TableLearner(NetworkLearner):
    """The table and its head alone. Each row has a learning rate of its own, from `row_rates`."""

    rates: Tensor

    def __init__(self, model: Network, train: Examples, *, fresh: bool, seconds: float = math.inf) -> None:
        super().__init__(model.requires_grad_(False))
        self._bag.requires_grad_(True)
        # A step touches few rows. But NCCL cannot share a sparse gradient between processes.
        self._bag.table.sparse = not torch.distributed.is_torchelastic_launched()
        labels, width = self._bag.head.weight.shape
        # A fresh head that spans the labels has nothing to learn, and would grow to undo the table's decay.
        self._bag.head.weight.requires_grad_(not fresh or width < labels - (not self.task.multi_label))
        counted = train.spread(min(_CHARACTERS_COUNTED, _COUNTED_A_SECOND * seconds), model.config.length)
        self.register_buffer("rates", self.row_rates(counted)[:, None], persistent=False)

    @property
    def _bag(self) -> Bag:
        bag = bag_of(self.model)
        assert bag
        return bag

    def optimizer(self, recipe: Recipe) -> torch.optim.Optimizer:
        return recipe.optimizer(self._bag.head.parameters())

    def start_step(self, recipe: Recipe, *, finishing: bool) -> None:
        self._dropout = recipe.dropout

    @torch.no_grad()
    def end_step(self, recipe: Recipe, rate: float) -> None:
        table, rate = self._bag.table.weight, recipe.table_rate * rate / recipe.learning_rate
        assert table.grad is not None
        table.mul_(1 - rate * recipe.table_decay)
        if table.grad.is_sparse:
            rows, slopes = table.grad._indices()[0], table.grad._values()
            table.scatter_add_(0, rows[:, None].expand_as(slopes), slopes * (-rate * self.rates[rows]))
        else:
            table.addcmul_(table.grad, self.rates, value=-rate)

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        ids = self._padded(texts, max(1, *map(len, texts)))
        with self._dropping_ngrams():
            logits: Tensor = self._bag(ids)
        return logits

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return self.task.probabilities(self.logits([*map(self.encode, texts)]).numpy())

    def row_rates(self, train: Examples) -> Tensor:
        """Descent at these rates is descent on features that are weighted by their roots.

        The weight is IDF, times a measure of how far the n-gram's labels are from the usual mix, as in
        NBSVM. It is scaled so that a text's features have a length of about 1.
        """
        count, rows = len(train), self._bag.ngrams.rows
        ids, members = [*map(self.encode, train.texts)], train.members(len(self.task.labels))
        members = sparse.diags_array(1 / members.sum(1).clip(1)) @ members  # a text's labels share it
        if (none := members.sum(1) == 0).any():  # having no label is as telling as having one
            members = sparse.hstack([members, sparse.csr_array(none[:, None].astype(np.float32))], "csr")
        order = np.argsort([*map(len, ids)], kind="stable")
        seen, squares = sparse.csr_array((rows, members.shape[1])), np.zeros(rows)
        for start in range(0, count, _COUNTED_AT_ONCE):
            chosen = order[start : start + _COUNTED_AT_ONCE]
            part = [ids[at] for at in chosen]
            counts = sparse.vstack([self._counts(part[at : at + 256]) for at in range(0, len(part), 256)])
            seen += counts.sign().T @ members[chosen]
            squares += (1 / np.array([len(each) + 1 for each in part])) @ counts.power(2) / count
        by_label, texts, usual = seen.tocoo(), seen.sum(1), members.sum(0) / count
        # The divergence of each row's labels from the usual, once two texts of the usual mix are added.
        doubt = 2 / (texts + 2)
        prior = doubt[by_label.row] * usual[by_label.col]
        share = by_label.data / (texts[by_label.row] + 2) + prior
        terms = share * np.log(share / usual[by_label.col]) - prior * np.log(doubt[by_label.row])
        divergence = doubt * np.log(doubt) + np.bincount(by_label.row, terms, len(texts))
        # Single characters, as in Chinese, gain little from their labels' mix.
        power = 0.3 if 1 in self._bag.ngrams.runs else 1
        idf = np.log((1 + count) / (1 + texts)) + 1
        rates = idf**2 * (divergence.clip(0) + 0.02 * np.log(len(self.task.labels))) ** power
        return torch.from_numpy(rates / max(1e-9, squares @ rates)).float()

    def _counts(self, texts: Sequence[Ids]) -> sparse.csr_array:
        """[texts, rows]"""
        rows = self._bag.rows(self._padded(texts, max(1, *map(len, texts)))).flatten(1).numpy()
        places = rows.nonzero()
        shape = len(texts), self._bag.ngrams.rows
        return sparse.csr_array((np.ones(len(places[0]), np.float32), (places[0], rows[places])), shape)


@dataclass(frozen=True)
class TableTraining:
    """Its stages share the run's minutes from `start`, a fraction of them, to the end."""

    run: TrainingRun
    dataset: Dataset
    recipe: Recipe
    start: float
    fresh: bool
    labeller: Labeller | None = None  # a model to imitate, on texts that are cut and spliced
    turn: Turn | None = None  # in cross-validation

    def train(self, model: Network) -> tuple[Network, State]:
        """On the training rows. The state is that of the last stage."""
        config, train, convs = model.config, self.dataset.train, bool(model.config.stages)
        stage = Stage("training the table", suffix=TABLE_RESUME if convs else RESUME, capped=convs)
        stage = self._until(stage, 0.5 if convs else 1 if self.turn else 0.7)
        learner = self._learner(model, train)
        state = fit(self.run, learner, self.dataset, self._for_table(model, train), self.labeller, stage)
        if not convs:
            return restore(config, state.best), state
        learner.model.load_state_dict(state.best)
        model, usual = restore(config, state.best), train.usual_length(config.length)
        model.get_submodule("bag").requires_grad_(False)
        recipe = for_convs(self.recipe, usual, taught=train.targets is not None, validated=not self.turn)
        stage = Stage("training the convs", texts_after=2 * texts_after_training(self.dataset))
        stage = self._until(stage, 1 if self.turn else 0.85)
        student = learner_for(model, usual, recipe, head_as_is=self.fresh)
        state = fit(self.run, student, self.dataset, recipe, self.labeller or learner.probabilities, stage)
        return restore(config, state.best), state

    def finish(self, trained: Checkpoint, real: Dataset, held_out: Examples) -> tuple[Checkpoint, Checkpoint]:
        """Calibrated on the `real` rows: as it is, and once its table has learnt the `held_out` ones too."""
        began = self.run.elapsed()
        calibration = Calibration.on_validation(trained.model, real)
        passes = self.run.elapsed() - began
        validated = calibration.applied(trained, real)
        # The work after the refit is like what was just timed: the ranges again, and more passes to score.
        after = self.run.elapsed() - began + 3 * passes * len(real.scored.texts) / len(real.validation)
        after += min(2 + self.run.seconds / 300, 10)  # for writing and exiting
        final = replace(trained, model=self._refit(trained.model, held_out, after))
        return validated, calibration.applied(final, real)

    def _refit(self, model: Network, held_out: Examples, seconds_after: float) -> Network:
        """The table learns the validation rows too, once they have served. The convs stay as they are."""
        train = self.dataset.train + held_out
        dataset = replace(self.dataset, train=train, validation=train.take([]))
        recipe = self._for_table(model, train)
        recipe = replace(recipe, epochs=recipe.epochs // 2, fewest_steps=recipe.fewest_steps // 2)
        stage = Stage(
            "learning the held-out rows", suffix=REFIT_RESUME, capped=True, seconds_after=seconds_after
        )
        learner = self._learner(restore(model.config, model.state_dict()), train)
        # The head stays too, so that the columns keep their meaning.
        learner.model.output_layers()[0].weight.requires_grad_(False)
        return restore(model.config, fit(self.run, learner, dataset, recipe, self.labeller, stage).best)

    def _learner(self, model: Network, train: Examples) -> TableLearner:
        return TableLearner(model, train, fresh=self.fresh, seconds=self.run.whole_seconds)

    def _for_table(self, model: Network, train: Examples) -> Recipe:
        assert model.config.ngrams
        recipe = for_table(
            self.recipe,
            len(train),
            model.config.ngrams.width,
            taught=train.targets is not None,
            multi_label=model.config.multi_label,
        )
        return replace(recipe, augment=True, whole=0.8) if self.labeller else recipe

    def _until(self, stage: Stage, part: float) -> Stage:
        if self.turn:
            return self.turn.until(stage, part)
        return replace(stage, share=self.start + (1 - self.start) * part)
