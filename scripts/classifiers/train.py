"""python -m scripts.classifiers.train"""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Option

from scripts.classifiers import jobs
from scripts.classifiers.contenders import Contender, Place, Settings
from scripts.classifiers.jobs import Job, Result
from scripts.classifiers.peers import CONTENDERS
from scripts.classifiers.sets import SETS, Example, Split, prepare_split
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError
from svdcnn.base.outputs import write_atomically
from svdcnn.base.sizes import parse_size
from svdcnn.base.terminal import note

SMOKE_STEPS = 5


def train(
    data: Annotated[Path, Argument(metavar="DATA", help="The folder that holds the data sets.")],
    sets: jobs.Sets = None,
    contenders: Annotated[
        list[str] | None, Option("--contender", metavar="NAME", help=f"Only these: {', '.join(CONTENDERS)}.")
    ] = None,
    sizes: Annotated[
        list[str] | None,
        Option("--size", metavar="SIZE", help="Only these: 50KB, 100KB, 200KB, 500KB, 1MB (the usual one)."),
    ] = None,
    seeds: Annotated[list[int] | None, Option("--seed", metavar="N", help="Only these: 0, 1, 2.")] = None,
    redo: Annotated[bool, Option("--redo", help="Drop the chosen jobs' results first.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the jobs.")] = False,
    autotune_seconds: Annotated[int, Option(metavar="N", min=1, help="For each fastText search.")] = 60,
    smoke: jobs.Smoke = False,
    folder: jobs.Folder = jobs.FOLDER,
) -> int:
    """Train and score each chosen job that has no result yet, on one core."""
    folder = folder / "smoke" if smoke else folder
    chosen = choose_jobs(sets, contenders, [parse_size(size) for size in sizes or ()], seeds)
    due = [job for job in chosen if redo or not job.result_path(folder).exists()]
    if dry_run:
        for job in due:
            print(f"{job.data_set}/{job.name}")
        return 0
    splits = {name: prepare_split(data, folder, name, smoke=smoke) for name in {job.data_set for job in due}}
    # All at once, so that a stopped --redo leaves no old result among the new.
    for job in due:
        _forget(job, folder)
    jobs.use_one_core()
    failed = False
    for job in due:
        if job.result_path(folder).exists():  # a run on another core has done it since
            continue
        settings = Settings(job.size, job.seed, autotune_seconds, SMOKE_STEPS if smoke else None)
        try:
            result = run_job(job, splits[job.data_set], settings, folder)
        except SvdcnnError as error:
            note(f"{job.data_set}/{job.name}: {error}", "error")
            failed = True
            continue
        print(
            f"{job.data_set}/{job.name}: {result.accuracy:.2%}, {result.typo_accuracy:.2%} with typos, "
            f"{result.bytes:,} bytes, {result.seconds:.1f} s ({result.cpu_seconds:.1f} s of CPU)",
            flush=True,
        )
    return int(failed)


def choose_jobs(
    sets: Sequence[str] | None,
    contenders: Sequence[str] | None,
    sizes: Sequence[int] | None,
    seeds: Sequence[int] | None,
) -> list[Job]:
    jobs.require_known("--set", sets, SETS)
    jobs.require_known("--contender", contenders, CONTENDERS)
    jobs.require_known("--size", sizes, jobs.SIZES)
    jobs.require_known("--seed", seeds, jobs.SEEDS)
    chosen = [
        job
        for job in jobs.all_jobs()
        if job.data_set in (sets or SETS)
        and job.contender in (contenders or CONTENDERS)
        and job.size in (sizes or jobs.SIZES)
        and job.seed in (seeds or jobs.SEEDS)
    ]
    if not chosen:
        raise SvdcnnError("no job matches all of those options")
    return chosen


def _forget(job: Job, folder: Path) -> None:
    job.result_path(folder).unlink(missing_ok=True)
    latency = jobs.read_latency(folder, job.data_set)
    if latency and job.name in latency.milliseconds:
        jobs.latency_path(folder, job.data_set).unlink()


def run_job(job: Job, split: Split, settings: Settings, folder: Path) -> Result:
    place = Place(job.home(folder), folder, SETS[job.data_set])
    return measure(job, CONTENDERS[job.contender], place, split, settings)


def measure(job: Job, contender: Contender, place: Place, split: Split, settings: Settings) -> Result:
    # A stopped job starts again, since a resumed one's time would be only a part of the whole.
    shutil.rmtree(place.home, ignore_errors=True)
    place.home.mkdir()
    contender.prepare(place)
    started, cpu_started = time.perf_counter(), _cpu_seconds()
    contender.train(place, split.train, settings)
    seconds, cpu_seconds = time.perf_counter() - started, _cpu_seconds() - cpu_started
    contender.export(place)

    model = contender.load(place)
    result = Result(
        accuracy=_accuracy(model.answers([text for text, _ in split.test]), split.test),
        typo_accuracy=_accuracy(model.answers(split.mistyped), split.test),
        bytes=model.bytes,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
    )
    write_atomically(job.result_path(place.shared), result.model_dump_json(indent=2).encode())
    return result


def _accuracy(answers: Sequence[str], examples: Sequence[Example]) -> float:
    return fmean(answer == label for answer, (_, label) in zip(answers, examples, strict=True))


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


if __name__ == "__main__":
    run(train)
