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
def quick_training(monkeypatch):
    """Train with no word vectors, gate or search for wrong labels, which are most of a small file's time."""
    from svdcnn.training import train

    monkeypatch.setattr(train.Trainer, "with_gates", lambda self, trained, splitter: trained)
    monkeypatch.setattr(train, "learns_english", lambda *arguments: False)
    monkeypatch.setattr(train, "find_label_errors", lambda *arguments: ((), ()))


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
