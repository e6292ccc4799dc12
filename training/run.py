"""What the steps of one run share: its limits, notes and output."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import require_int, require_positive
from svdcnn.base.outputs import CHECKPOINT, Inputs, check_output
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.training.dataset import Dataset

_CHARACTERS_A_SECOND, _FEWEST_CHARACTERS = 100_000, 200_000  # for a diagnostic that is short of time
Validated = Sequence[tuple[Dataset, Checkpoint]]  # each split, and the model that did not learn its rest


@dataclass(frozen=True)
class Validation:
    """A point on the learning curve."""

    step: int
    seconds: float
    loss: float  # the mean since the point before, on the texts as they were trained on
    accuracy: float


@dataclass(frozen=True)
class Trained:
    """What a trainer hands back, calibrated."""

    checkpoint: Checkpoint
    learnt: Dataset  # whose training rows it learnt
    validated: Validated
    steps: int
    history: tuple[Validation, ...]
    finished: bool  # or else the minutes ended it


class TrainingRun:
    def __init__(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        minutes: float | None = None,
        steps: int | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        on_note: Callable[[str], None] | None = None,
    ) -> None:
        require_int("--seed", seed, 0, 2**32)
        require_int("--steps", 1 if steps is None else steps, 1, 10**9)
        require_positive("--minutes", minutes)
        self.output = None if output is None else Path(output)
        self.seconds = math.inf if minutes is None else 60 * minutes
        self.steps, self.seed, self.progress, self._on_note = steps, seed, progress, on_note
        self.notes: list[str] = []
        self.on_written: Callable[[], None] = lambda: None  # what is left to do once the output is safe
        self.earlier = 0.0  # seconds that were spent before it was resumed
        self._started = time.monotonic()

    def elapsed(self) -> float:
        return self.earlier + time.monotonic() - self._started

    @property
    def deadline(self) -> float:
        """The second at which training stops, so that the model is scored and written within the minutes."""
        return max(0.85 * self.seconds, self.seconds - 60)

    def out_of_time(self) -> bool:
        return self.elapsed() > self.deadline

    def affordable(self, characters: int) -> int:
        """Return how many of these characters a diagnostic may read in the time that the model left."""
        left = (self.seconds - self.elapsed()) * _CHARACTERS_A_SECOND
        return int(min(characters, max(_FEWEST_CHARACTERS, left)))

    def warn(self, *messages: str) -> None:
        """Keep each message for the result, and pass it on at once. Each fold may have the same to say."""
        for message in messages:
            if message not in self.notes:
                self.notes.append(message)
                if self._on_note:
                    self._on_note(message)

    def check_output(self, inputs: Inputs) -> None:
        if self.output:
            check_output(self.output, CHECKPOINT, inputs)

    def write(self, checkpoint: Checkpoint) -> None:
        if self.output and is_first_process():
            checkpoint.save(self.output)
            self.on_written()


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_first_process() -> bool:
    """Of those that torchrun starts, the first alone prints and writes."""
    return not under_torchrun() or os.environ.get("RANK", "0") == "0"
