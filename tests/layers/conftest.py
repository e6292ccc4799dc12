import pytest

from svdcnn.export import pipeline
from svdcnn.training import train_model

from words import write_made_up_rows


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with data.csv, and model.safetensors that has learnt it."""
    folder = tmp_path_factory.mktemp("trained")
    data = write_made_up_rows(folder / "data.csv", each=100)
    train_model(data, folder / "model.safetensors", arch="svdcnn", width=0.25, steps=80)
    return folder


@pytest.fixture
def given(trained, tmp_path, monkeypatch):
    """The checkpoint and the data, from an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return trained / "model.safetensors", trained / "data.csv"


@pytest.fixture
def quick_ranges(monkeypatch):
    """Measure the int8 ranges on a few texts, for a test that checks no accuracy."""
    measure = pipeline.with_ranges
    monkeypatch.setattr(pipeline, "with_ranges", lambda checkpoint, texts: measure(checkpoint, texts[:8]))
