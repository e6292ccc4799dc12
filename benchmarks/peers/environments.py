"""Run each peer in an environment of its own, since their pins clash with ours and with each other's."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from importlib import import_module, metadata
from pathlib import Path

from svdcnn.base.errors import SvdcnnError


def _ours(*names: str) -> list[str]:
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in names]


_EXPORTER = _ours("torch", "safetensors", "onnx", "onnxruntime", "ai-edge-litert", "chardet", "typer")
REQUIREMENTS = {
    "litert-torch": [*_ours("torch", "safetensors"), "litert-torch==0.10.0"],
    "tensorflow": [*_EXPORTER, "tensorflow"],
    "torch.onnx": [*_ours("torch", "safetensors", "onnxruntime"), "onnxscript"],
    "fasttext": ["fasttext-community"],
}


class Environment:
    """A peer's folder, which later runs reuse. It sees our packages through links, and none of our pins."""

    def __init__(self, folder: Path, peer: str) -> None:
        self.peer, self._home = peer, (folder / "environments" / peer).resolve()
        self._paths = sysconfig.get_paths("venv", vars={"base": self._home, "platbase": self._home})
        self.site_packages = Path(self._paths["purelib"])

    def install(self) -> None:
        marker, wanted = self._home / "installed", " ".join(REQUIREMENTS[self.peer])
        if marker.exists() and marker.read_text() == wanted:
            return
        self._home.mkdir(parents=True, exist_ok=True)
        self._run([sys.executable, "-m", "venv", self._home], self._home)
        self.python("-m", "pip", "install", *REQUIREMENTS[self.peer], cwd=self._home)
        marker.write_text(wanted)

    def python(self, *arguments: str | Path, cwd: Path) -> None:
        links = self._home / "links" / "svdcnn"
        links.mkdir(parents=True, exist_ok=True)
        for name in ("base", "corpus", "report", "runtime", "models", "export"):
            (links / name).unlink(missing_ok=True)
            (links / name).symlink_to(import_module(f"svdcnn.{name}").__path__[0])
        self._run([Path(self._paths["scripts"], "python"), "-P", *arguments], cwd)

    def _run(self, command: Sequence[str | Path], cwd: Path) -> None:
        settings = os.environ | {"PYTHONPATH": str(self._home / "links"), "ORT_DISABLE_TELEMETRY": "1"}
        with (cwd / "log").open("a") as log:
            done = subprocess.run(
                command, cwd=cwd, env=settings, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        if done.returncode:
            raise SvdcnnError(f"{self.peer} failed: see {cwd / 'log'}")
