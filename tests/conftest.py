import io
import subprocess
import sys

import hypothesis
import pytest
import torch

torch.set_num_threads(1)  # pytest-xdist already fills the cores

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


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
