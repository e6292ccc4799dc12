"""What a contender is: it is trained into a folder, and loaded from it again. Ours is here too."""

import csv
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scripts.classifiers.sets import DataSet, Example
from svdcnn.base.errors import SvdcnnError
from svdcnn.export.pipeline import convert
from svdcnn.models import Checkpoint
from svdcnn.runtime.classifier import Classifier

DEFAULT_SIZE = 1_000_000


@dataclass(frozen=True)
class Place:
    """All that loading a model needs."""

    home: Path  # this model's folder
    shared: Path  # for what several models use
    data_set: DataSet


@dataclass(frozen=True)
class Settings:
    size: int
    seed: int
    autotune_seconds: int
    steps: int | None = None  # in place of svdcnn's minutes


@dataclass(frozen=True)
class Model:
    bytes: int
    answer: Callable[[str], str]
    answer_many: Callable[[Sequence[str]], list[str]] | None = None  # where a batch is much quicker
    # For a library that needs its text prepared: the preparing, and the library's own call, to time alone.
    bare: tuple[Callable[[str], Any], Callable[[Any], object]] | None = None

    def answers(self, texts: Sequence[str]) -> list[str]:
        return self.answer_many(texts) if self.answer_many else [self.answer(text) for text in texts]


@dataclass(frozen=True)
class Contender(ABC):
    title: str
    ours: bool = False
    sized: bool = False  # whether it can be trained to a size
    english_only: bool = False

    def prepare(self, place: Place) -> None:  # noqa: B027
        """Before the clock starts: what is done once for all data, such as a download."""

    @abstractmethod
    def train(self, place: Place, examples: Sequence[Example], settings: Settings) -> None: ...

    def export(self, place: Place) -> None:  # noqa: B027
        """After the clock stops."""

    @abstractmethod
    def load(self, place: Place) -> Model: ...

    def in_core(self, place: Place) -> Model | None:
        """The same model on the C core, if it is ours."""
        return None


@dataclass(frozen=True)
class Svdcnn(Contender):
    """By the commands, as a user runs them."""

    flags: tuple[str, ...] = ()
    timed: bool = False  # whether it gets the set's minutes. Only convs need a limit.

    def train(self, place: Place, examples: Sequence[Example], settings: Settings) -> None:
        with (place.home / "train.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *examples])
        flags = [*self.flags, "--seed", str(settings.seed)]
        if settings.size != DEFAULT_SIZE:
            flags += ["--max-size", str(settings.size)]
        if settings.steps:
            flags += ["--steps", str(settings.steps)]
        elif self.timed:
            flags += ["--minutes", str(place.data_set.minutes)]
        _run_command(place.home, "svdcnn-train", "train.csv", "-o", "model.safetensors", *flags)

    def export(self, place: Place) -> None:
        (place.home / "train.csv").unlink()
        # A file that agrees poorly with its checkpoint must show in the score, and not end the job.
        flags = ["--int8", "--min-agreement", "0"]
        _run_command(place.home, "svdcnn-export", "model.safetensors", "-o", "model.tflite", *flags)

    def load(self, place: Place) -> Model:
        return exported_model(place.home / "model.tflite")

    def in_core(self, place: Place) -> Model:
        content = convert(Checkpoint.load(place.home / "model.safetensors"), "svdcnn").content
        predict = Classifier(content).predict
        return Model(len(content), lambda text: predict(text).label)


def exported_model(path: Path) -> Model:
    predict = Classifier.load(path).predict
    return Model(path.stat().st_size, lambda text: predict(text).label)


def _run_command(home: Path, name: str, *arguments: str) -> None:
    log = home / f"{name}.log"
    with log.open("w") as output:
        command = [str(Path(sys.executable).with_name(name)), *arguments]
        done = subprocess.run(command, cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if done.returncode:
        raise SvdcnnError(f"{name} failed: see {log}")
