"""What the speed scripts share: the data sets, the models that they keep, and the timing program in C."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from scripts.classifiers.sets import SETS, Example, read_examples
from svdcnn.base.errors import SvdcnnError, first_line, os_errors
from svdcnn.base.terminal import note
from svdcnn.runtime.core_file import SOURCES

DataOption = Annotated[Path, Option("--data", metavar="FOLDER", help="It has massive/train.csv, and so on.")]
FolderOption = Annotated[
    Path, Option("--folder", metavar="FOLDER", help="Models are kept here. Delete one to train it again.")
]
FOLDER = Path("build/speed")


@dataclass(frozen=True)
class Workbench:
    """One data set, and a folder for what is made from it."""

    data: Path
    folder: Path
    name: str

    def path(self, suffix: str) -> Path:
        with os_errors("write", self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder.resolve() / f"{self.name}{suffix}"

    @property
    def training_file(self) -> Path:
        return self.data.resolve() / SETS[self.name].train

    def test_examples(self) -> list[Example]:
        """Return the test split, with each text on one line."""
        examples = read_examples(self.data / str(SETS[self.name].test))
        return [(" ".join(text.splitlines()), label) for text, label in examples]

    def texts_file(self) -> Path:
        path = self.path(".txt")
        path.write_bytes("".join(f"{text}\n" for text, _ in self.test_examples()).encode())
        return path

    def model(self, tag: str = "", flags: Sequence[str] = (), env: Mapping[str, str] | None = None) -> Path:
        """Return a .svdcnn file that the commands have made, by default with no options."""
        checkpoint, model = self.path(f"{tag}.safetensors"), self.path(f"{tag}.svdcnn")
        if not model.exists():
            note(f"training {model.name}")
            command = (sys.executable, "-P", "-m", "svdcnn")
            output_of(*command, "train", self.training_file, "-o", checkpoint, *flags, env=env)
            output_of(*command, "export", checkpoint, "-o", model, env=env)
        return model


def output_of(*command: object, env: Mapping[str, str] | None = None) -> str:
    with os_errors("run", str(command[0])):
        done = subprocess.run([*map(str, command)], capture_output=True, text=True, env=env)
    if done.returncode:
        cause = first_line(SvdcnnError(done.stderr.strip().rpartition("\n")[2]))
        raise SvdcnnError(f"{Path(str(command[0])).name} failed with status {done.returncode}: {cause}")
    return done.stdout


def build_timer(output: Path, call: str, *, core: Path = SOURCES, compiler: Sequence[str] = ("cc",)) -> Path:
    """Compile timer.c with a copy of the core, as the docs say to, so that it times the function `call`."""
    sources = [path for path in core.glob("*.c") if path.name not in ("wasm.c", "example.c")]
    timer = Path(__file__).with_name("timer.c")
    output_of(*compiler, "-O2", f"-DPREDICT={call}", "-I", core, timer, *sources, "-o", output)
    return output
