"""A killed write leaves a hidden folder only until the next one."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from svdcnn.base.outputs import staged, write_atomically

WRITER = """
import pathlib, sys
from svdcnn.base.outputs import staged
with staged(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("theirs")
    print(flush=True)
    input()
"""


@pytest.fixture
def writer(tmp_path):
    """Another process, stopped in the middle of a write."""
    command = [sys.executable, "-c", WRITER, tmp_path / "theirs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


def left_by_a_write(folder):
    write_atomically(folder / "ours", b"ours")
    return sorted(each.name for each in folder.iterdir() if each.name != "ours")


def backdate(path):
    os.utime(path, (time.time() - 2 * 24 * 3600,) * 2)


def test_what_a_killed_writer_left_is_cleared(writer, tmp_path):
    writer.kill()
    writer.wait()
    assert len([*tmp_path.glob(".svdcnn-*")]) == 1
    assert left_by_a_write(tmp_path) == []


def test_a_living_writer_is_left_alone_however_slow(writer, tmp_path):
    (scratch,) = tmp_path.iterdir()
    backdate(scratch)
    assert left_by_a_write(tmp_path) == [scratch.name]
    writer.communicate(b"\n")
    assert (tmp_path / "theirs").read_text() == "theirs" and left_by_a_write(tmp_path) == ["theirs"]


def test_writers_in_one_process_share_a_folder(tmp_path):
    names = [f"{number:02}" for number in range(60)]
    with staged(tmp_path / "slow") as scratch, ThreadPoolExecutor(6) as pool:
        scratch.touch()
        list(pool.map(lambda name: write_atomically(tmp_path / name, b""), names))
    assert left_by_a_write(tmp_path) == [*names, "slow"]


@pytest.mark.parametrize("lock", [None, "", "another machine\n"])
def test_where_no_lock_can_tell_a_folder_is_kept_for_a_day(tmp_path, lock):
    scratch = tmp_path / ".svdcnn-abc"
    (scratch / "new").mkdir(parents=True)
    if lock is not None:
        (scratch / "lock").write_text(lock)
    assert left_by_a_write(tmp_path) == [scratch.name]
    backdate(scratch)
    assert left_by_a_write(tmp_path) == []


def test_the_user_s_own_files_of_such_a_name_stay(tmp_path):
    (tmp_path / ".svdcnn-file").touch()
    (tmp_path / ".svdcnn-folder" / "notes").mkdir(parents=True)
    (tmp_path / "models" / "new").mkdir(parents=True)
    with suppress(OSError):  # Windows lets few users make links
        (tmp_path / ".svdcnn-link").symlink_to("models", target_is_directory=True)
    before = sorted(tmp_path.rglob("*"))
    for each in before:
        backdate(each)
    left_by_a_write(tmp_path)
    assert [each for each in before if not each.exists()] == []
