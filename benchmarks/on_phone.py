"""Measure the subjects' .tflite files on a phone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import Progress
from svdcnn.benchmarks.contenders import Contender, Subject
from svdcnn.benchmarks.result import Machine, Model
from svdcnn.benchmarks.workload import Workload
from svdcnn.runtime.engines import ENGINES

if TYPE_CHECKING:
    from svdcnn.benchmarks.android import Phone


def _sent(contender: Contender) -> Path | None:
    formats = {engine.name: engine.format for engine in ENGINES}
    return contender.file if formats.get(contender.case.engine) == "tflite" else None


def measure_on_phone(
    phone: "Phone",
    subjects: Sequence[Subject],
    workload: Workload,
    runs: int,
    threads: int,
    progress: Progress,
) -> tuple[Machine, list[Model], list[str]]:
    from svdcnn.benchmarks.android import run_on_phone

    files = [file for subject in subjects for file in map(_sent, subject.contenders) if file]
    if not files:
        raise SvdcnnError("the phone runs LiteRT, so it needs a .tflite file or a checkpoint")
    found = run_on_phone(phone, files, workload.texts, runs=runs, threads=threads, progress=progress)
    results = zip(found.cases, found.predictions, strict=True)
    models = []
    for subject in subjects:
        cases, scorer = [], workload.scorer(subject)
        for contender in subject.contenders:
            if _sent(contender):
                case, predicted = next(results)
                cases.append(scorer.count(case, predicted) if scorer and predicted is not None else case)
            elif contender.case.engine != "pytorch":
                cases.append(
                    replace(contender.case, error=contender.case.error or "a phone runs only .tflite files")
                )
        models.append(replace(subject.model, cases=tuple(cases)))
    return found.machine, models, [*found.notes]
