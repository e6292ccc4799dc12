"""`make bench-java`: the Java library's time for a text over Python's, on the same files, in turns."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Corpus
from svdcnn.evaluation.samples import made_up_texts, sample_rows
from svdcnn.report.table import Table, print_table
from svdcnn.runtime import Classifier

TEXTS, WARM_UP, ROUNDS = 1000, 3, 15

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build" / "android"


def race(model: Path, classifier: Classifier, texts: list[str]) -> list[tuple[float, float]]:
    """For each round, Java's and Python's milliseconds of processor time for a text."""
    rounds = []
    classes = BUILD / ("core" if model.suffix == ".svdcnn" else "litert") / "classes.jar"
    classpath = f"{classes}:/usr/share/java/com.android.json.jar"
    command = [
        "java",
        f"-Djava.library.path={BUILD / 'host'}",
        "-cp",
        classpath,
        f"{HERE}/Speed.java",
        str(model),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java:
        assert java.stdin and java.stdout
        for _ in range(WARM_UP + ROUNDS):
            print(json.dumps(texts), file=java.stdin, flush=True)
            if not (answer := java.stdout.readline()):
                raise SvdcnnError(f"{model} does not run in Java: it must be a .tflite or .svdcnn export")
            start = time.thread_time()
            for text in texts:
                classifier.predict(text)
            seconds = time.thread_time() - start
            rounds.append((1e3 * float(answer) / len(texts), 1e3 * seconds / len(texts)))
    return rounds[WARM_UP:]


def speed(models: list[Path], data: Annotated[Path | None, Option(metavar="FILE")] = None) -> None:
    """Time each file in Java and in Python, on 1,000 texts."""
    rows = []
    for model in models:
        classifier = Classifier.load(model)
        manifest = classifier.manifest
        if data:
            texts = [row.text for row in sample_rows(Corpus(data), TEXTS)]
        else:
            texts = made_up_texts((n * 37 % manifest.max_chars for n in range(TEXTS)), manifest.alphabet)
        rounds = race(model, classifier, texts)
        times = (f"{statistics.median(side):.3f}" for side in zip(*rounds, strict=True))
        ratios = sorted(java / python for java, python in rounds)
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        rows.append((model.name, *times, f"{statistics.median(ratios):.2f}", spread))
    print_table(Table("", ("model", "Java ms", "Python ms", "ratio", "over the rounds"), rows))


if __name__ == "__main__":
    run(speed)
