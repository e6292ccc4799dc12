"""Where `make apk` finds its dexer. The mirror and the archive are folders here."""

import hashlib
import os
import shutil
import subprocess

import pytest

from support import ROOT, require_tool

pytestmark = pytest.mark.android

FILE = "pool/main/d/dexer_1+r2_all.deb"


@pytest.fixture
def unpack(tmp_path):
    """Runs debian.sh, pinned to one small package, which the named servers have."""
    control = tmp_path / "package" / "DEBIAN" / "control"
    control.parent.mkdir(parents=True)
    control.write_text("Package: dexer\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n")
    (tmp_path / "package" / "dx.jar").touch()
    subprocess.run([require_tool("dpkg-deb"), "-b", tmp_path / "package"], check=True, capture_output=True)
    package = (tmp_path / "package.deb").read_bytes()
    (tmp_path / "dexer.sha256").write_text(f"{hashlib.sha256(package).hexdigest()}  {FILE}\n")
    script = shutil.copy(ROOT / "android-demo" / "offline" / "debian.sh", tmp_path)

    def unpack(**servers):
        for name, extra in servers.items():
            (tmp_path / name / FILE).parent.mkdir(parents=True)
            (tmp_path / name / FILE).write_bytes(package + extra)
        addresses = {f"DEBIAN_{name.upper()}": f"copy:{tmp_path / name}" for name in ("mirror", "archive")}
        command = ["bash", script, "dexer", tmp_path / "out"]
        return subprocess.run(command, env=os.environ | addresses, capture_output=True, text=True)

    return unpack


@pytest.mark.parametrize(
    "servers", [{"mirror": b""}, {"archive": b""}, {"mirror": b"changed", "archive": b""}]
)
def test_either_server_will_do(unpack, tmp_path, servers):
    done = unpack(**servers)
    assert done.returncode == 0 and (tmp_path / "out" / "dx.jar").exists(), done.stderr


@pytest.mark.parametrize("servers", [{}, {"archive": b"changed"}])
def test_a_missing_or_changed_package_stops_the_build(unpack, tmp_path, servers):
    done = unpack(**servers)
    assert done.returncode == 1 and "set DEBIAN_ARCHIVE" in done.stderr.splitlines()[-1]
    assert not [*(tmp_path / "out").iterdir()]
