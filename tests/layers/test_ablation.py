import copy
import json
from pathlib import Path

import pytest
import torch
from torch import nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.layers import rank_layers
from svdcnn.layers.cli import main
from svdcnn.models import Checkpoint

from support import assert_one_line, small_checkpoint

POINTS = torch.randn(300, 8, generator=torch.Generator().manual_seed(0))


class Planted(nn.Module):
    """`idle` is gated off, `slight` nearly so, and all that is right comes through `critical`."""

    def __init__(self):
        super().__init__()
        self.idle, self.slight = nn.Linear(8, 8), nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8))
        self.critical = nn.Linear(8, 8)

    def forward(self, x):
        return self.critical(x + 0 * self.idle(x) + 0.2 * self.slight(x))


@pytest.fixture
def planted():
    torch.manual_seed(1)
    model = Planted()
    initial = copy.deepcopy(model.state_dict())
    with torch.no_grad():
        model.critical.weight.copy_(3 * torch.eye(8))
        model.slight[0].weight *= 0.1
    return model, initial


def accuracy(model):
    return (model(POINTS).argmax(1) == POINTS.argmax(1)).float().mean()


@pytest.mark.parametrize("higher", [True, False])
def test_the_ranking_finds_a_planted_idle_layer_and_a_critical_one(planted, higher):
    model, initial = planted
    score = accuracy if higher else lambda model: 1 - accuracy(model)
    ranking = rank_layers(
        model, ["idle", "critical", "slight"], score, initial=initial, higher_is_better=higher
    )
    critical, slight, idle = ranking.layers
    assert [layer.name for layer in ranking.layers] == ["critical", "slight", "idle"]
    assert critical.harm > 0.6 > slight.harm > idle.harm == idle.spread == idle.moved == 0
    assert len(critical.randomised) == 5 and critical.spread > 0 and idle.reinitialised == ranking.score
    assert critical.moved == pytest.approx(float((3 * torch.eye(8) - initial["critical.weight"]).norm()))
    assert ranking.correlation == pytest.approx(1)


@pytest.mark.parametrize("fails", [False, True])
def test_the_model_and_the_random_state_are_left_as_they_were(planted, fails):
    model, calls = planted[0].train(), []
    before, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()

    def score(model):
        calls.append(model.training)
        return float("nan") if fails and len(calls) == 3 else accuracy(model)

    try:
        rank_layers(model, ["slight", "critical"], score)
    except SvdcnnError as error:
        assert fails and "critical" in str(error)
    assert len(calls) == (3 if fails else 11) and not any(calls) and model.training
    assert all(torch.equal(before[name], each) for name, each in model.state_dict().items())
    assert torch.equal(state, torch.get_rng_state())


def test_a_reset_takes_the_layer_s_own_statistics_and_spares_a_layer_inside_it(planted):
    model, seen = planted[0], []
    model.slight[1].running_mean.fill_(7)

    def score(model):
        seen.append(float(model.slight[1].running_mean[0]))
        return 0

    rank_layers(model, ["slight", "slight.1", "idle"], score, repeats=1)
    assert seen == [7, 7, 0, 7]


def test_a_parameter_that_no_module_resets_is_redrawn_too():
    model = nn.ParameterDict({"table": nn.Parameter(torch.full((50,), 2.0))})
    assert rank_layers(model, ["table"], lambda model: model["table"].mean()).layers[0].harm > 1


@pytest.mark.parametrize("layers", [["idl"], [], "idle", ["idle", "idle"]])
def test_wrong_layer_names_are_refused(planted, layers):
    with pytest.raises(SvdcnnError, match="layer"):
        rank_layers(planted[0], layers, accuracy)


def test_the_command_ranks_a_checkpoint_and_draws_it(call, given):
    path, data = given
    labels = Path("labels.txt")
    before = path.read_bytes()
    labels.write_text("\n".join(Checkpoint.load(path).model.config.labels))
    done = call(main, path, "--data", data, "--rows", 12, "--labels", labels, "--json", "--report", "r.html")
    ranking = json.loads(done.stdout)["ranking"]
    harm = {layer["name"]: layer["harm"] for layer in ranking["layers"]}
    assert ranking["score"] > 0.9 and harm["embedding"] > 0.4 and len(harm) == 10
    assert sum(layer["parameters"] for layer in ranking["layers"]) == sum(
        each.numel() for each in Checkpoint.load(path).model.parameters()
    )
    assert Path("r.html").read_text("utf-8").count("<svg") == 3 and path.read_bytes() == before


def test_with_no_initial_weights_it_says_so_and_leaves_out_unknown_labels(call, given):
    small_checkpoint("char-cnn", length=128, labels=("2", "10"), width=1 / 32).save("c")
    done = call(main, "c", "--data", given[1], "--rows", 4)
    assert "no initial weights" in done.stderr and "'-1', so those rows are left out" in done.stderr
    assert "convs.5" in done.stdout and "moved" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rows", "0"], "--rows"),
        (["--labels", "other.txt"], "--labels"),
    ],
)
def test_a_mistake_is_one_line(call, given, arguments, cause):
    Path("other.txt").write_text("a\nb\nc\n")
    assert_one_line(call(main, given[0], "--data", given[1], *arguments), cause)
    assert not Path("out").exists()
