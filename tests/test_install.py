import json
import subprocess
import sys

import pytest

from support import ROOT, run

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readme_s_commands_in_a_clean_environment(source, tmp_path):
    """Both install the last commit."""
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":  # by way of the sdist
        subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, tmp_path / "clone"], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    scripts = tmp_path / "env" / "bin"
    subprocess.run(
        [scripts / "pip", "install", "-q", "-c", ROOT / "constraints.txt", requirement], check=True
    )

    done = run("svdcnn-export", "--format", "tflite", "--int8", scripts=scripts, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    model = tmp_path / "massive-svdcnn9-int8.tflite"
    done = run("svdcnn-predict", model, "wake me up at seven", "--json", scripts=scripts, cwd=tmp_path)
    assert json.loads(done.stdout)["label"] == "alarm_set"
    done = run("svdcnn-bench", model, "--runs", 20, "--report", "bench.html", scripts=scripts, cwd=tmp_path)
    assert done.returncode == 0 and "<svg" in (tmp_path / "bench.html").read_text(encoding="utf-8"), (
        done.stderr
    )
    assert run("python", "-c", "import models", scripts=scripts, cwd=tmp_path).returncode == 1
