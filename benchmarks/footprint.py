"""Load time and peak memory. Each is measured in a process of its own, which holds nothing else."""

import importlib
import json
import subprocess
import sys
import time
from pathlib import Path

from svdcnn.base.errors import SvdcnnError
from svdcnn.benchmarks.machine import linux_facts
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.engines import ENGINES
from svdcnn.runtime.manifest import MAX_LENGTH

_TEXT = "a" * MAX_LENGTH


def footprint(path: Path, engine: str, threads: int) -> tuple[float, int | None]:
    """Milliseconds from opening the file to a first full-length prediction, and the process's peak bytes.

    Importing or compiling the engine is left out of the time. It counts in the memory, as does Python itself.
    """
    # -P, so that no file in the current folder is imported in place of a library.
    command = [sys.executable, "-P", "-m", __name__, str(path), engine, str(threads)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        last = (
            done.stderr.strip().rpartition("\n")[2] if done.returncode > 0 else f"signal {-done.returncode}"
        )
        raise SvdcnnError(f"it does not run on {engine}: {last}")
    load_ms, peak_bytes = json.loads(done.stdout.splitlines()[-1])
    return load_ms, peak_bytes


def _measure(path: str, engine: str, threads: int) -> tuple[float, int | None]:
    if engine == "pytorch":
        from svdcnn.models.checkpoint import Checkpoint
        from svdcnn.models.predict import full_length_logits

        importlib.import_module("torch").set_num_threads(threads)
        start = time.perf_counter()
        full_length_logits(Checkpoint.load(path).model, [_TEXT])
    else:
        chosen = next(each for each in ENGINES if each.name == engine)
        chosen.library()
        if engine == "svdcnn-wasm":  # which is compiled as its first model opens
            chosen.open(Path(path).read_bytes())
        start = time.perf_counter()
        Classifier.load(path, engine=engine, threads=threads).predict(_TEXT)
    load_ms = 1000 * (time.perf_counter() - start)
    # Not getrusage: its peak starts from the parent's.
    peak = linux_facts("self/status").get("VmHWM")
    return load_ms, int(peak.split()[0]) * 1024 if peak else None


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
