"""Our side of Windows' rules. On other systems these tests switch that side on."""

import errno
import json
import os
import time
from pathlib import Path
from typing import Annotated

import pytest
import typer.core
from typer import Argument

from svdcnn.base import SvdcnnError, win32
from svdcnn.base.command import run
from svdcnn.base.outputs import require_writable, write_atomically
from svdcnn.benchmarks.cli import main as bench_main

from support import assert_one_line


@pytest.fixture(autouse=True)
def on_windows(monkeypatch, tmp_path):
    class Nt:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr(win32, "ACTIVE", True)
    monkeypatch.setattr(typer.core, "os", Nt())
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("a.tflite", "b.tflite", "c[1].csv", "c1.csv"):
        Path(name).write_text("old")


def takes_texts(texts: Annotated[list[str], Argument(metavar="TEXT...")], label: str = ""):
    print(json.dumps([*texts, label]))


def takes_files(models: list[Path], data: Path | None = None):
    print(json.dumps([*models, data], default=str))


def test_texts_arrive_as_typed(call):
    texts = ["*", "$$5", "$HOME", "%USERPROFILE%", "~", "?.tflite"]
    done = call(lambda: run(takes_texts), *texts, "--label", "*")
    assert json.loads(done.stdout) == [*texts, "*"]


def test_patterns_and_the_home_folder_still_name_files(call, tmp_path):
    done = call(lambda: run(takes_files), "*.tflite", "vdcnn-9", "none*", "$$5", "--data", "~/c[1].*")
    expected = ["a.tflite", "b.tflite", "vdcnn-9", "none*", "$$5", str(tmp_path / "c[1].csv")]
    assert json.loads(done.stdout) == expected


def test_the_benchmark_expands_patterns_among_its_names(call):
    Path("one.json").write_text("not a result")
    assert_one_line(call(bench_main, "*.json"), "one.json")


def test_several_files_for_one_are_refused(call):
    assert_one_line(call(lambda: run(takes_files), "model", "--data", "*.csv"), "*.csv matches 2 files")


def test_only_windows_expands_patterns(monkeypatch):
    monkeypatch.setattr(win32, "ACTIVE", False)
    assert win32.file_names("*.tflite") == ["*.tflite"]


def test_a_reader_that_has_gone_is_a_broken_pipe():
    assert win32.is_broken_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not win32.is_broken_pipe(OSError(errno.ENOSPC, "No space left on device"))


def test_no_folder_is_made_owner_only_and_a_refusal_is_final(monkeypatch):
    modes = []

    def refuse(path, mode=0o777):
        modes.append(mode)
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(SvdcnnError, match="cannot write out: Access is denied"):
        write_atomically(Path("out"), b"new")
    assert modes == [0o777]


@pytest.mark.parametrize(("refusals", "content"), [(2, "new"), (100, "old")])
def test_a_write_waits_a_moment_for_an_open_file(monkeypatch, refusals, content):
    pauses, replace = [], os.replace

    def held_open(source, target):
        if len(pauses) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(time, "sleep", pauses.append)
    monkeypatch.setattr(os, "replace", held_open)
    if content == "old":
        with pytest.raises(SvdcnnError, match="Access is denied"):
            write_atomically(Path("a.tflite"), b"new")
    else:
        write_atomically(Path("a.tflite"), b"new")
    assert Path("a.tflite").read_text() == content and sum(pauses) < 2 and not [*Path().glob(".svdcnn-*")]


def test_a_read_only_output_is_refused_before_the_work():
    Path("a.tflite").chmod(0o444)
    with pytest.raises(SvdcnnError, match="read-only"):
        require_writable(Path("a.tflite"))
