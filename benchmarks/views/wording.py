"""What every view calls a model, a case and a figure."""

from collections import Counter
from pathlib import PurePath

from svdcnn.benchmarks.result import BenchResult, Case, Model, Settings
from svdcnn.report.table import MISSING

_ENGINES = {
    "pytorch": "PyTorch",
    "pytorch-tuned": "PyTorch tuned",
    "litert": "LiteRT",
    "tensorflow": "TensorFlow",
    "onnxruntime": "ONNX Runtime",
}
_FORMATS = {"litert": "TFLite", "tflite-runtime": "TFLite", "tensorflow": "TFLite", "onnxruntime": "ONNX"}


def named_models(result: BenchResult) -> dict[str, Model]:
    """By a name that no other has: the network's, or as much of the file's path as that takes."""
    short = [PurePath(model.source or "").name or model.name for model in result.models]
    uses = Counter(short)
    named: dict[str, Model] = {}
    for name, model in zip(short, result.models, strict=True):
        stem = unique = model.source if uses[name] > 1 and model.source else name
        copy = 1
        while unique in named:
            copy += 1
            unique = f"{stem} ({copy})"
        named[unique] = model
    return named


def engine_name(case: Case) -> str:
    engine = _ENGINES.get(case.engine, case.engine)
    return engine if case.device == "cpu" else f"{engine}, {case.device.upper()}"


def case_name(case: Case) -> str:
    return f"{engine_name(case)} {case.precision}"


def file_name(case: Case) -> str:
    return f"{_FORMATS.get(case.engine, case.engine)} {case.precision}"


def milliseconds(value: float | None, like: float | None = None) -> str:
    """Below 0.1 ms, two decimals would hide a change of a tenth. `like` sets the decimals instead."""
    return MISSING if value is None else f"{value:,.{3 if 0 < (like or value) < 0.1 else 2}f}"


def count(value: int | None) -> str:
    return MISSING if value is None else f"{value:,}"


def decimal(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.2f}"


def percent(fraction: float | None) -> str:
    return MISSING if fraction is None else f"{fraction:.2%}"


def times(factor: float | None) -> str:
    return MISSING if factor is None else f"{factor:,.{2 if factor < 1 else 1}f}×"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def describe_texts(settings: Settings) -> str:
    texts = counted(settings.texts, "text" if settings.data else "made-up text")
    origin = f" from {settings.data}" if settings.data else ""
    return f"{texts}{origin}, {settings.mean_characters:,.0f} characters on average"


def run_facts(result: BenchResult) -> dict[str, str]:
    machine, settings = result.machine, result.settings
    facts = {
        "processor": f"{machine.processor}, {counted(machine.cores, 'core')}",
        "GPU": machine.gpu,
        "system": machine.system,
        "timing": f"{counted(settings.threads, 'thread')}, up to {counted(settings.runs, 'run')} a case",
        "texts": describe_texts(settings),
        "libraries": ", ".join(f"{name} {version}" for name, version in machine.libraries.items()),
    }
    return {name: value for name, value in facts.items() if value}
