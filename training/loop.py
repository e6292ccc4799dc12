"""The training loop. Its schedule follows the share of the budget that is spent, in steps or in time."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import Progress
from svdcnn.runtime.encoder import Ids
from svdcnn.training.batches import Batch, Batches
from svdcnn.training.learners import Learner
from svdcnn.training.recipes import Recipe
from svdcnn.training.state import Point, SavedRun, State

SAVE_EVERY = 30.0  # seconds
_VALIDATIONS = 10
_FINISHING = 0.9


@dataclass(frozen=True)
class Budget:
    steps: int
    seconds: float | None  # for the whole run
    started: float  # on the monotonic clock
    texts_after: int  # that are still to be classified once training ends


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Where it is emulated, it is slower than float."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    found: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(found.get("avx512_bf16") or found.get("amx_bf16"))


@dataclass
class Loop:
    learner: Learner
    optimizer: torch.optim.Optimizer
    recipe: Recipe
    batches: Batches
    held_out: Sequence[Ids]
    right: NDArray[np.int64]
    saved: SavedRun
    seed: int
    warn: Callable[[str], None]

    def __post_init__(self) -> None:
        self._device = next(self.learner.parameters()).device
        self._bfloat16 = self.recipe.windows and has_bfloat16(self._device)
        self._norms = [each for each in self.learner.modules() if isinstance(each, nn.BatchNorm1d)]
        self._can_save = True

    def run(self, state: State, budget: Budget, progress: Progress) -> None:
        """Leaves the weights to keep in `state.best`."""
        origin, first = budget.started - state.seconds, state.fraction
        reserve = self._reserve(budget) if budget.seconds else 0.0
        began = last_save = time.monotonic()
        available = origin + budget.seconds - reserve - began if budget.seconds else math.inf
        losses: list[float] = []
        batches = self.batches.starting_at(state.step)
        while state.fraction < 1:
            losses.append(self._step(next(batches), state))
            now, before = time.monotonic(), state.fraction
            state.step, state.seconds = state.step + 1, now - origin
            by_time = first + (1 - first) * (now - began) / max(available, 1e-9)
            state.fraction = min(1.0, max(before, state.step / budget.steps, by_time))
            due = int(state.fraction * _VALIDATIONS) > int(before * _VALIDATIONS)
            if not math.isfinite(losses[-1]) or (due and not self._validate(state, losses)):
                return self._diverged(state)
            if now - last_save >= SAVE_EVERY or state.fraction == 1:
                self._save(state)
                last_save = now
            if int(state.fraction * 1000) > int(before * 1000):
                left = (now - began) / (state.fraction - first) * (1 - state.fraction) + reserve
                progress(*_status(state, left))

    def _step(self, batch: Batch, state: State) -> float:
        torch.manual_seed(self.seed * 1_000_003 + state.step)  # for dropout, so that a resumed run repeats
        self.learner.start_step(finishing=state.fraction >= _FINISHING)
        for norm in self._norms:  # a long average, since a batch holds texts of one length
            norm.momentum = max(0.02, 1 / (state.step + 1))
        for group in self.optimizer.param_groups:
            group["lr"] = self.recipe.rate(state.fraction, state.step / self.batches.in_epoch)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
            logits = self.learner(batch.ids)
        loss = nn.functional.cross_entropy(logits.float(), torch.from_numpy(batch.targets).to(self._device))
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    @torch.no_grad()
    def _logits(self, texts: Sequence[Ids]) -> torch.Tensor:
        self.learner.eval()
        return torch.cat(
            [self.learner(texts[start : start + 32]) for start in range(0, len(texts), 32)]
        ).cpu()

    def _validate(self, state: State, losses: list[float]) -> bool:
        order = np.argsort([len(each) for each in self.held_out], kind="stable")
        logits = self._logits([self.held_out[at] for at in order])
        if not logits.isfinite().all():
            return False
        accuracy = float(np.mean(logits.argmax(1).numpy() == self.right[order]))
        # Within a row or two is noise, and the later weights have had the lower learning rate.
        if accuracy >= max((point.accuracy for point in state.history), default=0) - 2 / len(order):
            state.best = self.learner.network().state_dict()
        state.history.append(Point(state.step, state.seconds, fmean(losses), accuracy))
        losses.clear()
        return True

    def _reserve(self, budget: Budget) -> float:
        """Seconds to leave for the last validation, the ranges, an export and the scores."""
        sample = self.held_out[:64]
        self._logits(sample)
        start = time.monotonic()
        self._logits(sample)
        each = (time.monotonic() - start) / len(sample)
        return min(5 + each * (4000 + budget.texts_after), 0.4 * (budget.seconds or 0))

    def _save(self, state: State) -> None:
        try:
            self.saved.save(state)
        except SvdcnnError as error:
            if self._can_save:
                self.warn(f"{error}; training goes on, but could not resume from here")
            self._can_save = False

    def _diverged(self, state: State) -> None:
        self.saved.path.unlink(missing_ok=True)  # resuming would only diverge again
        cause = f"the loss diverged at step {state.step:,}"
        if not state.best:
            raise SvdcnnError(f"{cause}, before there were weights to keep: lower --learning-rate")
        self.warn(f"{cause}, so these are the best weights from before: lower --learning-rate")


def _status(state: State, seconds_left: float) -> tuple[str, int, int]:
    """It changes seldom, since a log gets a line for each."""
    minutes = math.ceil(seconds_left / 60)
    score = f", validation {state.history[-1].accuracy:.1%}" if state.history else ""
    return f"training{score}, under {minutes} min left", int(state.fraction * 1000), 1000
