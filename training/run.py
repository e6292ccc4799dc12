"""What the steps of one run share: its limits, clock, notes and output."""

import hashlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import torch

from svdcnn.base.errors import SvdcnnError, os_errors, require_int
from svdcnn.base.outputs import CHECKPOINT, check_output
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.models import Checkpoint
from svdcnn.training.distributed import Ranks
from svdcnn.training.resume import ResumeFile, clear_brief_runs

# After the output's name, and the fold's, for each stage that a run may have.
RESUME, TEACHER_RESUME, TAUGHT_RESUME = ".resume", ".teacher.resume", ".taught.resume"
TABLE_RESUME, REFIT_RESUME = ".table.resume", ".refit.resume"
_SAME_SECONDS = 15  # a command's minutes are less its start-up, which varies
_MEGABYTE = 1 << 20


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
        """It is on the CPU, in one process, until it is given other `ranks`."""
        require_int("--seed", seed, 0, 2**32)
        if steps is not None:
            require_int("--steps", steps, 1, 10**9)
        require_positive("--minutes", minutes)
        self.output = None if output is None else Path(output)
        self.seconds = math.inf if minutes is None else 60 * minutes
        self.steps, self.seed, self.progress = steps, seed, progress
        self.ranks = Ranks()
        self.notes: list[str] = []
        self._on_note = on_note
        self._started = time.monotonic()
        self._earlier = 0.0  # seconds that were spent before it was resumed
        self._resume_files: list[ResumeFile] = []
        self._reserved = ExitStack()

    @property
    def whole_seconds(self) -> float:
        """Its limit, in coarse steps. Work that is sized by it is the same when the run resumes."""
        if self.seconds <= 20:
            return 10
        return 60 * math.ceil(self.seconds / 60) if self.seconds < math.inf else math.inf

    @property
    def budget(self) -> list[Any]:
        """For JSON."""
        return [self.steps, None if self.seconds == math.inf else self.seconds]

    def has_budget(self, saved: Sequence[Any]) -> bool:
        """Whether what was finished under a `saved` budget is still finished: this one gives it no more."""
        if not saved or saved[0] != self.steps:
            return False
        return saved[1] is None or self.seconds <= saved[1] + min(_SAME_SECONDS, saved[1] / 2)

    def elapsed(self) -> float:
        return self._earlier + time.monotonic() - self._started

    def resume_clock(self, seconds: float) -> None:
        self._earlier = max(self._earlier, seconds)

    def warn(self, *messages: str) -> None:
        """Keeps each for the result, and passes it on at once."""
        for message in messages:
            if message in self.notes:  # each fold may have the same to say
                continue
            self.notes.append(message)
            if self._on_note:
                self._on_note(message)

    def check_output(self, inputs: Iterable[Path | None]) -> None:
        if self.output:
            check_output(self.output, CHECKPOINT, inputs)

    def reserve_space(self, model: torch.nn.Module) -> None:
        """Holds the disk space for its checkpoint, so that a full disk is found now and not at the end."""
        if not self.output or self.ranks.rank:
            return
        weights = sum(tensor.nbytes for tensor in model.state_dict().values())
        # The trained and the initial weights, with room for the ranges and the config.
        megabytes = math.ceil(2.2 * weights / _MEGABYTE + 0.5)
        noise = os.urandom(_MEGABYTE)  # which a file system cannot compress
        with os_errors("write", self.output), ExitStack() as stack:
            file = stack.enter_context(tempfile.TemporaryFile(dir=self.output.resolve().parent))
            file.writelines([noise] * megabytes)
            file.flush()
            os.fsync(file.fileno())
            self._reserved = stack.pop_all()

    @property
    def _can_resume(self) -> bool:
        return any(each.usable for each in self._resume_files)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Seeds torch, and leaves the caller's generator as it was. After Ctrl-C it says what is saved."""
        try:
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(self.seed)
                yield
        except KeyboardInterrupt:
            if self._can_resume:
                self.warn("stopped and saved: the same command resumes")
            else:
                self.warn("stopped, with nothing saved")
            raise
        finally:
            self._reserved.close()

    def resume_file(self, suffix: str, *settings: object) -> ResumeFile:
        """Only this release resumes from it, with the same seed and `settings`."""
        key = ""
        if self.output:
            key = hashlib.sha256(
                ascii((metadata.version("svdcnn"), self.seed, *settings)).encode()
            ).hexdigest()
        writes = self.ranks.rank == 0
        self._resume_files.append(ResumeFile(self.output, suffix, key, self.warn, self.elapsed, writes))
        return self._resume_files[-1]

    def write(self, checkpoint: Checkpoint) -> None:
        """Once the output is safely written, nothing is left to resume."""
        if not self.output or self.ranks.rank:
            return
        self._reserved.close()
        try:
            checkpoint.save(self.output)
        except SvdcnnError as error:
            if self._can_resume:
                raise SvdcnnError(f"{error}; put that right, and the same command resumes") from error
            raise
        for each in self._resume_files:
            each.remove()
        clear_brief_runs(self.output)


class WithCheckpoint:
    """Gives a dataclass its `checkpoint`, which is not a field, so that the fields can go into JSON."""

    path: Path | None

    @cached_property
    def checkpoint(self) -> Checkpoint:
        if self.path is None:
            raise SvdcnnError("this result was copied without its checkpoint, and has no file to read")
        return Checkpoint.load(self.path)

    def holding(self, checkpoint: Checkpoint) -> Self:
        vars(self)["checkpoint"] = checkpoint
        return self


def require_positive(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise SvdcnnError(f"{name} must be above 0, not {value:g}")


def minutes_left(minutes: float | None, started: float) -> float | None:
    """For a command, whose minutes include the import of PyTorch."""
    if minutes and minutes > 0:
        return max(minutes / 100, minutes - (time.monotonic() - started) / 60)
    return minutes
