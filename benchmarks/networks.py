"""A checkpoint, or one of the paper's networks, as a subject: in PyTorch and in every export."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.base.sizes import storage_mb
from svdcnn.benchmarks.contenders import Contender, Predict, Subject, file_contender
from svdcnn.benchmarks.pytorch import Cuda, gpu_contenders, predictor
from svdcnn.benchmarks.result import Case, Model
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.export.formats import FORMATS
from svdcnn.export.pipeline import FEWEST_TO_CALIBRATE, convert, graph_of
from svdcnn.export.to_core import require_runnable
from svdcnn.models import Checkpoint, Config, build
from svdcnn.models.network import Network, count_parameters
from svdcnn.runtime.engines import choose_engine
from svdcnn.runtime.task import task_for


@dataclass(frozen=True)
class Setup:
    """How every network in a run is to be prepared."""

    folder: Path  # for its files
    formats: Sequence[str]
    calibration: Sequence[str]
    engine: str | None
    threads: int
    gpu: Cuda | None
    static: bool = False  # only files that a GPU can take, at full length as in the paper, and no PyTorch


def untrained(name: str) -> Checkpoint:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return Checkpoint(build(Config.preset(name, labels=("1", "2", "3", "4"))).eval())


def network_subject(checkpoint: Checkpoint, source: Path | None, setup: Setup) -> Subject:
    network, config = checkpoint.model, checkpoint.model.config
    linears = [each for each in network.modules() if isinstance(each, torch.nn.Linear)]
    count, dense = count_parameters(network), sum(map(count_parameters, linears))
    model = Model(
        name=config.name,
        source=str(source) if source else None,
        trained=source is not None and not _has_seen_no_text(network),
        parameters=count,
        conv_parameters=count - dense,
        dense_parameters=dense,
        storage_mb=storage_mb(count),
    )
    task = task_for(
        config.labels,
        config.multi_label,
        checkpoint.threshold,
        checkpoint.thresholds,
        has_table=bool(config.ngrams),
    )
    subject = Subject(model, task, config.alphabet, config.length)
    made_up = made_up_texts(
        range(config.length // 8, config.length // 8 + FEWEST_TO_CALIBRATE), config.alphabet
    )
    setup.folder.mkdir()
    if not setup.static:
        if source is None:
            checkpoint.save(saved := setup.folder / "checkpoint")
        eager = Case(engine="pytorch", precision="float32")
        subject.contenders.append(Contender(eager, lambda: predictor(network, network), source or saved))
    if setup.gpu:
        subject.contenders.extend(gpu_contenders(network, setup.gpu, made_up))

    # Its own ranges come first here, since the data is also what it is scored on.
    texts = made_up if source is None else () if checkpoint.ranges else setup.calibration
    window = config.length if setup.static else None
    for format in setup.formats:
        for int8 in _int8_or_not(network, format):
            path = setup.folder / f"{config.name}{'-int8' if int8 else ''}.{format}"
            try:
                done = convert(checkpoint, format, int8=int8, texts=texts, window=window)
                path.write_bytes(done.content)
                subject.contenders.append(file_contender(path, setup.engine, setup.threads))
                if source and int8:
                    where = " for the C core" if FORMATS[format].core else ""
                    subject.notes.append(f"{source} in int8{where}: {done.scheme}")
                subject.notes.extend(f"{source}: {note}" for note in done.notes)
            except Exception as error:  # it is shown as a failed case, and the rest go on
                case = Case(
                    engine=choose_engine(format).name,
                    precision="int8" if int8 else "float32",
                    error=first_line(error),
                )
                subject.contenders.append(Contender(case, partial(_fail, error)))
    return subject


def _int8_or_not(network: Network, format: str) -> tuple[bool, ...]:
    """The precisions in which this format can hold the network."""
    if not FORMATS[format].core:
        return (False,) if network.config.norm == "group" else (False, True)
    try:
        require_runnable(graph_of(Checkpoint(network)), network.config.name)
    except SvdcnnError:
        return ()
    return (True,)


def _has_seen_no_text(network: torch.nn.Module) -> bool:
    variances = [tensor for name, tensor in network.named_buffers() if name.endswith(".running_var")]
    return bool(variances) and all(bool((variance == 1).all()) for variance in variances)


def _fail(error: Exception) -> Predict:
    raise error
