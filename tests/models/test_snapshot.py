"""The authors' format, written here from its description."""

import os
import re

import pytest
import torch

from svdcnn.base import SvdcnnError
from svdcnn.models import Checkpoint

from support import small_checkpoint


def as_snapshot(model, prefix=""):
    places, place = {}, 1
    for stage, blocks in enumerate(model.config.stages):
        for index in range(len(blocks)):
            places[f"stages.{stage}.{index}"] = f"layers.{place}"
            place += 1
        place += 1  # the max-pool
    names = {"embedding": "embed", "stem": "layers.0", "head": "fc_layers.0"} | places
    for number, part in enumerate(["depthwise1", "pointwise1", "depthwise2", "pointwise2"], 1):
        names |= {f"{part}.conv": f"conv{number}", f"{part}.norm": f"bn{number}"}
    names |= {"shortcut.conv": "downsample.0", "shortcut.norm": "downsample.1"}
    ours = re.compile("|".join(map(re.escape, names)))
    state = {
        prefix + ours.sub(lambda match: names[match[0]], key): value
        for key, value in model.state_dict().items()
    }
    ids = {"_pad_": 0, "_unk_": 1} | {each: at for at, each in enumerate(model.config.alphabet, 2)}
    tokenizer = {"char_dict": ids, "maxlen": model.config.length, "padding": "post", "truncating": "post"}
    return state | {"txt_dict": tokenizer}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("name", "prefix", "device"), [("svdcnn-9", "", "cpu"), ("svdcnn-29", "module.", "cuda:1")]
)
def test_the_architecture_is_read_from_the_shapes(tmp_path, monkeypatch, name, prefix, device, zipped):
    model = small_checkpoint(name, labels="123").model
    with monkeypatch.context() as patch:  # all that a GPU changes in the file is this tag
        patch.setattr(torch.serialization, "location_tag", lambda storage: device)
        torch.save(as_snapshot(model, prefix), tmp_path / "snapshot", _use_new_zipfile_serialization=zipped)
    assert device.encode() in (tmp_path / "snapshot").read_bytes()
    loaded = Checkpoint.load(tmp_path / "snapshot").model
    assert loaded.config == model.config
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("zipped", [False, True])
def test_code_in_a_snapshot_is_not_run(tmp_path, zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"embed.weight": MakesAFolder()}, tmp_path / "snapshot", _use_new_zipfile_serialization=zipped)
    with pytest.raises(SvdcnnError, match="would run code"):
        Checkpoint.load(tmp_path / "snapshot")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda state: state.pop("txt_dict"), "no txt_dict"),
        (lambda state: state.pop("embed.weight"), "not a snapshot"),
        (lambda state: state.pop("layers.1.conv4.weight"), "not an SVDCNN's"),
        (lambda state: state["txt_dict"].update(padding="pre"), "at the start"),
        (lambda state: state["layers.0.weight"].fill_(torch.nan), "NaN"),
    ],
)
def test_a_wrong_snapshot_is_refused_with_the_cause(tmp_path, change, cause):
    state = as_snapshot(small_checkpoint().model)
    change(state)
    torch.save(state, tmp_path / "snapshot")
    with pytest.raises(SvdcnnError, match=cause):
        Checkpoint.load(tmp_path / "snapshot")


@pytest.mark.parametrize("zipped", [False, True])
def test_a_cut_snapshot_is_refused(tmp_path, zipped):
    path = tmp_path / "snapshot"
    torch.save(as_snapshot(small_checkpoint().model), path, _use_new_zipfile_serialization=zipped)
    whole = path.read_bytes()
    for size in range(1, len(whole), len(whole) // 12):
        path.write_bytes(whole[:size])
        with pytest.raises(SvdcnnError, match="cut short"):
            Checkpoint.load(path)
