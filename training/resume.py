"""The file that a stopped run resumes from."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from torch import Tensor

from svdcnn.base.errors import SvdcnnError, os_errors
from svdcnn.base.files import check_file
from svdcnn.base.outputs import SAVED_RUN
from svdcnn.models.checkpoint import read_groups, write_groups

_MAX_BYTES = 8_000_000_000
_WORTH_KEEPING = 30  # seconds that a run had trained for

T = TypeVar("T")


@dataclass
class ResumeFile:
    """Groups of tensors, and some JSON. Trouble with it is a warning, and never ends a run."""

    output: Path | None  # None for a run that saves nothing
    suffix: str
    key: str  # names the data, the settings and the release
    warn: Callable[[str], None]
    clock: Callable[[], float]  # the run's
    writes: bool = True  # of several processes, only the first does
    usable: bool = False  # whether the file on disk is known to be this run's

    @property
    def path(self) -> Path | None:
        return self.output and self.output.with_name(self.output.name + self.suffix)

    def save(self, groups: Mapping[str, Mapping[str, Tensor]], state: object) -> None:
        if not self.path or not self.writes:
            return
        try:
            write_groups(
                self.path,
                SAVED_RUN,
                groups,
                {"key": self.key, "seconds": str(self.clock()), "state": json.dumps(state)},
            )
            self.usable = True
        except SvdcnnError as error:
            # The same words for every stage's file, so that a run says them once.
            reason = getattr(error.__cause__, "strerror", None) or error
            self.warn(
                f"cannot save beside the output ({reason}); training goes on, but could not resume from here"
            )

    def load(self, restore: Callable[[dict[str, dict[str, Tensor]], Any], T]) -> T | None:
        """Calls `restore` with what was saved. Whatever it finds missing is reported as damage."""
        if not self.path:
            return None
        try:
            own = self._own_file(self.path)
            if own is None:
                return None
            check_file(own, "saved run", _MAX_BYTES)
            groups, header = read_groups(own)
            restored = restore(groups, json.loads(header["state"]))
        except SvdcnnError as error:
            self.warn(f"this run starts afresh: {error}")
            return None
        except (SafetensorError, ValueError, KeyError, TypeError):
            self.warn(f"this run starts afresh: {self.path} is damaged")
            return None
        self.usable = True
        return restored

    def built_on(self, seconds: float) -> bool:
        """Whether later stages have trained for long since this one finished, `seconds` into the run."""
        if self.path and self.output:
            with suppress(OSError, SafetensorError, ValueError):
                written = self.path.stat().st_mtime_ns
                later = (it for it in _saved_runs(self.output) if it.stat().st_mtime_ns > written)
                return any(_header(it)[1] - seconds >= _WORTH_KEEPING for it in later)
        return False

    def _own_file(self, path: Path) -> Path | None:
        """Another run's file is set aside, so that a changed flag costs nothing once it is changed back."""
        if path.exists():
            with os_errors("read", path):
                key, seconds = _header(path)
                if key == self.key:
                    return path
                aside = path.replace(_aside(path, key)) if self.writes else path
                kept = f"; it is kept as {aside}, for the command that began it" * (seconds >= _WORTH_KEEPING)
            if not _aside(path, self.key).exists():
                raise SvdcnnError(f"{path} is from other data or settings{kept}")
        return aside if (aside := _aside(path, self.key)).exists() else None

    def remove(self) -> None:
        if self.path and self.writes:
            self.path.unlink(missing_ok=True)
            _aside(self.path, self.key).unlink(missing_ok=True)
        self.usable = False


def clear_brief_runs(output: Path) -> None:
    """Remove what runs with other options left beside a finished `output`.

    They stay if any had trained for long, since its later stages resume only with its earlier ones.
    """
    with suppress(OSError, SafetensorError, ValueError):
        left = _saved_runs(output)
        if all(_header(path)[1] < _WORTH_KEEPING for path in left):
            for path in left:
                path.unlink()


def _saved_runs(output: Path) -> list[Path]:
    stages = r"(\.fold\d+)?(\.(teacher|taught|table|refit))?(\.[0-9a-f]{8})?\.resume"
    found = output.parent.glob("*.resume")
    return [it for it in found if re.fullmatch(re.escape(output.name) + stages, it.name)]


def _header(path: Path) -> tuple[str, float]:
    with safe_open(path, "pt") as file:
        header = file.metadata() or {}
    return header.get("key", ""), float(header.get("seconds", 0))


def _aside(path: Path, key: str) -> Path:
    return path.with_suffix(f".{re.sub('[^0-9a-f]', '', key)[:8]}.resume")
