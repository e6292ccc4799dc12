"""The APK's own code on this machine's JVM: `make test-android` turns its dex back into classes."""

import json
import os
import subprocess

from svdcnn.runtime import Classifier

from support import ROOT

BUILD = ROOT / "build" / "android"
APK = BUILD / "svdcnn-demo.apk"
APKS = {"litert": APK, "core": BUILD / "svdcnn-demo-core.apk"}
ASSETS = {"litert": "assets/demo.tflite", "core": "assets/demo.svdcnn"}
HOST = BUILD / "host"
JVM = ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xcheck:jni", f"-Djava.library.path={HOST}"]


def classpath(engine, *first):
    # The last is Android's own org.json.
    jars = BUILD / engine / "from-dex.jar", HOST / "checks.jar", "/usr/share/java/com.android.json.jar"
    return os.pathsep.join(map(str, [*first, *jars]))


JAVA = [*JVM, "-cp", classpath("litert")]


def java(*arguments, engine="litert", jvm=JVM, options=(), stdin=""):
    done = subprocess.run(
        [*jvm, "-cp", classpath(engine), *options, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=280,
    )
    assert done.returncode == 0, done.stderr[-3000:] + done.stdout[-3000:]
    return done.stdout


def probe(method, *, engine="litert", jvm=JVM, options=(), **request):
    stdin = json.dumps(request, default=str)
    return json.loads(java("org.svdcnn.Probe", method, engine=engine, jvm=jvm, options=options, stdin=stdin))


def largest_gap(found, model, texts, threshold=None):
    """Between Java's probabilities and Python's. The labels must be the same, and ranked."""
    classifier = Classifier.load(model, threshold=threshold)
    gap = 0
    for java_says, text in zip(found, texts, strict=True):
        expected = classifier.predict(text)
        scores = java_says["scores"]
        assert java_says["label"] == expected.label == next(iter(scores))
        assert (java_says["labels"], java_says["unsure"]) == ([*expected.labels], expected.unsure)
        assert java_says["truncated"] == expected.truncated
        assert java_says["score"] == scores[expected.label]
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        assert scores.keys() == expected.scores.keys()
        gap = max(gap, *(abs(scores[label] - score) for label, score in expected.scores.items()))
    return gap
