import pytest

from svdcnn import Checkpoint, Classifier

from sheets import CHECKPOINT
from support import exported


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return Classifier(exported(Checkpoint.load(CHECKPOINT), "svdcnn"))
