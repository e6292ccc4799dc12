"""The adb program, with each way it fails as one line."""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, os_errors

QUIET_SECONDS = 180.0  # the longest that adb may go without a line of output
_CLEANUP_SECONDS = 15.0


def find_adb() -> str:
    """On the PATH, or else in the SDK, where Android Studio leaves it."""
    roots = (os.environ.get(name) for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT"))
    folders = [*os.get_exec_path(), *(str(Path(root, "platform-tools")) for root in roots if root)]
    if found := shutil.which("adb", path=os.pathsep.join(folders)):
        return found
    raise SvdcnnError("adb is not installed: install Android's platform-tools, and put adb on the PATH")


def _call(command: list[str], each_line: Callable[[str], None], quiet_seconds: float) -> int:
    """Run to the end, passing on stdout and stderr as they come. Returns the exit status."""
    with os_errors("run", command[0]):
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    stalled = threading.Event()

    def give_up() -> None:
        stalled.set()
        process.kill()

    with process:
        assert process.stdout
        try:
            while True:
                watchdog = threading.Timer(quiet_seconds, give_up)
                watchdog.daemon = True
                watchdog.start()
                try:
                    line = process.stdout.readline()
                finally:
                    watchdog.cancel()
                if not line:
                    break
                each_line(line.decode(errors="replace").rstrip("\r\n"))
        except BaseException:
            process.kill()
            raise
    if stalled.is_set():
        raise SvdcnnError(f"adb gave no answer for {quiet_seconds:.0f} s: reconnect the phone, and try again")
    return process.returncode


def last_words(lines: list[str]) -> str:
    """The last line that is not blank or a frame of a stack trace."""
    said = [line for line in lines if line.strip() and not line[0].isspace()]
    return said[-1][:200] if said else "no output"


def list_devices(program: str) -> dict[str, str]:
    """Each serial number's state: device, unauthorized, offline, no permissions, and so on."""
    lines: list[str] = []
    if _call([program, "devices"], lines.append, QUIET_SECONDS):
        raise SvdcnnError(f"adb cannot list the phones ({last_words(lines)}): try `adb kill-server`")
    return {serial: state for serial, tab, state in (line.partition("\t") for line in lines) if tab}


@dataclass(frozen=True)
class Adb:
    """One phone."""

    program: str
    serial: str

    def stream(self, script: str, each_line: Callable[[str], None]) -> int:
        """Run `script` in the phone's shell. A failure is the script's own: a lost phone raises."""
        return self._run(["shell", script], each_line)

    def shell(self, script: str, purpose: str) -> list[str]:
        return self._checked(["shell", script], purpose)

    def push(self, local: Path, remote: str) -> None:
        # An absolute path cannot be taken for an option, and no shell sees it.
        self._checked(["push", str(local.resolve()), remote], f"copy {local} to the phone")

    def remove(self, folder: str) -> None:
        """Never raises, so that it cannot hide the failure that it follows."""
        with suppress(SvdcnnError):
            _call(self._command(["shell", f"rm -rf {folder}"]), lambda line: None, _CLEANUP_SECONDS)

    def _command(self, arguments: list[str]) -> list[str]:
        return [self.program, "-s", self.serial, *arguments]

    def _checked(self, arguments: list[str], purpose: str) -> list[str]:
        lines: list[str] = []
        if self._run(arguments, lines.append):
            raise SvdcnnError(f"cannot {purpose}: {last_words(lines)}")
        return lines

    def _run(self, arguments: list[str], each_line: Callable[[str], None]) -> int:
        status = _call(self._command(arguments), each_line, QUIET_SECONDS)
        if status:
            self.require_connected()
        return status

    def require_connected(self) -> None:
        if list_devices(self.program).get(self.serial) != "device":
            raise SvdcnnError(f"the phone {self.serial} was disconnected: check its cable, and try again")
