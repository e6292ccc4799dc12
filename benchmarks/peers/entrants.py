"""Build the peers' models, and open them for the race."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from svdcnn.benchmarks.peers.environments import Environment
from svdcnn.corpus import Row
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.predict import encoder_for
from svdcnn.runtime.encoder import Ids, pad
from svdcnn.runtime.engines import choose_engine

_BUILDERS = Path(__file__).with_name("builders.py")
_CALIBRATION = 128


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
    encode, length = encoder_for(checkpoint.model), checkpoint.model.config.length
    if not (folder / "built").exists():
        checkpoint.save(folder / "checkpoint")
        np.save(
            folder / "calibration.npy", [pad(encode(text), length) for text in calibration[:_CALIBRATION]]
        )
        if environment.peer == "tensorflow":
            export = f"export_model('checkpoint', 'saved-model', format='saved-model', window={length})"
            environment.python("-c", f"from svdcnn.export import export_model; {export}", cwd=folder)
        environment.python(_BUILDERS, environment.peer, cwd=folder)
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


def _words(text: str) -> str:
    """As fastText's tutorial prepares text: lower case, with punctuation set apart."""
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def fasttext_entrant(
    environment: Environment,
    folder: Path,
    labels: Sequence[str],
    train: Sequence[Row],
    texts: Sequence[str],
    size: int,
    seconds: int,
) -> Entrant:
    """Autotuned to `size` bytes, on a tenth of the shuffled `train` rows."""
    model = folder / "quantized.ftz"
    if not model.exists():
        lines = [
            f"__label__{labels.index(row.label)} {_words(row.text)}\n" for row in train if row.label in labels
        ]
        (folder / "valid.txt").write_text("".join(lines[: len(lines) // 10]), encoding="utf-8")
        (folder / "train.txt").write_text("".join(lines[len(lines) // 10 :]), encoding="utf-8")
        environment.python(_BUILDERS, "fasttext", str(size), str(seconds), cwd=folder)
    sys.path.append(str(environment.site_packages))  # last, so that it adds fastText and replaces nothing
    loaded = import_module("fasttext").load_model(str(model))

    def predict(text: str) -> int:
        return int(loaded.predict([_words(text)])[0][0][0].removeprefix("__label__"))

    return Entrant(
        "fastText", "quantized", "ftz", model.stat().st_size, predict, texts, lambda: [*map(predict, texts)]
    )
