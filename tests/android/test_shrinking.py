"""The library after a shrinker, with its own rules alone. ProGuard stands in for R8, which Debian lacks."""

import os
import subprocess
from pathlib import Path

import pytest
from android.jvm import ASSETS, BUILD, JVM

from support import ROOT

pytestmark = pytest.mark.android

ANDROID = BUILD / "dexer" / "usr" / "share" / "java" / "com.android.android-23.jar"
RULES = ROOT / "android-demo" / "svdcnn" / "consumer-rules.pro"


def finished(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout[:1500] + done.stderr[:1500]
    return done.stdout


@pytest.mark.parametrize("engine", ASSETS)
def test_a_shrunk_app_keeps_its_model_mapped(engine, tmp_path):
    library, app = BUILD / engine / "classes.jar", Path(__file__).with_name("ShrunkApp.java")
    finished("javac", "--release", "8", "-cp", library, "-d", "app", app, cwd=tmp_path)
    options = [
        *("-injars", "app", "-injars", library, "-libraryjars", ANDROID, "-outjars", "shrunk.jar"),
        *("-include", RULES, "-keep", "class ShrunkApp { public static void main(java.lang.String[]); }"),
        *("-optimizationpasses", "2"),
    ]
    finished(*JVM, "-cp", "/usr/share/java/proguard.jar", "proguard.ProGuard", *options, cwd=tmp_path)
    jars = os.pathsep.join(["shrunk.jar", "/usr/share/java/com.android.json.jar"])
    model = BUILD / engine / ASSETS[engine]
    assert finished(*JVM, "-cp", jars, "ShrunkApp", model, "wake me at six", cwd=tmp_path) == "alarm_set"
