"""The demo's APK, which holds the Java benchmark and LiteRT. It is pushed and run, never installed."""

import os
import shutil
import subprocess
import sysconfig
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, first_line, os_errors
from svdcnn.base.terminal import note
from svdcnn.benchmarks.android.adb import last_words

VARIABLE = "SVDCNN_APK"

_CHECKOUT = Path(__file__).resolve().parents[2]
_MAKEFILE = "android-demo/android.mk"
_BUILT = "build/android/svdcnn-demo.apk"
_ELSEWHERE = f"set {VARIABLE} to the demo's APK"


@dataclass(frozen=True)
class Apk:
    path: Path
    libraries: tuple[str, ...]  # the members that suit the phone's processor

    def unpack_libraries(self, folder: Path) -> list[Path]:
        """Android unpacks these when it installs an app, but not for a shell process."""
        with _opened(self.path) as archive:
            return [Path(archive.extract(member, folder)) for member in self.libraries]


def find_apk(abi: str) -> Apk:
    path = Path(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else _build()
    with _opened(path) as archive:
        libraries = tuple(name for name in archive.namelist() if name.startswith(f"lib/{abi}/lib"))
    if not libraries:
        raise SvdcnnError(f"{path} has no LiteRT for this phone's {abi}: {_ELSEWHERE} as Gradle builds it")
    return Apk(path, libraries)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with os_errors("read", path), zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error) as error:
        raise SvdcnnError(f"{path} is not an APK ({first_line(error)}): {_ELSEWHERE}") from error


def _build() -> Path:
    """Bring the checkout's APK up to date, with the tools that are already installed."""
    if not (_CHECKOUT / _MAKEFILE).is_file() or not shutil.which("make"):
        raise SvdcnnError(
            f"the phone needs the demo's code: run `make apk` or Gradle in a clone, and {_ELSEWHERE}"
        )
    if not (_CHECKOUT / _BUILT).exists():
        note("building the code for the phone...")
    settings = [f"BIN={sysconfig.get_path('scripts')}", "APT_INSTALL=no"]
    done = subprocess.run(
        ["make", "-s", "-f", _MAKEFILE, *settings, _BUILT],
        cwd=_CHECKOUT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        cause = last_words([line for line in done.stderr.splitlines() if not line.startswith("make")])
        raise SvdcnnError(
            f"cannot build the code for the phone ({cause}): run `make apk` in {_CHECKOUT}, or {_ELSEWHERE}"
        )
    return _CHECKOUT / _BUILT
