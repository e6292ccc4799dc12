"""What every command does in awkward surroundings."""

import os
import pkgutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from svdcnn.cli import VERBS

from support import FIXTURES, ROOT, assert_one_line, run

needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell that can close a stream")


def predict_with(redirection, *texts):
    command = [Path(sys.executable).with_name("svdcnn-predict"), FIXTURES / "model-v1.tflite", *texts]
    return subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *command], capture_output=True, text=True)


@needs_sh
def test_a_closed_stdin_or_stdout_is_one_line():
    assert_one_line(predict_with("<&-"), "stdin is closed")
    assert_one_line(predict_with(">&-", "red"), "stdout is closed")


@needs_sh
def test_streams_that_are_not_needed_may_be_closed():
    done = predict_with("<&- 2>&-", "red")
    assert done.returncode == 0 and done.stdout.endswith("\tred\n")


def test_pipes_carry_utf_8_whatever_the_locale():
    legacy = os.environ | {
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "PYTHONIOENCODING": "",
    }
    done = run(
        "svdcnn-predict", FIXTURES / "model-v1.tflite", input="żółć 東京\n", env=legacy, encoding="utf-8"
    )
    assert done.stdout.endswith("\tżółć 東京\n")


@pytest.mark.parametrize("verb", VERBS)
def test_help_shows_no_escapes(call, verb):
    done = call(pkgutil.resolve_name(VERBS[verb].main), "--help")
    assert done.returncode == 0 and done.stdout.startswith("Usage: ") and "\\" not in done.stdout


@pytest.mark.parametrize("project", [".", "predict-only"])
def test_each_verb_is_also_a_script(project):
    scripts = tomllib.loads((ROOT / project / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]
    assert scripts == {"svdcnn": "svdcnn.cli:main"} | {
        f"svdcnn-{name}": verb.main for name, verb in VERBS.items()
    }
