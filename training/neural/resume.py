"""The file that a stopped run resumes from."""

import glob
import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError
from torch import Tensor

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.files import check_file
from svdcnn.base.outputs import SAVED_RUN
from svdcnn.models.checkpoint import Tensors, read_groups, read_metadata, write_groups
from svdcnn.models.network import Network
from svdcnn.training.dataset import Examples
from svdcnn.training.run import TrainingRun, is_first_process

_MAX_BYTES, _WORTH_KEEPING = 8_000_000_000, 30  # the second is seconds that a run had trained for

T = TypeVar("T")


class ResumeFile:
    """Tensors and JSON beside the output. Trouble with the file is a warning, and never ends a run.

    Its name has a hash of the release, the seed, the start, the data and the `settings`. So a changed
    option starts afresh, and costs nothing once it is changed back.
    """

    def __init__(self, run: TrainingRun, start: Network, train: Examples, *settings: object) -> None:
        digest, weights = hashlib.sha256(), [tensor.detach().cpu().numpy() for tensor in start.parameters()]
        described = metadata.version("svdcnn"), run.seed, start.config, settings
        for part in (described, train.classes, *weights, *train.texts):
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode())
        self._run, self.saved, run.on_written = run, False, self.remove
        self.path = run.output and run.output.with_name(f"{run.output.name}.{digest.hexdigest()[:8]}.resume")

    def save(self, groups: Mapping[str, Tensors], state: object) -> None:
        if not self.path or not is_first_process():
            return
        header = {"seconds": str(self._run.elapsed()), "state": json.dumps(state)}
        try:
            write_groups(self.path, SAVED_RUN, groups, header)
            self.saved = True
        except SvdcnnError as error:
            self._run.warn(f"{error}; training goes on, but could not resume from here")

    def load(self, restore: Callable[[dict[str, dict[str, Tensor]], Any], T]) -> T | None:
        """Call `restore` with what was saved. Whatever it finds missing is reported as damage."""
        if not self.path or not self.path.exists():
            for other in self._others()[:1]:
                self._run.warn(f"this run starts afresh: {other} is from other data or settings")
            return None
        try:
            check_file(self.path, "saved run", _MAX_BYTES)
            header = read_metadata(self.path)
            restored = restore(read_groups(self.path, "pt"), json.loads(header["state"]))
            self._run.earlier, self.saved = float(header["seconds"]), True
        except (SvdcnnError, SafetensorError, ValueError, KeyError, TypeError):
            self._run.warn(f"this run starts afresh: {self.path} is damaged")
            return None
        return restored

    def remove(self) -> None:
        """Remove this run's file, and those that brief runs with other options left."""
        for path in self._others() if is_first_process() else ():
            with suppress(OSError, SafetensorError, ValueError, KeyError):
                spent = 0 if path == self.path else float(read_metadata(path)["seconds"])
                if SAVED_RUN.describes(path) and (path == self.path or spent < _WORTH_KEEPING):
                    path.unlink()
        self.saved = False

    def _others(self) -> list[Path]:
        output, ending = self._run.output, f".{'[0-9a-f]' * 8}.resume"
        return sorted(output.parent.glob(glob.escape(output.name) + ending)) if output else []
