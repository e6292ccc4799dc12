"""svdcnn-bench --device android, through a stand-in adb that runs the APK's benchmark on the JVM."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from android.jvm import APK, JAVA

from svdcnn.base import SvdcnnError
from svdcnn.benchmarks.android import adb, apk, find_phone, run_on_phone
from svdcnn.runtime import Classifier

from support import assert_one_line, run, small_checkpoint, texts_for

TEXTS = [*texts_for(small_checkpoint().model.config, 20), "'; rm -rf $HOME \"\n@report 😀 \ud800"]
PROPERTIES = {
    "ro.product.model": "Pixel Stand-in",
    "ro.product.cpu.abi": "arm64-v8a",
    "ro.build.version.release": "15",
    "ro.build.version.sdk": "35",
}
ONE = {"A1": "device"}

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in adb is a shell script")


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Returns the phone's /data/local/tmp."""
    tools, disk = tmp_path / "platform tools", tmp_path / "disk"
    tools.mkdir()
    disk.mkdir()
    program = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("stand_in_adb.py"))])
    for name in ("adb", "getprop", "app_process"):
        (tools / name).write_text(f'#!/bin/sh\nexec {program} {name} "$@"\n')
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN", str(tmp_path / "state.json"))
    monkeypatch.setenv("SVDCNN_APK", str(APK))

    def plug_in(devices=ONE, fault="", properties=()):
        setup = {"devices": devices, "fault": fault, "properties": PROPERTIES | dict(properties)}
        paths = {"disk": str(disk), "apk": str(APK), "java": JAVA}
        (tmp_path / "state.json").write_text(json.dumps(setup | paths))
        return disk

    return plug_in


def refusal(action, *arguments, **options):
    with pytest.raises(SvdcnnError) as caught:
        action(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def bench(*files, **options):
    return run_on_phone(find_phone(), files, TEXTS, runs=12, threads=1, **options)


def test_it_imports_no_torch():
    code = "import sys, svdcnn.benchmarks.android; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_adb_is_looked_for_on_the_path_and_in_the_sdk(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ANDROID_HOME", str(tmp_path))
    monkeypatch.delenv("ANDROID_SDK_ROOT", raising=False)
    assert "adb is not installed" in refusal(find_phone)
    (tmp_path / "platform-tools").mkdir()
    (tmp_path / "platform-tools" / "adb").touch(0o755)
    assert adb.find_adb() == str(tmp_path / "platform-tools" / "adb")


@pytest.mark.parametrize(
    ("devices", "serial", "words"),
    [
        ({}, None, "no phone is connected"),
        ({"A1": "device", "B2": "device"}, None, "choose one of A1, B2 with --serial"),
        (ONE, "B2", "no phone has the serial B2"),
        ({"A1": "unauthorized"}, None, "A1 is unauthorised"),
        ({"A1": "offline"}, None, "A1 is offline"),
        ({"A1": "no permissions (missing udev rules?)"}, None, "udev rule"),
        ({"A1": "recovery"}, None, "not ready (recovery)"),
    ],
)
def test_no_usable_phone(plug_in, devices, serial, words):
    plug_in(devices)
    assert words in refusal(find_phone, serial)


def test_an_old_phone(plug_in):
    plug_in(properties={"ro.build.version.sdk": "23"})
    assert "needs Android 7" in refusal(find_phone)


def test_a_phone_that_stops_answering(plug_in, monkeypatch):
    plug_in(fault="hang")
    monkeypatch.setattr(adb, "QUIET_SECONDS", 1)
    assert "no answer for 1 s" in refusal(find_phone)


def test_no_usable_apk(plug_in, tmp_path, monkeypatch):
    plug_in()
    monkeypatch.setenv("SVDCNN_APK", str(tmp_path / "app.apk"))
    assert "cannot read" in refusal(find_phone)
    (tmp_path / "app.apk").write_text("not a zip")
    assert "is not an APK" in refusal(find_phone)
    with zipfile.ZipFile(tmp_path / "app.apk", "w") as archive:
        archive.writestr("lib/x86_64/libtensorflowlite_jni.so", "")
    assert "no LiteRT for this phone's arm64-v8a" in refusal(find_phone)

    monkeypatch.delenv("SVDCNN_APK")
    monkeypatch.setattr(apk, "_CHECKOUT", tmp_path)
    assert "in a clone, and set SVDCNN_APK" in refusal(find_phone)
    (tmp_path / "android-demo").mkdir()
    (tmp_path / "android-demo" / "android.mk").write_text("%.apk: ; echo not installed: aapt >&2; false")
    assert "(not installed: aapt): run `make apk` in" in refusal(find_phone)


@pytest.mark.android
def test_a_checkout_uses_its_own_apk_and_the_chosen_phone(plug_in, monkeypatch):
    plug_in({"A1": "unauthorized", "B 2; $(x)": "device"})
    monkeypatch.delenv("SVDCNN_APK")
    phone = find_phone("B 2; $(x)")
    assert (phone.adb.serial, phone.apk.path) == ("B 2; $(x)", APK.resolve())


@pytest.mark.android
def test_a_run_with_awkward_names_and_bad_files(plug_in, models, tmp_path, monkeypatch):
    disk = plug_in()
    monkeypatch.chdir(tmp_path)
    names = {
        "small": "-my model's $(touch hit) `touch hit`; *.tflite",
        "cut": "cut & run.tflite",
        "no-graph": "no graph.tflite",
        "vdcnn": 'новая "v2" | >hit.tflite',
    }
    files = [Path(shutil.copy(models / f"{source}.tflite", name)) for source, name in names.items()]
    tasks = []
    found = bench(*files, progress=lambda task, done, total: tasks.append(task))

    assert (found.machine.processor, found.machine.system) == ("Pixel Stand-in", "Android 15 (API 35)")
    assert "damaged" in found.cases[1].error and "LiteRT cannot load" in found.cases[2].error
    assert found.predictions[1:3] == (None, None)
    for index, precision in ((0, "float32"), (3, "int8")):
        case, classifier = found.cases[index], Classifier.load(files[index])
        assert (case.precision, case.bytes, case.error) == (precision, files[index].stat().st_size, None)
        assert case.full.runs == case.texts.runs == 12 and case.load_ms > 0 and case.texts.median_ms > 0
        assert found.predictions[index] == tuple(classifier.logits(text).argmax() for text in TEXTS)
    assert len(set(found.predictions[0])) > 1
    assert "shell process" in found.notes[0] and "timing on the texts on the phone" in tasks
    assert not list(disk.iterdir()) and not list(tmp_path.rglob("hit"))


@pytest.mark.android
def test_a_file_that_kills_the_process_leaves_the_others(plug_in, models):
    plug_in(fault="killed on 1.tflite")
    found = bench(models / "small.tflite", models / "vdcnn.tflite", models / "char-cnn.tflite")
    assert [case.full is not None for case in found.cases] == [True, False, True]
    assert "died on this file" in found.cases[1].error
    assert found.cases[2].bytes == (models / "char-cnn.tflite").stat().st_size


@pytest.mark.android
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("unplug in run", "A1 was disconnected"),
        ("unplug in run, quietly", "A1 was disconnected"),
        ("full", "No space left"),
        ("abort", "did not start on Pixel Stand-in (exit status 1: Aborted)"),
    ],
)
def test_a_failure_gives_one_line_and_leaves_nothing(plug_in, models, fault, words):
    disk = plug_in(fault=fault)
    assert words in refusal(bench, models / "small.tflite")
    assert not list(disk.iterdir())


@pytest.mark.android
def test_a_later_run_removes_what_a_pulled_cable_left(plug_in, models):
    disk = plug_in(fault="unplug in push")
    assert "A1 was disconnected" in refusal(bench, models / "small.tflite")
    (left,) = disk.iterdir()
    (disk / "theirs").mkdir()
    for folder in (left, disk / "theirs"):
        os.utime(folder, (0, 0))
    plug_in()
    bench(models / "small.tflite")
    assert [each.name for each in disk.iterdir()] == ["theirs"]


@pytest.mark.android
def test_ctrl_c_cleans_up(plug_in, models):
    disk = plug_in()

    def interrupt(task, done, total):
        if task.startswith("timing"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench(models / "small.tflite", progress=interrupt)
    assert not list(disk.iterdir())


@pytest.mark.android
def test_an_apk_of_another_release(plug_in, models, monkeypatch):
    plug_in()
    monkeypatch.setattr("svdcnn.benchmarks.android.run.PROTOCOL", 0)
    assert "another release" in refusal(bench, models / "small.tflite")


def test_the_command_with_no_phone(plug_in):
    plug_in({})
    assert_one_line(run("svdcnn-bench", "--device", "android"), "no phone is connected")


@pytest.mark.android
def test_the_command_from_end_to_end(plug_in, models, tmp_path):
    disk = plug_in({"A1": "device", "B2": "device"})
    model = shutil.copy(models / "demo.tflite", tmp_path / "my $(model); 'v2'.tflite")
    data, page = tmp_path / "my texts & labels.csv", tmp_path / "the report.html"
    # The last label is wrong, so the accuracy is two in three.
    data.write_text("text,label\nwake me at six,alarm_set\nwill it rain,weather_query\nplay jazz,alarm_set\n")
    options = ["--serial", "B2", "--data", data, "--runs", 20, "--report", page, "--json"]
    done = run("svdcnn-bench", model, "--device", "android", *options)
    assert done.returncode == 0, done.stderr

    result = json.loads(done.stdout)
    (case,) = result["models"][0]["cases"]
    assert (case["full"]["runs"], case["accuracy"]) == (20, pytest.approx(2 / 3))
    assert result["machine"]["processor"] == "Pixel Stand-in" and "Pixel Stand-in" in page.read_text()
    assert not list(disk.iterdir())
