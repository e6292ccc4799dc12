"""Run a function as a command, so that every failure is one line and a non-zero exit."""

import faulthandler
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

import typer

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.base.terminal import note

USAGE = 2
# Where only the runtime was installed, the other commands say what they lack.
_PACKAGES = {"ai_edge_litert": "ai-edge-litert", "sklearn": "scikit-learn"}


def run(command: Callable[..., int | None], *, failure: int = 1) -> NoReturn:
    """`command` may return its exit status. A `SvdcnnError` exits with `failure`."""
    app = typer.Typer(
        add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.command()(command)
    if sys.stderr is sys.__stderr__:
        _take_over_process()
    status = failure
    try:
        status = typer.main.get_command(app).main(standalone_mode=False) or 0
        sys.stdout.flush()
    except SvdcnnError as error:
        note(str(error), "error")
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        note(f"{module} is not installed: pip install {_PACKAGES.get(module, module)}", "error")
    except MemoryError:
        note("out of memory", "error")
    except OSError as error:  # files report their own, so this is stdout
        if not isinstance(error, BrokenPipeError):
            note(error.strerror or first_line(error), "error")
        _discard(sys.stdout.fileno())
        status = failure
    except Exception as error:
        # By duck type, since these classes are click's in some releases of typer and its own in others.
        if not hasattr(error, "format_message"):
            raise
        note(f"{' '.join(error.format_message().split())} (see --help)", "error")
        status = USAGE
    sys.exit(status)


def _take_over_process() -> None:
    # Unwind on a kill as on Ctrl-C, so that scratch files are removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The engines log straight to descriptor 2, with no switch. Our words and any crash go to a copy of it.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    faulthandler.enable(sys.stderr)
    _discard(2)


def _discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
