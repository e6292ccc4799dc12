"""The training loop of convs. Its schedule follows the share of the steps or minutes that is spent."""

import math
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.predict import has_bfloat16
from svdcnn.training.dataset import Dataset
from svdcnn.training.neural.batches import Batch, Batches, Labeller
from svdcnn.training.neural.distributed import Ranks, joined
from svdcnn.training.neural.learners import NetworkLearner
from svdcnn.training.neural.recipes import Recipe
from svdcnn.training.neural.resume import ResumeFile
from svdcnn.training.run import TrainingRun, Validation

SAVE_EVERY = 30.0  # seconds
_VALIDATIONS = 10


@dataclass
class State:
    """How far a fit has come. It holds no share of the budget, so it can resume under another."""

    step: int = 0
    spent: float = 0.0  # seconds
    losses: list[float] = field(default_factory=list)  # since the last validation
    history: list[Validation] = field(default_factory=list)
    finished: bool = False  # whether it took all its steps before the time ran out
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights that have validated best


def fit(
    run: TrainingRun, learner: NetworkLearner, dataset: Dataset, recipe: Recipe, labeller: Labeller | None
) -> State:
    """Train until the run's steps or minutes are spent, or else the recipe's epochs.

    The weights to keep are the result's `best`. The `labeller` has a say in augmented texts' labels.
    A run with an output saves as it goes, and when it is stopped.
    """
    with joined(run.warn) as ranks, torch.random.fork_rng(devices=[]):
        batches = Batches(dataset, learner, learner.adapted(recipe), labeller, run.seed + ranks.rank)
        return Loop(run, ranks, learner, dataset, batches).train()


class Loop:
    def __init__(
        self, run: TrainingRun, ranks: Ranks, learner: NetworkLearner, dataset: Dataset, batches: Batches
    ) -> None:
        self._run, self._ranks, self._batches, self._recipe = run, ranks, batches, (recipe := batches.recipe)
        self._file = ResumeFile(run, learner.model, dataset.train, recipe, dataset.off_topic)
        self._learner = learner.to(ranks.device)
        self.optimizer = recipe.optimizer(learner.parameters())
        self._steps_in_epoch = batches.in_epoch / ranks.count
        usual = max(recipe.fewest_steps, math.ceil(recipe.epochs * self._steps_in_epoch))
        self._steps = run.steps or int(min(usual, recipe.most_steps))
        self._state = self._file.load(self._restore) or State()
        if ranks.any(self._state.step != ranks.highest(self._state.step)):
            raise SvdcnnError(f"some machines cannot see {self._file.path}: write to a shared folder")
        self._parallel, held_out = ranks.parallel(learner), dataset.validation
        self._held_out, self._right = [*map(learner.encode, held_out.texts)], held_out.classes
        self._bfloat16 = recipe.bfloat16 and has_bfloat16(ranks.device)
        self._norms = [module for module in learner.modules() if isinstance(module, nn.BatchNorm1d)]

    def train(self) -> State:
        state = self._state
        try:
            finite = self._take_steps()
        except (KeyboardInterrupt, SystemExit):  # a command turns a kill into the second
            self._save()
            outcome = " and saved: the same command resumes" if self._file.saved else ", with nothing saved"
            self._run.warn(f"stopped{outcome}")
            raise
        state.finished = state.step >= self._steps or not finite
        if finite:
            self._save()
            return state
        self._file.remove()  # resuming would only diverge again
        cause = f"the loss diverged at step {state.step:,}"
        if not state.best:
            raise SvdcnnError(f"{cause}, before there were weights to keep: lower --learning-rate")
        self._run.warn(f"{cause}, so these are the best weights from before: lower --learning-rate")
        return state

    def _take_steps(self) -> bool:
        """Return False as soon as the loss or the logits are not finite."""
        run, state = self._run, self._state
        before = last_save = run.elapsed()
        fraction = self._fraction()
        if state.step:
            run.warn(f"resuming from {self._file.path}, {fraction:.0%} of the way")
        # A short run validates less often, or that would take longer than the training.
        checks = int(np.clip(self._steps * self._recipe.batch / (4 * len(self._held_out)), 2, _VALIDATIONS))
        batches = self._batches.starting_at(state.step)
        while fraction < 1:
            state.losses.append(self._step(next(batches), fraction))
            now = run.elapsed()
            state.step, state.spent, before = state.step + 1, state.spent + now - before, now
            if self._ranks.any(not math.isfinite(state.losses[-1])):
                return False
            earlier, fraction = fraction, max(fraction, self._fraction())
            if int(fraction * checks) > int(earlier * checks) and not self._validate():
                return False
            if now - last_save >= SAVE_EVERY:
                self._save()
                last_save = now
            if int(fraction * 1000) > int(earlier * 1000):  # the words change seldom, as a log gets each
                score = f", validation {state.history[-1].accuracy:.1%}" if state.history else ""
                run.progress(f"training the convs{score}", int(fraction * 1000), 1000)
        # A resumed run may have had no steps left to take.
        return bool(state.history and state.history[-1].step == state.step) or self._validate()

    def _fraction(self) -> float:
        """Return the share of the budget that is spent, in steps or in time, whichever is more."""
        state, left = self._state, max(self._run.deadline - self._run.elapsed(), 0)
        fraction = max(state.step / self._steps, state.spent / (state.spent + left) if state.spent else 0.0)
        return min(1.0, self._ranks.highest(fraction))

    def _step(self, batch: Batch, fraction: float) -> float:
        step, device = self._state.step, self._ranks.device
        torch.manual_seed(self._run.seed * 1_000_003 + step)  # for dropout, so that a resumed run repeats
        self._learner.start_step(self._recipe, finishing=fraction >= self._recipe.finishing)
        for norm in self._norms:
            norm.momentum = max(self._recipe.norm_momentum, 1 / (step + 1))
        for group in self.optimizer.param_groups:
            group["lr"] = self._recipe.rate(fraction, step / self._steps_in_epoch)
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
            logits = self._parallel(batch.ids)
        loss: Tensor = self._learner.task.loss(logits, torch.from_numpy(batch.targets).to(device))
        self._learner.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def _validate(self) -> bool:
        state, logits = self._state, self._learner.logits(self._held_out)
        if self._ranks.any(not logits.isfinite().all()):
            return False
        accuracy = float(self._learner.task.is_right(logits.numpy(), self._right).mean())
        # Within a standard error is noise, and the later weights have had the lower learning rate.
        noise = math.sqrt(accuracy * (1 - accuracy) / len(self._right))
        if accuracy + noise >= max((point.accuracy for point in state.history), default=0):
            state.best = self._learner.network().state_dict()
        state.history.append(Validation(state.step, self._run.elapsed(), fmean(state.losses), accuracy))
        state.losses.clear()
        return True

    def _save(self) -> None:
        groups = {"weights": self._learner.state_dict(), "best": self._state.best}
        groups |= {str(index): moments for index, moments in self.optimizer.state_dict()["state"].items()}
        if self._state.step:
            self._file.save(groups, asdict(replace(self._state, best={})))

    def _restore(self, groups: dict[str, dict[str, Tensor]], numbers: dict[str, Any]) -> State:
        history = [Validation(**point) for point in numbers["history"]]
        state = replace(State(**numbers), history=history, best=groups.pop("best", {}))
        if (weights := groups.pop("weights")).keys() != self._learner.state_dict().keys():
            raise KeyError("weights")
        moments = {int(index): tensors for index, tensors in groups.items()}
        self._learner.load_state_dict(weights)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        return state
