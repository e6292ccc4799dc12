"""Measure every contender on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from svdcnn.base.errors import first_line
from svdcnn.base.terminal import Progress
from svdcnn.benchmarks.contenders import Contender, Predict, Subject
from svdcnn.benchmarks.footprint import footprint
from svdcnn.benchmarks.layer_times import layer_times
from svdcnn.benchmarks.result import GPU, Case, LayerTime, LengthTiming, Model, Timing
from svdcnn.benchmarks.timing import Job, interleave
from svdcnn.benchmarks.workload import Scorer, Workload
from svdcnn.evaluation.samples import made_up_texts

_RUNS_BY_LENGTH = 15


@dataclass
class _Entry:
    case: Case
    predict: Predict | None = None
    jobs: list[Job] = field(default_factory=list)  # at full length, on the texts, then at each length


def measure(
    subjects: Sequence[Subject],
    workload: Workload,
    *,
    runs: int,
    threads: int,
    seconds: float | None,
    progress: Progress,
) -> list[Model]:
    entries = []
    for done, subject in enumerate(subjects):
        progress("loading", done, len(subjects))
        entries.append([_enter(subject, way, workload, runs, threads) for way in subject.contenders])
    interleave(
        [job for row in entries for entry in row for job in entry.jobs], seconds=seconds, progress=progress
    )

    models = []
    for subject, row in zip(subjects, entries, strict=True):
        scorer = workload.scorer(subject)
        cases = [_finish(entry, scorer, progress) for entry in row]
        layers = _layers(subject, cases, workload.texts)
        models.append(
            replace(subject.model, cases=tuple(_with_ratio(case, cases) for case in cases), layers=layers)
        )
    return models


def _enter(subject: Subject, contender: Contender, workload: Workload, runs: int, threads: int) -> _Entry:
    case = contender.case
    try:
        # In another process first, so that a model that crashes its engine takes nothing else with it.
        if contender.file:
            load_ms, peak_bytes = footprint(contender.file, case.engine, threads)
            case = replace(case, load_ms=load_ms, peak_bytes=peak_bytes)
        predict = contender.open()
    except Exception as error:
        return _Entry(replace(case, error=first_line(error)))
    lengths = [
        subject.length,
        *(2**power for power in range(4, 14) if 2**power < subject.length),
        subject.length,
    ]
    full, *each_length = made_up_texts(lengths, subject.alphabet)
    loads = [
        ([full], runs),
        (workload.texts, runs),
        *(([text], min(runs, _RUNS_BY_LENGTH)) for text in each_length),
    ]
    return _Entry(case, predict, [Job(predict, texts, count, contender.wait) for texts, count in loads])


def _finish(entry: _Entry, scorer: Scorer | None, progress: Progress) -> Case:
    if entry.predict is None:
        return entry.case
    if error := next((job.error for job in entry.jobs if job.error), None):
        return replace(entry.case, error=error)
    full, texts, *each_length = entry.jobs
    case = replace(
        entry.case,
        full=Timing.of(full.milliseconds),
        texts=Timing.of(texts.milliseconds),
        by_length=tuple(
            LengthTiming(characters=len(job.inputs[0]), median_ms=median(job.milliseconds))
            for job in each_length
        ),
    )
    try:
        return scorer.run(case, entry.predict, progress) if scorer else case
    except Exception as failure:
        return replace(entry.case, error=first_line(failure))


def _with_ratio(case: Case, cases: Sequence[Case]) -> Case:
    on_cpu = {(other.engine, other.precision): other.full for other in cases if other.device == "cpu"}
    like = on_cpu.get((case.engine, case.precision))
    if case.device == GPU and case.full and like:
        return replace(case, gpu_cpu_ratio=case.full.mean_ms / like.mean_ms)
    return case


def _layers(subject: Subject, cases: Sequence[Case], texts: Sequence[str]) -> tuple[LayerTime, ...]:
    for contender, case in zip(subject.contenders, cases, strict=True):
        if case.engine == "onnxruntime" and case.precision != "float32" and contender.file and not case.error:
            return layer_times(contender.file.read_bytes(), texts)
    return ()
