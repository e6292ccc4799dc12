"""python -m scripts.classifiers.paper"""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Option

from scripts.classifiers import jobs
from scripts.classifiers.contenders import DEFAULT_SIZE, Place, Settings, Svdcnn
from scripts.classifiers.jobs import Job, Result
from scripts.classifiers.sets import SETS, Split, prepare_split, shuffled
from scripts.classifiers.train import SMOKE_STEPS, measure
from svdcnn.base.command import run
from svdcnn.base.sizes import storage_mb
from svdcnn.benchmarks import timing
from svdcnn.benchmarks.paper import PAPER
from svdcnn.report.page import MISSING, Table, markdown_table
from svdcnn.runtime.classifier import Classifier

_SET, _TIMED = "ag_news", 3000
_FAST = ("--recipe", "paper-fast")
NETWORKS = {
    "svdcnn-9": Svdcnn("SVDCNN-9", flags=(*_FAST, "--depth", "9"), timed=True),
    "svdcnn-17": Svdcnn("SVDCNN-17", flags=(*_FAST, "--depth", "17"), timed=True),
    "svdcnn-29": Svdcnn("SVDCNN-29", flags=(*_FAST, "--depth", "29"), timed=True),
    "vdcnn-9": Svdcnn("VDCNN-9", flags=(*_FAST, "--arch", "vdcnn"), timed=True),
    "char-cnn": Svdcnn("Char-CNN", flags=(*_FAST, "--arch", "char-cnn"), timed=True),
    "default": Svdcnn("the default table"),
}


def compare(
    data: Annotated[Path, Argument(metavar="DATA", help="The folder that holds the data sets.")],
    networks: Annotated[
        list[str] | None, Option("--network", metavar="NAME", help=f"Only these: {', '.join(NETWORKS)}.")
    ] = None,
    minutes: Annotated[float, Option(metavar="M", min=0.1, help="For each network.")] = 20,
    smoke: jobs.Smoke = False,
    folder: jobs.Folder = jobs.FOLDER,
) -> None:
    """Train each of the paper's networks that has no result yet, on one core, and print the table."""
    jobs.require_known("--network", networks, NETWORKS)
    folder = folder / "smoke" if smoke else folder
    split = prepare_split(data, folder, _SET, smoke=smoke)
    every = {name: Job(_SET, f"paper-{name}-{minutes:g}min", DEFAULT_SIZE, 0) for name in NETWORKS}
    jobs.use_one_core()
    for name in networks or NETWORKS:
        job = every[name]
        if not job.result_path(folder).exists():
            place = Place(job.home(folder), folder, replace(SETS[_SET], minutes=minutes))
            settings = Settings(job.size, job.seed, 0, SMOKE_STEPS if smoke else None)
            measure(job, NETWORKS[name], place, split, settings)
    finished = {name: job for name, job in every.items() if job.result_path(folder).exists()}
    print(markdown_table(_table(finished, split, folder)))


def _table(finished: dict[str, Job], split: Split, folder: Path) -> Table:
    texts = [text for text, _ in shuffled(split.test, 0)[:_TIMED]]
    models = {name: Classifier.load(job.home(folder) / "model.tflite") for name, job in finished.items()}
    turns = {name: timing.Job(model.predict, texts, len(texts)) for name, model in models.items()}
    timing.interleave(list(turns.values()))
    rows = []
    for name, job in finished.items():
        result, paper = Result.model_validate_json(job.result_path(folder).read_bytes()), PAPER.get(name)
        rows.append(
            (
                NETWORKS[name].title,
                f"{100 * result.accuracy:.2f}",
                f"{paper.ag_news:.2f}" if paper else MISSING,
                f"{storage_mb(models[name].manifest.parameters):.2f}",
                f"{paper.storage_mb:.2f}" if paper else MISSING,
                f"{result.bytes:,}",
                turns[name].error or f"{fmean(turns[name].milliseconds):.2f}",
                f"{paper.cpu_ms:.2f}" if paper else MISSING,
            )
        )
    columns = ("", "accuracy", "the paper's", "S, MB", "the paper's", "int8 bytes", "ms", "the paper's CPU")
    return Table("AG News", columns, rows)


if __name__ == "__main__":
    run(compare)
