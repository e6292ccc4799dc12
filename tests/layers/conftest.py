import pytest

from svdcnn.export import pipeline
from svdcnn.training import train, train_model

from words import write_made_up_rows


def measure_ranges_on(count, monkeypatch):
    measure = pipeline.with_ranges
    monkeypatch.setattr(pipeline, "with_ranges", lambda checkpoint, texts: measure(checkpoint, texts[:count]))


@pytest.fixture(scope="session")
def train_quickly():
    """`train_model` with no word vectors or search for wrong labels, and int8 ranges from a few texts."""

    def train_quickly(*arguments, **options):
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(train, "find_label_errors", lambda *arguments: ((), ()))
            monkeypatch.setattr(train, "learns_english", lambda *arguments: False)
            measure_ranges_on(32, monkeypatch)
            return train_model(*arguments, **options)

    return train_quickly


@pytest.fixture(scope="session")
def trained(tmp_path_factory, train_quickly):
    """A folder with data.csv, and model.safetensors that has learnt it."""
    folder = tmp_path_factory.mktemp("trained")
    data = write_made_up_rows(folder / "data.csv", each=100)
    train_quickly(data, folder / "model.safetensors", arch="svdcnn", width=0.25, steps=80)
    return folder


@pytest.fixture
def given(trained, tmp_path, monkeypatch):
    """The checkpoint and the data, from an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return trained / "model.safetensors", trained / "data.csv"


@pytest.fixture
def few_rows(tmp_path, monkeypatch):
    """A small file in an empty working folder, for a test that checks no accuracy."""
    monkeypatch.chdir(tmp_path)
    return write_made_up_rows(each=12)


@pytest.fixture
def quick_ranges(monkeypatch):
    """Measure the int8 ranges on a few texts, for a test that is not about them."""
    measure_ranges_on(8, monkeypatch)
