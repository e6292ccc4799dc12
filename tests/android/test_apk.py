"""The APK that `make apk` builds."""

import re
import shutil
import struct
import subprocess
import zipfile

import pytest
from android.jvm import APK, BUILD, largest_gap, probe

pytestmark = pytest.mark.android

MODEL = "assets/demo.tflite"
TEXTS = ["wake me at seven", "TITLE İ ß 😀", "", "play some jazz " * 20]


def tool(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def offset_of(apk, member):
    with zipfile.ZipFile(apk) as archive:
        header = archive.getinfo(member).header_offset
    return header + 30 + sum(struct.unpack_from("<HH", apk.read_bytes(), header + 26))


def from_asset(apk, name="demo.tflite"):
    return probe("asset", apk=apk, name=name, offset=offset_of(apk, MODEL), texts=TEXTS)


def test_the_signature_holds_until_a_byte_changes(tmp_path):
    done = tool("apksigner", "verify", "--verbose", APK)
    assert done.returncode == 0 and "(APK Signature Scheme v2): true" in done.stdout
    content = bytearray(APK.read_bytes())
    content[offset_of(APK, MODEL) + 100] ^= 1
    (tmp_path / "changed.apk").write_bytes(content)
    assert tool("apksigner", "verify", tmp_path / "changed.apk").returncode != 0


def test_the_model_and_resources_are_stored_and_aligned():
    with zipfile.ZipFile(APK) as archive:
        for member in (MODEL, "resources.arsc"):
            assert archive.getinfo(member).compress_type == zipfile.ZIP_STORED
            assert offset_of(APK, member) % 4 == 0
        # The budget is checked on this copy.
        assert archive.read(MODEL) == (BUILD / MODEL).read_bytes()


def test_the_dex_classifies_with_the_model_mapped_from_the_apk():
    found = from_asset(APK)
    assert found["mapped"] and found["predictions"][0]["label"] == "alarm_set"
    assert largest_gap(found["predictions"], BUILD / MODEL, TEXTS) < 1e-5


def test_a_compressed_asset_is_read_instead(tmp_path):
    with zipfile.ZipFile(tmp_path / "app.apk", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(BUILD / MODEL, MODEL)
    assert from_asset(tmp_path / "app.apk") == from_asset(APK) | {"mapped": False}


def test_a_missing_asset_says_where_it_goes():
    assert from_asset(APK, "news.tflite") == {
        "error": "news.tflite: no such asset: put the file in src/main/assets"
    }


def test_the_manifest():
    badging = tool("aapt", "dump", "badging", APK).stdout
    for line in ("sdkVersion:'24'", "native-code: 'arm64-v8a'", "name='org.svdcnn.demo.MainActivity'"):
        assert line in badging
    assert "permission" not in badging
    tree = tool("aapt", "dump", "xmltree", APK, "AndroidManifest.xml").stdout
    assert "android.intent.action.SEND" in tree
    with zipfile.ZipFile(APK) as archive:
        dex = archive.read("classes.dex")
    named = re.findall(r'android:name\(\w+\)="\.(\w+)"', tree)
    assert len(named) == 3 and all(f"Lorg/svdcnn/demo/{name};".encode() in dex for name in named)


def test_there_is_a_night_theme():
    assert re.search(
        r"style/Shade\n.*\(night\) \(style\)", tool("aapt2", "dump", "resources", APK).stdout, re.S
    )


def test_the_native_libraries_suit_android(tmp_path):
    shutil.unpack_archive(APK, tmp_path, "zip")
    shim, litert = (tmp_path / "lib" / "arm64-v8a" / name for name in ("libsvdcnn_jni.so", "liblitert-lm.so"))
    for library in (shim, litert):
        header = tool("readelf", "-hlW", library).stdout
        assert "AArch64" in header
        assert set(re.findall(r"LOAD .* (0x\w+)\n", header)) == {"0x4000"}  # 16 KB pages
    assert re.findall(r"NEEDED.*\[(.*)\]", tool("readelf", "-d", shim).stdout) == ["liblitert-lm.so"]


def test_the_librarys_public_classes():
    classes = sorted((BUILD / "classes" / "org" / "svdcnn").glob("*.class"))
    public = re.findall(r"^public .*?org\.svdcnn\.(\S+)", tool("javap", *classes).stdout, re.MULTILINE)
    assert public == ["Classifier", "Engine$Factory", "Engine", "LiteRt", "ModelInfo", "Prediction"]
