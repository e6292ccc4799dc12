"""What a benchmark found. These classes are its JSON file, field for field; see docs/bench.md."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

FORMAT, VERSION = "svdcnn-bench", 1
GPU, SOFTWARE_GPU = "gpu", "software-gpu"  # the second is the CPU standing in for a GPU, and gets no ratio


@dataclass(frozen=True, kw_only=True)
class Timing:
    """Single predictions, after the warm-up."""

    runs: int
    mean_ms: float
    std_ms: float
    median_ms: float
    p90_ms: float
    p99_ms: float

    @classmethod
    def of(cls, milliseconds: Sequence[float]) -> "Timing":
        ordered = sorted(milliseconds)
        count = len(ordered)
        return cls(
            runs=count,
            mean_ms=statistics.fmean(ordered),
            std_ms=statistics.pstdev(ordered),
            median_ms=statistics.median(ordered),
            p90_ms=ordered[-(-count * 90 // 100) - 1],  # by nearest rank
            p99_ms=ordered[-(-count * 99 // 100) - 1],
        )


@dataclass(frozen=True, kw_only=True)
class LengthTiming:
    characters: int
    median_ms: float


@dataclass(frozen=True, kw_only=True)
class Case:
    """One model on one engine. What was not measured is None; a case that failed has an `error`."""

    engine: str  # pytorch, pytorch-tuned, or one of runtime/engines.py, such as litert or svdcnn-native
    precision: str  # float32, int8, or int8-weights where nothing was calibrated
    device: str = "cpu"  # or gpu, or software-gpu
    bytes: int | None = None  # of the exported file that the engine ran
    load_ms: float | None = None
    peak_bytes: int | None = None
    full: Timing | None = None  # a text that fills the model's length: the paper's method
    texts: Timing | None = None  # the run's texts, from string to answer
    by_length: tuple[LengthTiming, ...] = ()
    # On a GPU: this case's mean at full length ÷ that of the same model's like case on the CPU.
    gpu_cpu_ratio: float | None = None
    accuracy: float | None = None  # a fraction, as is macro_f1
    macro_f1: float | None = None
    accuracy_interval: tuple[float, float] | None = None  # at 95%, as is the next
    macro_f1_interval: tuple[float, float] | None = None
    scored_rows: int | None = None  # those that have a label and are not off-topic
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class LayerTime:
    name: str
    op: str
    ms: float


@dataclass(frozen=True, kw_only=True)
class Model:
    name: str  # svdcnn-9, vdcnn-29, char-cnn
    source: str | None = None  # the user's file; None for one of the paper's networks
    trained: bool
    parameters: int
    conv_parameters: int | None = None  # all that comes before the dense layers; None for an exported file
    dense_parameters: int | None = None
    storage_mb: float
    cases: tuple[Case, ...] = ()
    layers: tuple[LayerTime, ...] = ()  # of the int8 graph on ONNX Runtime, on the run's texts


@dataclass(frozen=True, kw_only=True)
class Machine:
    processor: str  # or the phone's model name
    system: str
    cores: int
    gpu: str | None = None
    libraries: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Settings:
    device: str  # cpu, cuda, gpu or android, or web from the page
    runs: int  # asked for; each Timing says how many it got
    threads: int
    data: str | None = None  # None where the texts were made up
    texts: int  # that were timed
    mean_characters: float
    off_topic_labels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class BenchResult:
    format: str = FORMAT
    version: int = VERSION
    machine: Machine
    settings: Settings
    models: tuple[Model, ...]
    notes: tuple[str, ...] = ()
