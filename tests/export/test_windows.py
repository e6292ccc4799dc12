import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from svdcnn.base import SvdcnnError
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.export import windows
from svdcnn.export.lower import lower
from svdcnn.models import Block, Config, build
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime import Classifier
from svdcnn.runtime.encoder import pad
from svdcnn.runtime.engines import choose_engine

from support import assert_exact, exported, small_checkpoint


def assert_exact_at_the_edges(checkpoint):
    config = checkpoint.model.config
    for format in ("tflite", "onnx"):
        classifier = Classifier(exported(checkpoint, format))
        window = classifier.manifest.window
        edges = [count for count in range(config.length) if window(count) != window(count + 1)]
        chosen = [count + over for count in (*edges[:2], *edges[-6:]) for over in (0, 1)]
        texts = made_up_texts([0, 1, *chosen, config.length, config.length + 50], config.alphabet)
        found = np.stack([classifier.logits(text) for text in texts])
        assert_exact(found, full_length_logits(checkpoint.model, texts))


@pytest.mark.slow
@settings(max_examples=25)
@given(
    name=st.sampled_from(["svdcnn-9", "svdcnn-17", "svdcnn-29", "svdcnn-49"]),
    channels=st.integers(3, 12),
    length=st.integers(8, 600),
)
@example("svdcnn-9", 8, 1000)
@example("svdcnn-9", 8, 32)
@example("svdcnn-49", 8, 1024)
def test_any_depth_width_and_length(name, channels, length):
    assert_exact_at_the_edges(small_checkpoint(name, width=channels / 64, length=length, seed=length))


@settings(max_examples=25)
@given(st.data())
def test_any_sliced_blocks(data):
    """Shallow and narrow, so that even the farthest character moves the logits by more than the tolerance."""
    flowing, stages = 5, []
    for count in data.draw(st.lists(st.integers(1, 2), min_size=1, max_size=3)):
        stage = []
        for _ in range(count):
            stage.append(Block(flowing, data.draw(st.integers(3, 9)), data.draw(st.integers(4, 6))))
            flowing = stage[-1].output
        stages.append(tuple(stage))
    name, fields = data.draw(st.sampled_from([("svdcnn-9", {}), ("vdcnn-9", {"pooling": "bin-max"})]))
    fields = fields | {"length": data.draw(st.integers(8, 200)), "bins": data.draw(st.integers(1, 9))}
    assert_exact_at_the_edges(small_checkpoint(name, stages=tuple(stages), **fields))


@settings(max_examples=6)
@given(st.integers(123, 500))
@example(1014)
def test_char_cnn_at_any_length(length):
    assert_exact_at_the_edges(small_checkpoint("char-cnn", width=1 / 16, length=length))


@pytest.mark.parametrize(
    ("depth", "margin", "with_tails"), [(9, 70, 38), (17, 132, 68), (29, 166, 86), (49, 288, 144)]
)
def test_the_margin_by_tracing_what_each_frame_depends_on(depth, margin, with_tails):
    """A margin that is slightly short is off by too little to measure, but a NaN goes wherever it can."""
    model = build(Config.preset(f"svdcnn-{depth}", labels="ab", width=1 / 32)).eval().requires_grad_(False)
    model.embedding.weight[2] = torch.nan

    def frames_reached(place):
        ids = torch.zeros(1, 1024, dtype=torch.long)
        ids[0, place] = 2
        return model.trunk(ids)[0].isnan().any(0).nonzero()[:, 0].tolist()

    def holds(margin, clean_end):
        for count in range(200, 208):
            window = -(-(count + margin) // 8) * 8
            first_spoilt = window // 8 if clean_end else frames_reached(window)[0]
            if frames_reached(count - 1)[-1] >= first_spoilt:
                return False
        return True

    graph = lower(model)
    assert windows.margin(graph) == margin
    assert holds(margin, False) and not holds(margin - 1, False)
    model.embedding.weight[2] = 0
    assert windows.margin(windows.with_windows(lower(model), tails=True)) == with_tails
    model.embedding.weight[2] = torch.nan
    assert holds(with_tails, True) and not holds(with_tails - 1, True)


@pytest.mark.parametrize("format", ["tflite", "onnx"])
def test_every_longer_window_is_right_too(format):
    checkpoint = small_checkpoint(length=203)
    content = exported(checkpoint, format)
    session, ids = choose_engine(format).open(content), checkpoint.model.config.encoder()("the red light")
    lengths = [*range(Classifier(content).manifest.window(len(ids)), 203, 8), 203]
    found = np.stack([session(pad(ids, length)) for length in lengths])
    assert_exact(found, full_length_logits(checkpoint.model, ["the red light"]))


@pytest.mark.parametrize(("window", "max_chars"), [(72, 2), (128, 58), (135, 58), (255, 178), (256, 256)])
def test_a_static_window_says_where_it_cuts(window, max_chars):
    manifest = Classifier(exported(small_checkpoint(), "tflite", window=window)).manifest
    assert (manifest.length, manifest.step, manifest.max_chars) == (window, 0, max_chars)


@settings(max_examples=20)
@given(st.data())
def test_any_static_window_pools_any_bins(data):
    """Bins may overlap, differ in size, outnumber the frames, or straddle the window's end."""
    name, fields = data.draw(st.sampled_from([("svdcnn-9", {}), ("vdcnn-9", {"pooling": "bin-max"})]))
    length = data.draw(st.integers(24, 120))
    fields = fields | {"length": length, "bins": data.draw(st.integers(1, 14))}
    checkpoint = small_checkpoint(name, stages=((Block(5, 4, 5),), (Block(5, 4, 6),)), **fields)
    classifier = Classifier(exported(checkpoint, "tflite", window=data.draw(st.integers(20, length))))
    cut = classifier.manifest.max_chars
    texts = made_up_texts([0, 1, cut // 2, cut], checkpoint.model.config.alphabet)
    assert_exact(classifier.logits_many(texts), full_length_logits(checkpoint.model, texts, cut))


@pytest.mark.parametrize("window", [-8, 0, 71, 257])
def test_a_static_window_out_of_range_is_refused(window):
    with pytest.raises(SvdcnnError, match="from 72 to 256"):
        exported(small_checkpoint(), "tflite", window=window)
