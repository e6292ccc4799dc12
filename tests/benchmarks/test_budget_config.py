import sys

import pytest

from svdcnn.benchmarks.budget.cli import main
from svdcnn.benchmarks.budget.config import Limit, read_limits

from support import FIXTURES, assert_one_line

FILES, STORAGE = "[tool.svdcnn.budget]\n", "[tool.svdcnn.budget.storage_mb]\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    released = FIXTURES / "budget-v1.toml"
    (tmp_path / "b.toml").write_text(released.read_text(), encoding, newline="\r\n")
    assert read_limits(tmp_path / "b.toml") == read_limits(released)


@pytest.mark.parametrize("typed", ["2.8", '"2.80"', '"2,80"', '"2.8 MiB"', "{ limit = 2.8 }"])
def test_s_as_people_type_it(tmp_path, typed):
    (tmp_path / "b.toml").write_text(f"{STORAGE}svdcnn-9 = {typed}\n'news.safetensors' = {typed}")
    limits = [Limit("svdcnn-9", "storage_mb", 2.8, classes=4), Limit("news.safetensors", "storage_mb", 2.8)]
    assert read_limits(tmp_path / "b.toml") == limits


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read" if sys.platform == "win32" else "No such file"),
        ("[project]\nname = 'x'", "no [tool.svdcnn.budget] table"),
        ("tool = 3", "no [tool.svdcnn.budget] table"),
        (FILES + "version = '1'", "sets no limit"),
        (FILES + "version = 4\n[tool.svdcnn.budget.new]", "upgrade svdcnn"),
        (FILES + "version = 'one'", "whole number"),
        (FILES + '"a.bin" = 800 KB', "line 2"),
        (FILES + '"a.bin" = 1\n"a.bin" = 2', "not valid TOML"),
        (FILES + '"a.bin" = ' + "[" * 5000, "not valid TOML"),
        (FILES + '"café.bin" = 1', "UTF-8"),
        (FILES + '"a.bin" = "800K"', "\"a.bin\": '800K' could count"),
        (FILES + '"a.bin" = true', "not a size"),
        (FILES + "a.bin = 1", "Put a path in quotes"),
        (FILES + '"" = 1', "not a path"),
        (FILES + r'"app\new.tflite" = 1', "with / between"),
        (FILES + "svdcnn-9 = 3", "goes in [tool.svdcnn.budget.storage_mb]"),
        (FILES + "storage_mb = 2.8", "must be a table"),
        ("[tool.svdcnn.budget.storage]\nsvdcnn-9 = 3", "the only table"),
        (FILES + 'version = 1\n"a" = { min_accuracy = 0.9, data = "b" }', "write version = 2"),
        (FILES + '"a" = { size = 1, min_accuracy = 0.9 }', "needs both"),
        (FILES + '"a" = { size = 1, data = "b" }', "needs both"),
        (FILES + '"a" = { size = 1, min_acuracy = 0.9 }', "'min_acuracy' is not one of"),
        (FILES + '"a" = { min_accuracy = 90, data = "b" }', "write 0.9"),
        (FILES + '"a" = { min_accuracy = nan, data = "b" }', "not a fraction"),
        (FILES + '"a" = { min_accuracy = 0.9, data = ["b"] }', "data must be"),
        (
            FILES + 'version = 2\n"a" = { min_accuracy = 1, data = "b", off_topic_labels = ["c"] }',
            "version = 3",
        ),
        (FILES + '"a" = { min_accuracy = 1, data = "b", off_topic_labels = [true] }', "off-topic label must"),
        (STORAGE + "svdcnn-10 = 3", "svdcnn-9, svdcnn-17"),
        (STORAGE + 'svdcnn-9 = "2.8 MB"', "drop the unit"),
        (STORAGE + "svdcnn-9 = inf", "not a limit on S"),
        (STORAGE + "svdcnn-9 = 0", "not a limit on S"),
        (STORAGE + "svdcnn-9 = { max = 3 }", "limit = "),
        (STORAGE + "svdcnn-9 = { limit = 3, clases = 5 }", "classes = "),
        (STORAGE + "svdcnn-9 = { limit = 3, classes = 1 }", "classes must be"),
        (STORAGE + '"a.safetensors" = { limit = 3, classes = 5 }', "only a preset"),
    ],
    ids=lambda value: (value or "missing")[-30:],
)
def test_a_bad_config_exits_2_with_one_line(call, tmp_path, text, cause):
    if text:
        (tmp_path / "b.toml").write_text(text, "cp1252")
    done = call(main, "--config", tmp_path / "b.toml")
    assert_one_line(done, "b.toml", cause, status=2)
    assert not done.stdout
