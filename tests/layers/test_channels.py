import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from svdcnn.layers.anatomy import channels_of, resized
from svdcnn.layers.channels import cut, share_dropped
from svdcnn.models import Config
from svdcnn.models.predict import full_length_logits
from svdcnn.models.weights import outline, restore

from support import NETWORKS, assert_exact, small_checkpoint, texts_for


@pytest.mark.parametrize("network", [*NETWORKS.values(), ("svdcnn-9", {"norm": "group", "group_size": 2})])
@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_a_cut_network_equals_the_whole_with_those_channels_unread(network, seed):
    model = small_checkpoint(network[0], length=160, seed=seed, **network[1]).model
    sets = channels_of(model)
    kept = {it: it.best(torch.rand(it.width), it.width * 3 // 4) for it in sets}
    masked = copy.deepcopy(model)
    with torch.no_grad():
        for channels, indices in kept.items():
            gone = torch.ones(channels.width, dtype=torch.bool).index_fill(0, indices, False)
            for name in channels.readers:
                masked.get_parameter(name).unflatten(1, (channels.width, -1))[:, gone] = 0
    config = resized(model, {it.layer: len(indices) for it, indices in kept.items()})
    small, texts = restore(config, cut(model.state_dict(), kept)), texts_for(config, 4)
    assert_exact(full_length_logits(small, texts), full_length_logits(masked, texts))


@pytest.mark.parametrize(("name", "share"), [("svdcnn-9", 0.36), ("svdcnn-17", 0.43), ("svdcnn-29", 0.43)])
def test_halving_the_inside_of_every_block(name, share):
    model = outline(Config.preset(name, labels=list("abcd")))
    widths = {it: it.width // 2 for it in channels_of(model) if not it.residual}
    assert share_dropped(model, widths) == pytest.approx(share, abs=0.006)
