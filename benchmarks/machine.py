"""What a result was measured on."""

import os
import platform
import sys
from importlib import metadata
from pathlib import Path

from svdcnn.benchmarks.result import Machine

_LIBRARIES = ("svdcnn", "torch", "ai-edge-litert", "tflite-runtime", "tensorflow", "onnxruntime", "numpy")


def linux_facts(name: str) -> dict[str, str]:
    """The `key: value` lines of a file under /proc. Empty on other systems."""
    lines = Path("/proc", name).read_text().splitlines() if sys.platform == "linux" else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def this_machine(gpu: str | None = None) -> Machine:
    cpu = linux_facts("cpuinfo")
    name = cpu.get("model name") or cpu.get("Model") or platform.processor() or platform.machine()
    # int8's speed turns on these dot-product instructions.
    flags = cpu.get("flags", cpu.get("Features", "")).split()
    features = [flag for flag in ("avx512_vnni", "avx_vnni", "asimddp") if flag in flags]
    return Machine(
        processor=" with ".join([name, *features[:1]]),
        system=f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        cores=os.cpu_count() or 1,
        gpu=gpu,
        libraries={name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)},
    )
