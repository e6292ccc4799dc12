import io
import wave
import zipfile
from importlib import import_module

import numpy as np
import pytest

from svdcnn.base.command import run

from support import ROOT


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: import_module(f"examples.{name}")


@pytest.mark.parametrize(
    ("heard", "said", "errors"),
    [("", "12", 2), ("12", "12", 0), ("2345", "123", 3), ("19", "12", 1), ("11", "1", 1)],
)
def test_word_errors_are_insertions_deletions_and_substitutions(example, heard, said, errors):
    assert example("speech.recognition").edit_distance(heard, said) == errors


def test_the_speech_study_tells_two_tones_apart(example, call, tmp_path, monkeypatch):
    study, time = example("speech.__main__"), np.arange(1600) / 8000
    monkeypatch.setattr(study, "SIZES", {"large": (16, 2)})
    monkeypatch.setattr(study, "NORMS", ("group",))
    with zipfile.ZipFile(tmp_path / "tones.zip", "w") as archive:
        for digit, speaker, take in np.ndindex(2, 2, 24):
            with wave.open(content := io.BytesIO(), "wb") as file:
                file.setparams((1, 2, 8000, 0, "NONE", ""))
                file.writeframes(
                    (9000 * np.sin((2000 + 9000 * digit + 5 * take) * time)).astype("<i2").tobytes()
                )
            archive.writestr(f"{digit}_{'ab'[speaker]}_{take}.wav", content.getvalue())
    options = "--speaker", "b", "--seed", 0, "--steps", 200, "--rounds", 1, "--folder", tmp_path
    done = call(lambda: run(study.study), tmp_path / "tones.zip", *options)
    rows = {line.split()[0]: line.split() for line in done.stdout.splitlines() if line}
    assert float(rows["large,"][2]) < 20 and int(rows["flat:20"][1].partition(".")[0]) > 5
    assert "blocks.1" in (tmp_path / "conformers.svg").read_text("utf-8")
