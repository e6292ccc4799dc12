"""The function behind svdcnn-bench."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.base.terminal import Progress, no_progress
from svdcnn.benchmarks.contenders import Subject, exported_subject
from svdcnn.benchmarks.litert_gpu import LiteRtGpu, require_static
from svdcnn.benchmarks.machine import this_machine
from svdcnn.benchmarks.measure import measure
from svdcnn.benchmarks.on_phone import measure_on_phone
from svdcnn.benchmarks.result import GPU, SOFTWARE_GPU, BenchResult, Model, Settings
from svdcnn.benchmarks.sources import kind_of, shared_reading
from svdcnn.benchmarks.workload import TIMED_TEXTS, Workload
from svdcnn.corpus.reader import Data, as_corpus
from svdcnn.evaluation.samples import sample_rows
from svdcnn.evaluation.scoring import label_names
from svdcnn.runtime.engines import choose_engine

if TYPE_CHECKING:
    from svdcnn.benchmarks.pytorch import Cuda

PAPER_MODELS = ("svdcnn-9", "svdcnn-17", "svdcnn-29", "vdcnn-9", "vdcnn-17", "vdcnn-29", "char-cnn")
DEVICES = ("cpu", "cuda", "gpu", "android")
RUNS, MAX_RUNS = 1000, 1_000_000
MAX_MODELS = 64
_SECONDS = 100  # of timing, where the runs were not given
_CALIBRATION = 512
_NO_RATIO = (
    "the GPU is a software adapter, which runs on the CPU: its times are not a GPU's, and get no ratio"
)


def run_benchmark(
    models: Sequence[str | os.PathLike[str]] = (),
    *,
    device: str = "cpu",
    data: Data | None = None,
    labels: Sequence[str] | None = None,
    off_topic_labels: Iterable[str] = (),
    runs: int | None = None,
    threads: int = 1,
    engine: str | None = None,
    serial: str | None = None,
    progress: Progress = no_progress,
) -> BenchResult:
    """Measure exported files, checkpoints or names such as vdcnn-9; by default, the paper's seven.

    `runs` is kept to exactly. Without it there are 1,000, and fewer for whatever is slow.
    A row whose label a model lacks counts as wrong, unless the label is in `off_topic_labels`.
    """
    device, sources = device.lower(), [os.fspath(model) for model in models] or [*PAPER_MODELS]
    if device not in DEVICES:
        raise SvdcnnError(f"--device must be one of {', '.join(DEVICES)}, not {device!r}")
    if serial and device != "android":
        raise SvdcnnError("--serial names a phone, so it needs --device android")
    off_topic = tuple(label_names(off_topic_labels))
    if off_topic and data is None:
        raise SvdcnnError("--off-topic-label names a label of the data, so it needs --data")
    require_int("--runs", RUNS if runs is None else runs, 1, MAX_RUNS)
    require_int("--threads", threads, 1, 256)
    require_int("the number of models", len(sources), 1, MAX_MODELS)
    chosen = choose_engine("svdcnn" if engine and engine.lower().startswith("svdcnn") else "tflite", engine)
    if engine and chosen.name != "litert" and device == "gpu":
        raise SvdcnnError(f"--device gpu runs LiteRT on both processors, so it cannot use --engine {engine}")
    kinds = [kind_of(source) for source in sources]
    cuda, phone = _find_cuda() if device == "cuda" else None, None
    if cuda and "exported" in kinds:
        exported = sources[kinds.index("exported")]
        raise SvdcnnError(f"--device cuda runs PyTorch, so it needs checkpoints, and {exported} is not one")
    if device == "gpu":
        for source, kind in zip(sources, kinds, strict=True):
            if kind == "exported":
                require_static(Path(source))
    if device == "android":
        from svdcnn.benchmarks.android import find_phone

        phone = find_phone(serial)

    if data is None:
        corpus, rows, notes = None, [], ["the texts are made up: give real ones with --data"]
    else:
        reading, notes = shared_reading(sources)
        corpus = as_corpus(data, **asdict(reading))
        rows = sample_rows(corpus, TIMED_TEXTS)
        notes += corpus.notes
    texts = [row.text for row in rows]
    if phone and corpus and (total := sum(1 for _ in corpus)) > len(rows):
        notes.append(f"a phone gets a sample, so its scores are on {len(rows):,} of the {total:,} rows")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="svdcnn-bench-")))
        gpu = stack.enter_context(closing(LiteRtGpu())) if device == "gpu" else None
        if gpu and gpu.software:
            notes.append(_NO_RATIO)
        if cuda:
            from svdcnn.benchmarks.pytorch import without_tf32

            stack.enter_context(without_tf32())

        def prepare(number: int, source: str) -> Subject:
            if kinds[number] == "exported":
                return exported_subject(Path(source), engine, threads)
            # Only now is torch imported, so that exported files can be timed on a board that has none.
            from svdcnn.benchmarks.networks import Setup, network_subject, untrained
            from svdcnn.models.checkpoint import Checkpoint
            from svdcnn.models.predict import torch_threads

            stack.enter_context(torch_threads(threads))
            formats = ("tflite",) if phone or gpu else ("tflite", "onnx", "svdcnn")
            calibration = [*dict.fromkeys(texts)][:_CALIBRATION]
            setup = Setup(folder / str(number), formats, calibration, engine, threads, cuda, static=bool(gpu))
            if kinds[number] == "name":
                return network_subject(untrained(source.lower()), None, setup)
            return network_subject(Checkpoint.load(source, labels=labels), Path(source), setup)

        subjects, failures = [], []
        for number, source in enumerate(sources):
            progress("exporting", number, len(sources))
            try:
                subjects.append(prepare(number, source))
            except SvdcnnError as error:
                failures.append(str(error))
        if not subjects:
            raise SvdcnnError(failures[0])
        if gpu:
            subjects = [gpu.beside_the_cpu(subject, threads) for subject in subjects]

        if corpus:
            workload = Workload(texts, rows if phone else corpus, corpus.path, off_topic)
        else:
            workload = Workload.made_up(subjects)
        wanted = runs or RUNS
        if phone:
            machine, measured, more = measure_on_phone(phone, subjects, workload, wanted, threads, progress)
            notes += more
        else:
            adapter = gpu or cuda
            machine, seconds = this_machine(adapter.name if adapter else None), None if runs else _SECONDS
            measured = measure(
                subjects, workload, runs=wanted, threads=threads, seconds=seconds, progress=progress
            )

    notes += [note for subject in subjects for note in subject.notes]
    engines = {case.engine for model in measured for case in model.cases if not case.error}
    if "svdcnn-wasm" in engines and chosen.format != "svdcnn":
        notes.append(
            "svdcnn was installed with no C compiler, so the core ran as WebAssembly, which is slower"
        )
    if threads > 1 and engines & {"svdcnn-wasm", "svdcnn-native"}:
        notes.append("the C core runs each text on one thread, whatever --threads is")
    notes += [*_remarks(measured, wanted), *(f"failed: {failure}" for failure in failures)]
    settings = Settings(
        device=device,
        runs=wanted,
        threads=threads,
        data=corpus.name if corpus else None,
        texts=len(workload.texts),
        mean_characters=fmean(map(len, workload.texts)),
        off_topic_labels=off_topic,
    )
    return BenchResult(
        machine=machine, settings=settings, models=tuple(measured), notes=tuple(dict.fromkeys(notes))
    )


def _find_cuda() -> "Cuda":
    from svdcnn.benchmarks import pytorch

    return pytorch.Cuda()


def _remarks(models: Sequence[Model], runs: int) -> Iterator[str]:
    """What a reader of the tables could miss."""
    fewest = {}
    for model in models:
        counts = [timing.runs for case in model.cases for timing in (case.full, case.texts) if timing]
        if min(counts, default=runs) < runs:
            fewest[model.source or model.name] = min(counts)
    if fewest:
        listed = ", ".join(f"{count:,} for {name}" for name, count in fewest.items())
        yield f"to save time, slow cases had fewer than {runs:,} runs; the fewest were {listed}"

    timed = [
        (model, case, case.texts.median_ms)
        for model in models
        for case in model.cases
        if case.texts and case.device != SOFTWARE_GPU
    ]
    floats = {
        (model.name, model.parameters, case.engine, case.device): ms
        for model, case, ms in timed
        if case.precision == "float32"
    }
    for model, case, ms in timed:
        float_ms = floats.get((model.name, model.parameters, case.engine, case.device), ms)
        if case.precision != "float32" and ms > 1.05 * float_ms:
            name, ratio = model.source or model.name, ms / float_ms
            where = f"{case.engine}'s GPU" if case.device == GPU else case.engine
            yield f"int8 is slower than float for {name} on {where}: it takes {ratio:.1f}× as long"
