from dataclasses import replace

import numpy as np
import pytest
import torch

from svdcnn.base import SvdcnnError
from svdcnn.export.calibrate import measure_ranges
from svdcnn.export.channels import equalize, merge_shortcuts
from svdcnn.export.graph import Conv, Join
from svdcnn.export.lower import lower
from svdcnn.export.pipeline import Scheme, choose_scheme, convert, finish, with_ranges
from svdcnn.export.quantize import quantize
from svdcnn.models import Block
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime import Classifier

from support import assert_exact, exported, small_checkpoint, texts_for


def calibrated(checkpoint):
    graph, texts = lower(checkpoint.model), texts_for(checkpoint.model.config)
    return graph, measure_ranges(graph, map(checkpoint.model.config.encoder(), texts))


def float_logits(checkpoint, graph, texts):
    classifier = Classifier(finish(checkpoint, Scheme(graph), "tflite").content)
    return np.stack([classifier.logits(text) for text in texts])


@pytest.mark.parametrize("name", ["svdcnn-17", "vdcnn-9", "char-cnn"])
def test_equalizing_and_merging_leave_the_function_as_it_was(name):
    checkpoint = small_checkpoint(name)
    graph, _ = merge_shortcuts(*equalize(*calibrated(checkpoint)))
    assert sum(isinstance(layer, Join) for layer in graph.trunk) == (3 if name == "svdcnn-17" else 0)
    texts = texts_for(checkpoint.model.config, 9)
    assert_exact(float_logits(checkpoint, graph, texts), full_length_logits(checkpoint.model, texts))


@pytest.fixture
def half_idle():
    checkpoint = small_checkpoint(length=64, labels="ab", stages=((Block(8, 8, 64),),))
    checkpoint.model.stages[-1][-1].shortcut.norm.bias.data[::2] = -1000
    texts = texts_for(checkpoint.model.config, 300)
    checkpoint.model.head.bias.data -= torch.from_numpy(
        np.median(full_length_logits(checkpoint.model, texts), 0)
    )
    return checkpoint, texts


def test_idle_channels_are_dropped_without_changing_the_logits(half_idle):
    checkpoint, texts = half_idle
    scheme = choose_scheme(checkpoint, lower(checkpoint.model), texts)
    assert "32 idle channels dropped" in scheme.description
    assert_exact(float_logits(checkpoint, scheme.graph, texts), full_length_logits(checkpoint.model, texts))


def test_no_channel_is_dropped_on_few_texts_or_with_a_class_missing(half_idle):
    checkpoint, texts = half_idle
    assert "dropped" not in choose_scheme(checkpoint, lower(checkpoint.model), texts[::3]).description
    checkpoint.model.head.bias.data[0] = -1000
    assert "dropped" not in choose_scheme(checkpoint, lower(checkpoint.model), texts).description


def test_data_comes_before_stored_ranges_and_those_before_none():
    plain = small_checkpoint()
    graph, ranges = calibrated(plain)
    stored = replace(plain, ranges={name: torch.from_numpy(each) for name, each in ranges.items()})
    assert "on 40 texts" in choose_scheme(stored, graph, texts_for(plain.model.config)).description
    assert "checkpoint's ranges" in choose_scheme(stored, graph, []).description
    assert choose_scheme(plain, graph, []).ranges is None
    with pytest.raises(SvdcnnError, match="do not fit its layer stem"):
        choose_scheme(replace(plain, ranges={"stem": torch.zeros(2, 1)}), graph, [])


def test_no_pair_of_weights_can_saturate_avx2():
    graph = quantize(*calibrated(small_checkpoint()), paired=True)
    for layer in (*graph.trunk, *graph.dense):
        if isinstance(layer, Conv) and not layer.depthwise:
            pairs = layer.weight.reshape(len(layer.bias), -1, 2).astype(int)
            assert 255 * np.abs(pairs.sum(-1)).max() <= 32767


@pytest.mark.parametrize("precision", ["int8", "int8-weights"])
@pytest.mark.parametrize("format", ["tflite", "onnx"])
def test_channels_that_training_zeroed_still_load(format, precision):
    checkpoint = small_checkpoint()
    block = checkpoint.model.stages[1][0]
    block.pointwise1.norm.weight.data[:8] = torch.tensor([0, 1e-30, 1e-12, 1e-8] * 2)
    block.depthwise2.norm.bias.data[:] = -1000  # a whole tensor of zeros
    texts = texts_for(checkpoint.model.config, 9)
    classifier = Classifier(exported(checkpoint, format, precision))
    found = np.stack([classifier.logits(text) for text in texts])
    assert np.abs(found - full_length_logits(checkpoint.model, texts)).mean() < 0.3


def test_the_paper_s_depth_9_fits_with_every_channel_kept():
    checkpoint = small_checkpoint(width=1, length=1024, labels=("World", "Sports", "Business", "Sci/Tech"))
    for source in (checkpoint, with_ranges(checkpoint, texts_for(checkpoint.config))):
        assert len(convert(source, "tflite", int8=True).content) <= 800_000
        assert len(convert(source, "onnx", int8=True).content) <= 850_000
