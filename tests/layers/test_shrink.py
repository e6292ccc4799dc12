import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from svdcnn.base.errors import SvdcnnError
from svdcnn.export import export_model
from svdcnn.export.pipeline import exported_bytes
from svdcnn.layers import shrink_model
from svdcnn.layers.anatomy import channels_of
from svdcnn.layers.cli import shrink_main
from svdcnn.layers.width_search import bytes_at, channels_to_keep, fitting_widths
from svdcnn.models import Block, Checkpoint
from svdcnn.training.neural import fit
from svdcnn.training.neural.batches import Batch
from svdcnn.training.neural.learners import NetworkLearner

from support import assert_one_line, small_checkpoint, texts_for
from words import Stop, stop_at

SHALLOW = {"stages": ((Block(16, 32, 16),), (Block(16, 64, 64),))}


@pytest.mark.slow
def test_the_shrunk_checkpoint_exports_within_the_size_and_still_answers(call, given):
    path, data = given
    arguments = "--max-size", "50 kb", "--steps", 60, "--method", "Ranked", "--json", "--report", "r.html"
    done = json.loads(call(shrink_main, path, "--data", data, "-o", "small", *arguments).stdout)
    assert done["before"]["exported_bytes"] > 60_000 and done["after"]["accuracy"] > 0.9
    sizes = [export_model("small", format=each, int8=True, data=data).bytes for each in ("tflite", "onnx")]
    assert 42_000 < max(sizes) <= 50_000
    assert Checkpoint.load("small").initial and "Accuracy after a reset" in Path("r.html").read_text("utf-8")


@pytest.fixture
def quick_cut(monkeypatch, quick_ranges):
    """Weigh the channels on two batches, for a test that checks only the size."""
    monkeypatch.setattr("svdcnn.layers.shrinker._BATCHES_TO_WEIGH", 2)
    monkeypatch.setattr("svdcnn.training.neural.batches._BATCHES_IN_A_POOL", 2)


def test_a_size_out_of_reach_names_the_smallest_which_is_in_reach(few_rows, quick_cut):
    small_checkpoint(length=32, labels=("-1", "2", "10"), **SHALLOW).save("large")
    given = "large", few_rows
    with pytest.raises(SvdcnnError, match="out of reach") as refusal:
        shrink_model(*given, "small", "1KB", progress=stop_at(0, ""))
    smallest = int(re.findall(r"[\d,]+$", str(refusal.value))[0].replace(",", ""))
    shrink_model(*given, "small", smallest, steps=2, method="even")
    assert exported_bytes(Checkpoint.load("small")) <= smallest


def test_a_network_that_fits_is_unchanged_and_its_file_is_never_overwritten(given):
    done = shrink_model(*given, "same", "1MB")
    assert "already fits" in done.notes[0] and Path("same").read_bytes() == given[0].read_bytes()
    with pytest.raises(SvdcnnError, match="one of the inputs"):
        shrink_model("same", given[1], "same", "50KB")


@pytest.mark.slow
def test_a_stopped_shrinking_resumes_to_the_same_bytes(given, quick_ranges, monkeypatch):
    monkeypatch.setattr(fit, "SAVE_EVERY", 0)
    options = {"size": "40KB", "steps": 6, "method": "even"}
    assert "more --minutes" in shrink_model(*given, "whole", **options).notes[-1]
    with pytest.raises(Stop):
        shrink_model(*given, "parts", progress=stop_at(0.5), **options)
    assert any("resuming" in note for note in shrink_model(*given, "parts", **options).notes)
    assert Path("parts").read_bytes() == Path("whole").read_bytes()


@pytest.mark.parametrize(
    ("name", "fields"),
    [("vdcnn-9", SHALLOW), ("char-cnn", {}), ("svdcnn-9", SHALLOW | {"norm": "group"})],
)
def test_other_networks_shrink_too(few_rows, quick_cut, name, fields):
    checkpoint = small_checkpoint(name, length=128, labels=("-1", "2", "10"), **fields)
    checkpoint.save("large")
    limit = int(0.75 * bytes_at(checkpoint, {}))
    assert (
        shrink_model("large", few_rows, "small", limit, steps=2, method="even").after.exported_bytes <= limit
    )


def test_a_layer_that_matters_less_loses_more():
    checkpoint = small_checkpoint("svdcnn-17", width=0.25, length=32)
    widths = fitting_widths(checkpoint, int(0.7 * bytes_at(checkpoint, {})), {"stages.3.0": 0.4})
    assert widths["stages.3.0"] < 0.6 * widths["stages.3.1"]


def test_channels_that_nothing_reads_go_first():
    model = small_checkpoint(length=32).model
    channels = next(each for each in channels_of(model) if each.layer == "stages.2.0")
    model.get_parameter(channels.readers[0]).data[:, ::2] = 0
    batch = Batch(
        [*map(model.config.encoder(), texts_for(model.config, 6))], np.eye(3, dtype=np.float32).repeat(2, 0)
    )
    kept = channels_to_keep(NetworkLearner(model), [channels], {channels.layer: 16}, [batch])
    assert torch.equal(kept[channels], torch.arange(1, 32, 2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--max-size", "400KB"], "-o"),
        (["-o", "out"], "--max-size"),
        (["--max-size", "400k", "-o", "out"], "KiB"),
        (["--max-size", "40KB", "-o", "out", "--method", "magic"], "ranked"),
        (["--max-size", "40KB", "-o", "out", "--minutes", "0"], "--minutes"),
        (["--max-size", "40KB", "-o", "missing/out"], "cannot write"),
    ],
)
def test_a_mistake_is_one_line(call, given, arguments, cause):
    assert_one_line(call(shrink_main, given[0], "--data", given[1], *arguments), cause)
    assert not Path("out").exists()
