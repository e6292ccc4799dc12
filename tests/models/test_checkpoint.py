import json
import random

import pytest
import safetensors.torch
import torch

from svdcnn.base import SvdcnnError
from svdcnn.models import Checkpoint

from support import small_checkpoint


def rewrite(path, change):
    with safetensors.safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["svdcnn"])
    tensors = safetensors.torch.load(path.read_bytes())
    change(header, tensors)
    path.write_bytes(safetensors.torch.save(tensors, {"svdcnn": json.dumps(header)}))


@pytest.fixture
def saved(tmp_path):
    small_checkpoint().save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("svdcnn-17", {}),
        ("svdcnn-9", {"norm": "group"}),
        ("vdcnn-9", {"pooling": "bin-max"}),
        ("char-cnn", {}),
    ],
)
def test_everything_survives_a_round_trip(tmp_path, name, fields):
    model = small_checkpoint(name, labels=("是", "no\n"), **fields).model
    initial = small_checkpoint(name, seed=1, labels="ab", **fields).model.state_dict()
    ranges = {"stem": torch.rand(2, 8).numpy()}
    Checkpoint(model, ranges=ranges, initial=initial, credit="© someone").save(tmp_path / "first")
    loaded = Checkpoint.load(tmp_path / "first")
    assert (loaded.model.config, loaded.credit, loaded.model.training) == (model.config, "© someone", False)
    for found, wanted in (
        (loaded.model.state_dict(), model.state_dict()),
        (loaded.initial, initial),
        (loaded.ranges, ranges),
    ):
        torch.testing.assert_close(dict(found), dict(wanted), rtol=0, atol=0)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_the_built_in_model_has_labels_ranges_and_credit():
    built_in = Checkpoint.load()
    assert len(built_in.model.config.labels) == 60
    assert built_in.ranges and "MASSIVE" in built_in.credit and "CC BY 4.0" in built_in.credit


def test_labels_replace_the_names_if_there_are_as_many(saved):
    assert Checkpoint.load(saved, labels=["x", "y", "z"]).model.config.labels == ("x", "y", "z")
    with pytest.raises(SvdcnnError, match="3 classes, but 2 labels"):
        Checkpoint.load(saved, labels=["x", "y"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, tensors: header.update(version=99), "newer than this release"),
        (lambda header, tensors: header["config"].pop("stages"), "config is damaged"),
        (lambda header, tensors: header["config"].update(bins=4), "head.weight has the shape"),
        (lambda header, tensors: tensors.pop("weights/stem.bias"), "stem.bias is missing"),
        (lambda header, tensors: tensors["weights/stem.bias"].fill_(torch.nan), "NaN or infinity"),
        (lambda header, tensors: tensors["weights/head.weight"].fill_(torch.inf), "NaN or infinity"),
        (
            lambda header, tensors: header["config"].update(
                stages=[[{"input": 8192, "inner": 8192, "output": 8192}] * 100]
            ),
            "the limit is 250,000,000",
        ),
    ],
)
def test_a_wrong_checkpoint_is_refused_with_the_cause(saved, change, cause):
    rewrite(saved, change)
    with pytest.raises(SvdcnnError, match=cause):
        Checkpoint.load(saved)


def test_a_cut_or_foreign_file_is_refused(saved):
    whole = saved.read_bytes()
    generator = random.Random(0)
    cuts = [whole[: generator.randrange(len(whole))] for _ in range(20)]
    foreign = [b"", b"label,text\n", generator.randbytes(500), safetensors.torch.save({"w": torch.ones(2)})]
    for content in cuts + foreign:
        saved.write_bytes(content)
        with pytest.raises(SvdcnnError, match=saved.name):
            Checkpoint.load(saved)
