"""Where a run stands, and the file that it resumes from."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import torch
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.files import check_file
from svdcnn.models.checkpoint import write_groups

_MAX_BYTES = 8_000_000_000


@dataclass(frozen=True)
class Point:
    """One validation."""

    step: int
    seconds: float
    loss: float  # the mean since the one before, on the texts as they were trained on
    accuracy: float


@dataclass
class State:
    step: int = 0
    fraction: float = 0.0  # of the budget
    seconds: float = 0.0
    history: list[Point] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights that have validated best


@dataclass(frozen=True)
class Scratch:
    """A file that is removed when the run ends. `key` names the data, the settings and the release."""

    path: Path
    key: str

    def write(self, groups: Mapping[str, Mapping[str, Tensor]], state: object) -> None:
        write_groups(self.path, groups, {"key": self.key, "state": json.dumps(state)})

    @contextmanager
    def reading(self) -> Iterator[tuple[dict[str, dict[str, Tensor]], Any]]:
        """What `write` was given. Whatever the block then finds missing is reported as damage."""
        check_file(self.path, "saved run", _MAX_BYTES)
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                header = file.metadata() or {}
                if header.get("key") != self.key:
                    raise SvdcnnError(f"{self.path} is from other data or settings")
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
            yield groups, json.loads(header["state"])
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise SvdcnnError(f"{self.path} is damaged") from error


@dataclass(frozen=True)
class SavedRun(Scratch):
    learner: nn.Module
    optimizer: torch.optim.Optimizer

    def save(self, state: State) -> None:
        groups = {"weights": self.learner.state_dict(), "best": state.best}
        groups |= {f"{index}": each for index, each in self.optimizer.state_dict()["state"].items()}
        numbers = {"step": state.step, "fraction": state.fraction, "seconds": state.seconds}
        self.write(groups, numbers | {"history": [*map(asdict, state.history)]})

    def load(self) -> State:
        """Also puts the weights and the optimizer back, once the file has proved to be this run's."""
        with self.reading() as (groups, found):
            history = [Point(**each) for each in found["history"]]
            state = State(**found | {"history": history, "best": groups.pop("best", {})})
            weights = groups.pop("weights")
            moments = {int(index): each for index, each in groups.items()}
            if weights.keys() != self.learner.state_dict().keys():
                raise KeyError
        self.learner.load_state_dict(weights)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        return state
