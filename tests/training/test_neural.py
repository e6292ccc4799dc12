"""Training networks with convs."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch

from scripts import training_speed
from svdcnn import SvdcnnError
from svdcnn.base.command import run as run_command
from svdcnn.export import export_model
from svdcnn.export.pipeline import classifier_for
from svdcnn.models import Checkpoint, Config
from svdcnn.models.checkpoint import BUILT_IN
from svdcnn.training import train_model
from svdcnn.training.cli import main
from svdcnn.training.dataset import Examples
from svdcnn.training.neural import fit, resume
from svdcnn.training.neural.network import starting_network
from svdcnn.training.neural.recipes import RECIPES

from support import FIXTURES
from words import stop_at, tagged_rows

pytestmark = pytest.mark.usefixtures("quick_training", "quick_check")

SMALL = {"width": 0.125}
CONVS = "training the convs"
ONE_STAGE = {"arch": "svdcnn", "length": 32, **SMALL}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"depth": 17}, "svdcnn-ngram-17"),
        ({"arch": "svdcnn"}, "svdcnn-9"),
        ({"norm": "group"}, "svdcnn-9"),
        ({"arch": "VDCNN"}, "vdcnn-9"),
        ({"arch": "char-cnn"}, "char-cnn"),
        ({"recipe": "paper", "length": 64}, "svdcnn-9"),
        ({"recipe": "paper-fast", "length": 64}, "svdcnn-9"),
    ],
)
def test_every_architecture_and_recipe_learns(write_rows, options, name):
    done = train_model(write_rows(), "m", steps=60, **SMALL, **options)
    assert done.name == name and done.history[-1].loss < done.history[0].loss


@pytest.mark.slow
def test_a_network_with_group_norm_answers_as_well_as_it_learnt():
    """Its head's inputs drift as it trains, so statistics that lag behind them give wrong answers."""
    generator = random.Random(0)
    keywords = [["".join(generator.choices("abcdefghijklmnop", k=4)) for _ in range(2)] for _ in range(8)]

    def text(label):
        words = generator.sample([generator.choice(keywords[label]), "the", "and"], 3)
        return f"{' '.join(words)} {generator.choice('qrstuvwxyz')}{generator.choice('qrstuvwxyz')}"

    rows = [(text(label), str(label)) for label in [*range(8)] * 100]
    assert train_model(rows, norm="group", length=32, steps=60, **SMALL).evaluation.model.accuracy > 0.8


@pytest.mark.parametrize("recipe", ["paper", "paper-fast"])
def test_the_paper_s_recipes_have_the_paper_s_network(write_rows, recipe):
    done = train_model(write_rows(each=10), "m", recipe=recipe, steps=1, **SMALL)
    config = Checkpoint.load("m").model.config
    assert (done.length, config.bins, len(config.alphabet)) == (1024, 8, 67)


@pytest.mark.parametrize(
    ("recipe", "length", "scale"),
    [("paper", 192, 1), ("paper-fast", 64, 0), ("default", 192, 0), ("default", 128, 1)],
)
def test_when_a_deep_network_starts_as_its_shortcuts(recipe, length, scale):
    config = Config.preset("svdcnn-17", labels="ab", length=length, **SMALL)
    model = starting_network(config, Examples(["a", "b"], np.arange(2)), RECIPES[recipe], 0)
    assert (model.get_parameter("stages.0.1.pointwise2.norm.weight") == scale).all()


def test_the_schedule_fits_itself_to_the_minutes(write_rows, monkeypatch):
    """On a clock that moves a second at each step."""
    now, rates, step = [0.0], [], fit.Loop._step

    def slow_step(self, batch, state):
        now[0] += 1
        loss = step(self, batch, state)
        rates.append(self.optimizer.param_groups[0]["lr"])
        return loss

    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setattr(fit.Loop, "_step", slow_step)
    done = train_model(write_rows(), "m", minutes=2, **ONE_STAGE)
    assert 100 <= done.seconds <= 120 and np.argmax(rates) < 6 and rates[-1] < max(rates) / 40


def test_divergence_keeps_the_best_weights_so_far(write_rows, monkeypatch):
    monkeypatch.setattr(
        "svdcnn.training.neural.recipes.Recipe.rate",
        lambda self, fraction, epoch: 1e30 if fraction > 0.5 else 0.01,
    )
    done = train_model(write_rows(), "m", steps=20, **ONE_STAGE)
    assert "diverged" in done.notes[0] and done.steps < 20 and Checkpoint.load("m").ranges


def test_a_run_stopped_near_its_end_resumes_for_more_steps(write_rows):
    with pytest.raises(KeyboardInterrupt):
        train_model(write_rows(), "m", steps=10, progress=stop_at(0.9, CONVS, KeyboardInterrupt), **ONE_STAGE)
    done = train_model("data.csv", "m", steps=30, **ONE_STAGE)
    assert done.steps == 30 and any(note.startswith("resuming") for note in done.notes)


def test_the_benchmark_times_both_ways_of_training(call, write_rows, monkeypatch):
    monkeypatch.setattr(training_speed, "_BATCHES", 2)
    done = call(lambda: run_command(training_speed.benchmark), write_rows(), "--length", 64)
    assert done.returncode == 0 and done.stdout.count("texts a second") == 2


def test_a_table_with_convs_is_scored_by_branch_and_its_size_is_exact(call, write_rows):
    test = write_rows("test.csv", 20, seed=1)
    done = call(main, write_rows(), "-o", "m", "--steps", 60, "--width", 0.25, "--test", test, "--json")
    found = json.loads(done.stdout)
    assert (found["name"], found["steps"], found["rows"]) == ("svdcnn-ngram-9", 60, 180)
    assert min(found["evaluation"][part]["accuracy"] for part in ("model", "table", "convs")) > 0.9
    assert export_model("m", int8=True, min_agreement=0).bytes == found["exported_bytes"]
    checkpoint = Checkpoint.load("m")
    assert not torch.equal(checkpoint.initial["stem.weight"], checkpoint.model.stem.weight)
    assert not [*Path().glob("*.resume")]


@pytest.mark.parametrize("arch", [pytest.param("svdcnn-ngram", marks=pytest.mark.slow), "svdcnn", "char-cnn"])
def test_a_stopped_run_resumes_to_the_same_bytes(write_rows, arch):
    options, notes = {"steps": 10, "arch": arch, "seed": 3, **SMALL}, []
    train_model(write_rows(each=20), "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        stop = stop_at(0.7, CONVS, KeyboardInterrupt)
        train_model("data.csv", "m", progress=stop, on_note=notes.append, **options)
    assert "stopped and saved" in notes[-1] and not Path("m").exists()
    assert "70% of the way" in train_model("data.csv", "m", **options).notes[0]
    assert Path("m").read_bytes() == Path("whole").read_bytes()


def test_a_changed_option_starts_afresh_and_keeps_a_long_run_for_when_it_is_changed_back(
    write_rows, monkeypatch
):
    monkeypatch.setattr(resume, "_WORTH_KEEPING", 0)
    with pytest.raises(KeyboardInterrupt):
        train_model(write_rows(), "m", steps=4, progress=stop_at(0.5, CONVS, KeyboardInterrupt), **ONE_STAGE)
    (kept,) = Path().glob("*.resume")
    assert f"starts afresh: {kept}" in train_model("data.csv", "m", steps=2, seed=1, **ONE_STAGE).notes[0]
    kept.write_bytes(kept.read_bytes()[:-10])
    assert f"{kept} is damaged" in train_model("data.csv", "m", steps=2, **ONE_STAGE).notes[0]
    assert not [*Path().glob("*.resume")]


def test_convs_with_no_time_to_learn_write_nothing_and_resume_with_more(write_rows):
    with pytest.raises(SvdcnnError, match="more --minutes"):
        train_model(write_rows(), "m", minutes=1e-6, **ONE_STAGE)
    assert not Path("m").exists()
    assert train_model("data.csv", "m", steps=3, **ONE_STAGE).notes[0].startswith("resuming")


def test_a_gpu_that_has_no_kernels_is_passed_over_with_a_note(write_rows, monkeypatch):
    def ones(*size, device=None, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return real(*size, device=device, **options)

    real = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    (note, *_) = train_model(write_rows(), steps=2, **ONE_STAGE).notes
    assert note.startswith("training on the CPU") and "no kernel image" in note


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.safetensors")), ids=lambda path: path.stem)
def test_every_released_checkpoint_is_fine_tuned_with_its_labels_kept(write_rows, path):
    old = Checkpoint.load(path).config
    done = train_model(write_rows(each=10), start_from=path, steps=1)
    assert (done.name, done.labels) == (old.name, (*old.labels, "-1", "2", "10"))


def test_the_built_in_model_learns_a_new_label_and_keeps_its_own(write_rows):
    words = ["parcel", "shipment", "courier"]
    done = train_model(write_rows(keywords={"delivery": words}, each=40), start_from=BUILT_IN, steps=40)
    texts = "my parcel is very late", "wake me up at six", "what is the weather like", "play some jazz"
    found = [answer.label for answer in classifier_for(done.checkpoint).predict_many(texts)]
    assert found == ["delivery", "alarm_set", "weather_query", "play_music"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"width": 0.125, "steps": 90}, {"arch": "svdcnn", "width": 0.25, "steps": 250}]
)
def test_convs_learn_several_labels_a_text(options):
    done = train_model(tagged_rows(), multi_label=True, **options)
    answer = classifier_for(done.checkpoint, int8=True).predict("please refund my parcel")
    assert done.evaluation.micro_f1_of_labels > 0.8 and {*answer.labels} == {"-1", "2"}
