"""The training loop. Its schedule follows the share of the budget that is spent, in steps or in time."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.training.batches import Batch, Batches, Labeller
from svdcnn.training.dataset import Dataset
from svdcnn.training.distributed import has_bfloat16
from svdcnn.training.learners import Learner
from svdcnn.training.recipes import Recipe
from svdcnn.training.run import RESUME, TrainingRun

SAVE_EVERY = 30.0  # seconds
_VALIDATIONS = 10
_SOONEST_STALL = 100  # steps


@dataclass(frozen=True)
class Stage:
    """One of a run's calls to `fit`."""

    task: str = "training"  # for the progress line
    remedy: str = "lower --learning-rate"  # for a loss that diverges
    suffix: str = RESUME  # of its resume file
    share: float = 1.0  # it ends by this share of the run's minutes
    capped: bool = False  # whether the recipe's epochs bound it even when the run's steps are given
    selects: bool = True  # whether the validation rows choose the weights, or only draw the curve
    texts_after: int = 0  # it leaves the time to classify this many
    seconds_after: float = 0.0  # or this long, where that is known
    key: object = None  # anything else that must be the same for it to resume, such as the labeller's name


@dataclass(frozen=True)
class Validation:
    step: int
    seconds: float
    loss: float  # the mean since the one before, on the texts as they were trained on
    accuracy: float


@dataclass
class State:
    """How far a fit has come. It holds no share of the budget, so it can resume under another."""

    step: int = 0
    seconds: float = 0.0  # on the run's clock
    spent: float = 0.0  # of those, in this fit
    losses: list[float] = field(default_factory=list)  # since the last validation
    history: list[Validation] = field(default_factory=list)
    stalled: list[float] = field(default_factory=list)  # the step and the fraction where it stopped gaining
    finished: list[Any] = field(default_factory=list)  # the run's `budget`, once it has spent its part
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights that have validated best


def fit(
    run: TrainingRun,
    learner: Learner,
    dataset: Dataset,
    recipe: Recipe,
    labeller: Labeller | None = None,
    stage: Stage | None = None,
) -> State:
    """Train until the run's steps or minutes are spent, or else the recipe's epochs.

    The weights to keep are the result's `best`. The `labeller` has a say in augmented texts' labels.
    A run with an output saves as it goes, and when it is stopped.
    """
    batches = Batches(dataset, learner, recipe, labeller, run.seed + run.ranks.rank)
    return Loop(run, learner, dataset, batches, stage or Stage()).train()


class Loop:
    def __init__(
        self, run: TrainingRun, learner: Learner, dataset: Dataset, batches: Batches, stage: Stage
    ) -> None:
        self._run, self._batches, self._recipe, self._stage = run, batches, batches.recipe, stage
        identity = dataset.digest, self._recipe, learner.identity(), stage.key
        self._file = run.resume_file(stage.suffix, *identity)
        self._device = run.ranks.device
        self._learner = learner.to(self._device)
        self.optimizer = learner.optimizer(self._recipe)
        self._steps_in_epoch = batches.in_epoch / run.ranks.count
        usual = max(self._recipe.fewest_steps, math.ceil(self._recipe.epochs * self._steps_in_epoch))
        usual = int(min(usual, self._recipe.most_steps))
        self._steps = min(run.steps or usual, usual if stage.capped else math.inf)
        self._state = self._resume()
        self._parallel = run.ranks.parallel(learner)
        self._held_out = [learner.encode(text) for text in dataset.validation.texts]
        self._right = dataset.validation.classes
        self._bfloat16 = self._recipe.bfloat16 and has_bfloat16(self._device)
        self._norms = [each for each in learner.modules() if isinstance(each, nn.BatchNorm1d)]

        self._reserve = self._seconds_to_leave(dataset.train.texts)
        self._deadline = stage.share * run.seconds - self._reserve

    def train(self) -> State:
        state = self._state
        try:
            if finished := self._run.ranks.any(self._stays_finished()):
                self._run.warn("resuming a stopped run, whose finished stages are kept")
            finite = finished or self._take_steps()
        except (KeyboardInterrupt, SystemExit):  # a command turns a kill into the second
            if self._state.step:
                self._save()
            raise
        if not finite:
            self._report_divergence()
            return state
        if not finished:
            state.finished = self._run.budget
            self._save()
        if not (self._held_out and self._stage.selects):
            state.best = self._learner.weights()
        return state

    def _stays_finished(self) -> bool:
        """Later stages were saved with these very weights, and one step more would start them again."""
        state, run = self._state, self._run
        same_steps = bool(state.finished) and state.finished[0] == run.steps
        return run.has_budget(state.finished) or (same_steps and self._file.built_on(state.seconds))

    def _take_steps(self) -> bool:
        """Returns False as soon as the loss or the logits are not finite."""
        run, state = self._run, self._state
        state.seconds = began = last_save = run.elapsed()
        state.finished = []
        fraction = first = self._fraction()
        if state.step and fraction < 1:
            run.warn(f"resuming from {self._file.path}, {fraction:.0%} of the way")
        elif state.step:
            run.warn(f"{self._file.path} had taken {state.step:,} steps, so this run gives it no more")
        # A short run validates less often, or that would take longer than the training.
        affordable = self._steps * self._recipe.batch / (4 * max(1, len(self._held_out)))
        checks = int(np.clip(affordable, 2, _VALIDATIONS))
        batches = self._batches.starting_at(state.step)
        while fraction < 1:
            state.losses.append(self._step(next(batches), fraction))
            now = run.elapsed()
            state.step, state.spent, state.seconds = state.step + 1, state.spent + now - state.seconds, now
            if run.ranks.any(not math.isfinite(state.losses[-1])):
                return False
            before, fraction = fraction, max(fraction, self._fraction())
            if int(fraction * checks) > int(before * checks) and not self._validate():
                return False
            if now - last_save >= SAVE_EVERY:
                self._save()
                last_save = now
            if int(fraction * 1000) > int(before * 1000):
                self._show(fraction, (now - began) / (fraction - first) * (1 - fraction) + self._reserve)
        # A resumed run may have had no steps left to take.
        return bool(state.history and state.history[-1].step == state.step) or self._validate()

    def _fraction(self) -> float:
        """Of the budget that is spent, in steps or in time, whichever is more."""
        state = self._state
        left = max(self._deadline - state.seconds, 0)
        by_time = state.spent / (state.spent + left) if state.spent else 0.0
        fraction = max(state.step / self._steps, by_time)
        if state.stalled and not self._run.steps:  # the rest of the schedule goes in a quarter as many steps
            step, reached = state.stalled
            fraction = max(fraction, reached + (1 - reached) * 4 * (state.step - step) / step)
        return min(1.0, self._run.ranks.highest(fraction))

    def _step(self, batch: Batch, fraction: float) -> float:
        step = self._state.step
        torch.manual_seed(self._run.seed * 1_000_003 + step)  # for dropout, so that a resumed run repeats
        self._learner.start_step(self._recipe, finishing=fraction >= self._recipe.finishing)
        for norm in self._norms:  # a long average, since a batch holds texts of one length
            norm.momentum = max(0.02, 1 / (step + 1))
        rate = self._recipe.rate(fraction, step / self._steps_in_epoch)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
            logits = self._parallel(batch.ids)
        targets = torch.from_numpy(batch.targets).to(self._device)
        loss: Tensor = self._learner.task.loss(logits, targets, self._recipe.smoothing)
        self._learner.zero_grad()
        loss.backward()
        self.optimizer.step()
        self._learner.end_step(self._recipe, rate)
        return loss.item()

    def _validate(self) -> bool:
        if not self._held_out:
            return True
        state, logits = self._state, self._learner.logits(self._held_out)
        if self._run.ranks.any(not logits.isfinite().all()):
            return False
        accuracy = float(self._learner.task.is_right(logits.numpy(), self._right).mean())
        # Within a standard error is noise, and the later weights have had the lower learning rate.
        noise = math.sqrt(accuracy * (1 - accuracy) / len(self._right))
        if self._stage.selects and accuracy + noise >= max((it.accuracy for it in state.history), default=0):
            state.best = self._learner.weights()
        state.history.append(Validation(state.step, state.seconds, fmean(state.losses), accuracy))
        state.losses.clear()
        since_best = len(state.history) - 1 - int(np.argmax([point.accuracy for point in state.history]))
        stalled = 0 < self._recipe.patience <= since_best and state.step >= _SOONEST_STALL
        if self._run.ranks.any(stalled) and not state.stalled:
            state.stalled = [state.step, self._fraction()]
        return True

    def _seconds_to_leave(self, texts: Sequence[str]) -> float:
        """For what follows the last step."""
        if self._run.seconds == math.inf or not self._stage.texts_after:
            return self._stage.seconds_after
        sample = [*map(self._learner.encode, texts[:64])]
        self._learner.logits(sample)
        start = time.monotonic()
        self._learner.logits(sample)
        each = (time.monotonic() - start) / len(sample)
        return min(5 + each * self._stage.texts_after, 0.4 * self._stage.share * self._run.seconds)

    def _show(self, fraction: float, seconds_left: float) -> None:
        """The words change seldom, since a log gets a line for each."""
        history, minutes = self._state.history, max(1, math.ceil(seconds_left / 60))
        score = f", validation {history[-1].accuracy:.1%}" if history and self._stage.selects else ""
        self._run.progress(f"{self._stage.task}{score}, under {minutes} min left", int(fraction * 1000), 1000)

    def _report_divergence(self) -> None:
        self._file.remove()  # resuming would only diverge again
        cause, remedy = f"the loss diverged at step {self._state.step:,}", self._stage.remedy
        if not self._state.best:
            raise SvdcnnError(f"{cause}, before there were weights to keep: {remedy}")
        self._run.warn(f"{cause}, so these are the best weights from before: {remedy}")

    def _save(self) -> None:
        state = self._state
        groups = {"weights": self._learner.state_dict(), "best": state.best}
        groups |= {str(index): each for index, each in self.optimizer.state_dict()["state"].items()}
        self._file.save(groups, asdict(replace(state, best={})))

    def _restore(self, groups: dict[str, dict[str, Tensor]], numbers: dict[str, Any]) -> State:
        if numbers["step"] > self._steps and not self._stage.selects:  # its score must speak for the others
            raise SvdcnnError(f"{self._file.path} has taken more steps than this run allows")
        history = [Validation(**each) for each in numbers["history"]]
        state = replace(State(**numbers), history=history, best=groups.pop("best", {}))
        weights = groups.pop("weights")
        moments = {int(index): each for index, each in groups.items()}
        if weights.keys() != self._learner.state_dict().keys():
            raise KeyError("weights")
        self._learner.load_state_dict(weights)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        return state

    def _resume(self) -> State:
        state, ranks = self._file.load(self._restore) or State(), self._run.ranks
        if ranks.any(state.step != ranks.highest(state.step)):
            raise SvdcnnError(
                f"some machines cannot see {self._file.path}: put the output in a folder that all share"
            )
        self._run.resume_clock(state.seconds)
        return state
