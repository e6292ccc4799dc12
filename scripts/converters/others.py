"""Build the other converters' files, and open them for timing.

Each converter runs in an environment of its own, since their pins clash with ours and with each other's.
"""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.runtime.encoder import Ids, pad
from svdcnn.runtime.engines import choose_engine

_RECIPES = Path(__file__).with_name("recipes.py")
_CALIBRATION = 128


def _pinned(*names: str) -> list[str]:
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in names]


# Our dependencies come as ranges, which leave a converter free to pin them.
_OURS = [*_pinned("torch"), *(line for line in metadata.requires("svdcnn") or () if "extra ==" not in line)]
REQUIREMENTS = {
    "litert-torch": [*_OURS, "litert-torch==0.10.0"],
    "tensorflow": [*_OURS, "tensorflow"],
    "torch.onnx": [*_OURS, *_pinned("onnxruntime"), "onnxscript"],
}


class Environment:
    """A peer's folder, which later runs reuse. It sees our packages through links, and none of our pins."""

    def __init__(self, folder: Path, peer: str) -> None:
        self.peer, self._home = peer, (folder / "environments" / peer).resolve()
        self._paths = sysconfig.get_paths("venv", vars={"base": self._home, "platbase": self._home})

    def install(self) -> None:
        marker, wanted = self._home / "installed", " ".join(REQUIREMENTS[self.peer])
        if marker.exists() and marker.read_text() == wanted:
            return
        self._home.mkdir(parents=True, exist_ok=True)
        self._run([sys.executable, "-m", "venv", self._home], self._home)
        self.python("-m", "pip", "install", *REQUIREMENTS[self.peer], cwd=self._home)
        marker.write_text(wanted)

    def python(self, *arguments: str | Path, cwd: Path) -> None:
        links = self._home / "links" / "svdcnn"
        links.mkdir(parents=True, exist_ok=True)
        for name in ("base", "corpus", "report", "runtime", "evaluation", "models", "export"):
            (links / name).unlink(missing_ok=True)
            (links / name).symlink_to(import_module(f"svdcnn.{name}").__path__[0])
        self._run([Path(self._paths["scripts"], "python"), "-P", *arguments], cwd)

    def _run(self, command: Sequence[str | Path], cwd: Path) -> None:
        settings = os.environ | {"PYTHONPATH": str(self._home / "links"), "ORT_DISABLE_TELEMETRY": "1"}
        with (cwd / "log").open("a") as log:
            done = subprocess.run(
                command, cwd=cwd, env=settings, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        if done.returncode:
            raise SvdcnnError(f"{self.peer} failed: see {cwd / 'log'}")


@dataclass(frozen=True)
class Entrant:
    route: str
    precision: str
    format: str
    bytes: int | None
    # `timed` is called on `inputs`, which stand for the texts. `classes` gives each text's class.
    timed: Callable[[Any], object]
    inputs: Sequence[Any]
    classes: Callable[[], Sequence[int]] | None = None
    operations: float | None = None  # multiply-adds for a text, on average


def converter_entrants(
    environment: Environment,
    folder: Path,
    checkpoint: Checkpoint,
    calibration: Sequence[str],
    texts: Sequence[str],
    operations: int,
) -> Iterator[Entrant]:
    """These are timed on ids that are ready, and give logits: no encoder and no softmax."""
    encode, length = checkpoint.model.config.encoder(), checkpoint.model.config.length
    if not (folder / "built").exists():
        checkpoint.save(folder / "checkpoint")
        np.save(
            folder / "calibration.npy", [pad(encode(text), length) for text in calibration[:_CALIBRATION]]
        )
        if environment.peer == "tensorflow":
            export = f"export_model('checkpoint', 'saved-model', format='saved-model', window={length})"
            environment.python("-c", f"from svdcnn.export import export_model; {export}", cwd=folder)
        environment.python(_RECIPES, environment.peer, cwd=folder)
        (folder / "built").touch()
    rows = [pad(encode(text), length) for text in texts]
    for path in sorted([*folder.glob("*.tflite"), *folder.glob("*.onnx")]):
        yield _bare(environment.peer, path, rows, operations)


def _bare(peer: str, path: Path, rows: Sequence[Ids], operations: int) -> Entrant:
    format, content = path.suffix[1:], path.read_bytes()
    session = choose_engine(format).open(content)
    timed: Callable[[Any], object] = session
    if format == "tflite":  # the bare invoke, with not even the ids copied in
        interpreter = choose_engine(format).library().Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], rows[0])

        def timed(_: Any) -> None:
            interpreter.invoke()

    return Entrant(
        peer,
        path.stem,
        format,
        len(content),
        timed,
        rows,
        lambda: [int(session(ids).argmax()) for ids in rows],
        operations,
    )
