import gc
import io
import subprocess
import sys

import hypothesis
import pytest
import torch

torch.set_num_threads(1)  # pytest-xdist already fills the cores

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries' objects last for the whole run, and each full collection would walk them all."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def no_word_vectors(monkeypatch):
    monkeypatch.setattr("svdcnn.training.train.learns_english", lambda *arguments: False)


@pytest.fixture
def bare_table(monkeypatch, no_word_vectors):
    """Train with no word vectors and no gate, which are most of a small file's time."""
    monkeypatch.setattr("svdcnn.training.train.Trainer.with_gates", lambda self, trained, splitter: trained)


@pytest.fixture
def quick_training(monkeypatch, bare_table):
    """And with no search for wrong labels."""
    monkeypatch.setattr("svdcnn.training.train.find_label_errors", lambda *arguments: ((), ()))


@pytest.fixture
def quick_check(monkeypatch):
    """An export with no data is checked on fewer made-up texts."""
    monkeypatch.setattr("svdcnn.export.check._MADE_UP", 24)


@pytest.fixture
def call(capsys, monkeypatch):
    """A command's `main` in this process, which saves importing torch again. Returns what `run` does."""

    def call(main, *arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["svdcnn", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as exit:
            main()
        return subprocess.CompletedProcess(arguments, exit.value.code, *capsys.readouterr())

    return call
