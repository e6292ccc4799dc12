import copy
import errno
import json
import os
import random
import string
import unicodedata
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from scripts import training_speed
from svdcnn.base.command import run as run_command
from svdcnn.corpus import Corpus
from svdcnn.export import export_model
from svdcnn.models import Checkpoint
from svdcnn.models.checkpoint import BUILT_IN
from svdcnn.prediction import predict_main
from svdcnn.runtime import Classifier
from svdcnn.training import Training, fit, resume, table, train_model
from svdcnn.training.cli import main
from svdcnn.training.neural.recipes import for_table

from support import assert_one_line
from words import Stop, stop_at

SMALL = {"width": 0.125, "folds": 0}
ONE_STAGE = {"arch": "svdcnn", **SMALL}


def test_from_a_csv_to_a_file_that_answers_in_the_user_s_labels(call, write_rows):
    test = write_rows("test.csv", 20, seed=1, extra="never seen,<script>\n")
    arguments = [
        "--steps",
        150,
        "--width",
        0.25,
        "--folds",
        0,
        "--test",
        test,
        "--report",
        "r.html",
        "--json",
    ]
    done = call(main, write_rows(), "-o", "m.safetensors", *arguments)
    assert done.returncode == 0 and "no label '<script>'" in done.stderr
    found = json.loads(done.stdout)
    scores = found["evaluation"]
    assert (found["labels"], found["steps"], scores["texts"]) == (["-1", "2", "10"], 150, 61)
    assert 0.9 < scores["model"]["accuracy"] <= scores["tfidf"]["accuracy"] == 60 / 61
    assert min(scores[half]["accuracy"] for half in ("table", "convs")) > 0.9
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Confusion matrix" in page and "&lt;script&gt;" in page and "<script>" not in page

    exported = export_model("m.safetensors", int8=True, min_agreement=0)
    assert (exported.manifest.precision, exported.bytes) == ("int8", found["exported_bytes"])
    clear, mixed = Classifier.load(exported.path).predict_many(["my parcel is late", "the order"])
    assert (clear.label, clear.unsure, mixed.unsure) == ("2", False, True)
    checkpoint = Checkpoint.load("m.safetensors")
    assert not torch.equal(checkpoint.initial["stem.weight"], checkpoint.model.stem.weight)
    assert not [*Path().glob("*.resume")]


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


@pytest.mark.parametrize("recipe", ["paper", "paper-fast"])
def test_the_paper_s_recipes_have_the_paper_s_network(write_rows, recipe):
    done = train_model(write_rows(each=10), "m", recipe=recipe, steps=1, **SMALL)
    config = Checkpoint.load("m").model.config
    assert (done.length, config.bins, len(config.alphabet)) == (1024, 8, 67)


@pytest.mark.parametrize(
    ("recipe", "length", "scale"),
    [("paper", 192, 1), ("paper-fast", 64, 0), ("default", 192, 0), ("default", 128, 1)],
)
def test_when_a_deep_network_starts_as_its_shortcuts(write_rows, recipe, length, scale):
    shape = {"arch": "svdcnn", "depth": 17, "length": length, **SMALL}
    train_model(write_rows(each=10), "m", recipe=recipe, steps=1, **shape)
    assert (Checkpoint.load("m").initial["stages.0.1.pointwise2.norm.weight"] == scale).all()


@pytest.mark.parametrize("arch", [pytest.param("svdcnn-ngram", marks=pytest.mark.slow), "svdcnn", "char-cnn"])
def test_a_stopped_run_resumes_to_the_same_bytes(write_rows, monkeypatch, arch):
    monkeypatch.setattr(fit, "SAVE_EVERY", 0)
    options = {"steps": 40, "arch": arch, "seed": 3, **SMALL}
    train_model(write_rows(), "whole", **options)
    Path("stopped").write_text("old")
    with pytest.raises(Stop):
        train_model("data.csv", "stopped", progress=stop_at(0.85), **options)
    assert Path("stopped").read_text() == "old"
    if arch == "svdcnn-ngram":
        for task in ("training the convs", "learning the held-out"):
            with pytest.raises(Stop):
                train_model("data.csv", "stopped", progress=stop_at(0.85, task), **options)
    assert "85% of the way" in train_model("data.csv", "stopped", **options).notes[-1]
    assert Path("stopped").read_bytes() == Path("whole").read_bytes()


def test_a_saved_run_that_does_not_fit_is_not_resumed(write_rows, monkeypatch):
    monkeypatch.setattr(fit, "SAVE_EVERY", 0)
    with pytest.raises(Stop):
        train_model(write_rows(), "m", steps=4, progress=stop_at(0.5), **ONE_STAGE)
    saved = Path("m.resume").read_bytes()
    assert "other data or settings" in train_model(write_rows(seed=1), "m", steps=2, **ONE_STAGE).notes[-1]
    Path("m.resume").write_bytes(saved[:-10])
    assert "damaged" in train_model(write_rows(), "m", steps=2, **ONE_STAGE).notes[-1]


@pytest.mark.slow
def test_cross_validation_resumes_to_the_same_bytes_and_scores(write_rows):
    options = {"steps": 10, "width": 0.125, "folds": 2}
    whole = train_model(write_rows(each=20), "whole", **options)
    for task in ("cross-validating, fold 2", "training the convs"):
        with pytest.raises(KeyboardInterrupt):
            train_model("data.csv", "m", progress=stop_at(0.5, task, KeyboardInterrupt), **options)
    resumed = train_model("data.csv", "m", progress=stop_at(0, "cross-validating"), **options)
    assert Path("m").read_bytes() == Path("whole").read_bytes() and resumed.evaluation == whole.evaluation
    assert not [*Path().glob("*.resume")]


def test_folds_that_took_more_steps_do_not_speak_for_a_shorter_run(write_rows):
    options = {"arch": "ngram", "folds": 2}
    with pytest.raises(Stop):
        train_model(write_rows(each=20), "m", steps=50, progress=stop_at(0), **options)
    assert (
        train_model("data.csv", "m", steps=1, **options).evaluation
        == train_model("data.csv", steps=1, **options).evaluation
    )


def test_a_changed_flag_keeps_a_long_run_for_when_it_is_changed_back(write_rows, monkeypatch):
    monkeypatch.setattr(resume, "_WORTH_KEEPING", 0)
    options = {"arch": "ngram", "folds": 0, "steps": 20}
    with pytest.raises(KeyboardInterrupt):
        train_model(write_rows(), "m", progress=stop_at(0.5, error=KeyboardInterrupt), **options)
    other = train_model("data.csv", "m", seed=1, **options)
    (kept,) = Path().glob("*.resume")
    assert "starts afresh" in other.notes[-1] and str(kept) in other.notes[-1]
    assert "50% of the way" in train_model("data.csv", "m", **options).notes[-1]
    assert not [*Path().glob("*.resume")]


def test_a_stage_that_ran_out_of_time_goes_on_when_it_is_given_more(write_rows):
    options = {"arch": "ngram", "folds": 0}
    with pytest.raises(Stop):
        train_model(write_rows(), "m", minutes=1e-6, progress=stop_at(0, "calibrating"), **options)
    assert train_model("data.csv", "m", minutes=5, **options).steps > 300


def test_more_minutes_keep_a_stage_that_a_long_later_one_was_built_on(write_rows, monkeypatch):
    with pytest.raises(Stop):
        train_model(write_rows(), "m", minutes=1e-6, progress=stop_at(0, "calibrating"), **SMALL)
    monkeypatch.setattr(resume, "_WORTH_KEEPING", 0)
    notes = []
    with pytest.raises(Stop):
        stop = stop_at(0.1, "training the convs")
        train_model("data.csv", "m", minutes=5, progress=stop, on_note=notes.append, **SMALL)
    assert any("resuming from m.resume" in each for each in notes)
    assert not any("afresh" in each for each in notes)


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
    done = train_model(write_rows(), "m", minutes=1, **ONE_STAGE)
    assert 50 <= done.seconds <= 60 and np.argmax(rates) < 4 and rates[-1] < max(rates) / 40


@pytest.mark.slow
def test_fine_tuning_keeps_what_was_learnt_and_takes_new_labels(write_rows):
    train_model(write_rows(), "first", steps=100, width=0.25, folds=0)
    keywords = {
        "bill": ["invoice", "price"],
        "2": ["parcel", "track", "late"],
        "10": ["thanks", "lovely", "great"],
    }
    done = train_model(
        write_rows("new.csv", keywords=keywords),
        "m",
        start_from="first",
        steps=1,
        learning_rate=1e-9,
        folds=0,
    )
    assert done.labels == ("bill", "2", "10") and "1 of the checkpoint's labels" in done.notes[0]
    classifier = Classifier.load(export_model("m").path)
    assert [each.label for each in classifier.predict_many(["my parcel is late", "thanks so lovely"])] == [
        "2",
        "10",
    ]


def test_the_table_alone_fits_its_size_and_learns_the_held_out_rows_after_it_is_scored(write_rows):
    """Each text is a word of its own, so only remembering it gives its label."""
    words = ["".join(random.Random(number).choices(string.ascii_lowercase, k=8)) for number in range(200)]
    rows = [(word, "ab"[number % 2]) for number, word in enumerate(words)]
    done = train_model(rows, "m", arch="ngram", max_size="25 KB", folds=0)
    assert done.evaluation.model.accuracy < 0.8 and done.evaluation.convs is None and done.rows == 200
    for format in ("tflite", "onnx"):
        exported = export_model(done, format=format, int8=True, data=rows)
        assert 20_000 < exported.bytes <= 25_000 and exported.check.accuracy > 0.98


@pytest.mark.slow
def test_it_ends_when_it_stops_gaining_unless_it_was_given_steps(write_rows, monkeypatch):
    monkeypatch.setattr(
        table, "for_table", lambda *given, **more: replace(for_table(*given, **more), fewest_steps=50)
    )
    assert train_model(write_rows(), **SMALL).steps < 300
    assert train_model("data.csv", steps=100, **SMALL).steps == 100


def test_composed_and_decomposed_korean_get_the_same_labels(call, write_rows):
    keywords = {"배송": ["택배", "배송"], "환불": ["환불", "취소"], "인사": ["안녕", "감사"]}
    path = export_model(
        train_model(write_rows(keywords=keywords), arch="ngram", steps=100, folds=0), "m.tflite"
    ).path
    typed = unicodedata.normalize("NFD", "택배\n취소\n안녕\n")
    assert [
        line.split()[0] for line in call(predict_main, path, stdin=typed.encode()).stdout.splitlines()
    ] == [*keywords]


def test_a_label_with_one_row_is_named_and_kept(write_rows):
    done = train_model(write_rows(extra="just this once,rare\n"), "m", steps=2, **SMALL)
    assert "rare" in done.labels and "'rare' has 1" in done.notes[-1]


def test_divergence_keeps_the_best_weights_so_far(write_rows, monkeypatch):
    monkeypatch.setattr(
        "svdcnn.training.neural.recipes.Recipe.rate",
        lambda self, fraction, epoch: 1e30 if fraction > 0.5 else 0.01,
    )
    done = train_model(write_rows(), "m", steps=20, **ONE_STAGE)
    assert "diverged" in done.notes[-1] and done.steps < 20 and Checkpoint.load("m").ranges


@pytest.mark.parametrize("writes", [0, 1])
def test_a_full_disk_is_one_error_and_keeps_the_old_checkpoint(call, write_rows, monkeypatch, writes):
    """The first write holds the space for the checkpoint, so a disk that is already full is found at once."""
    room = iter(range(writes))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    data = write_rows()
    Path("m").write_text("old")
    monkeypatch.setattr(os, "fsync", fsync)
    done = call(main, data, "-o", "m", "--steps", 3, "--width", 0.125, "--folds", 0)
    assert done.stderr.endswith("error: cannot write m: No space left on device\n")
    assert ("training goes on" in done.stderr) == ("calibrating" in done.stderr) == bool(writes)
    assert (done.returncode, Path("m").read_text()) == (1, "old")
    assert sorted(each.name for each in Path().iterdir()) == ["data.csv", "m"]


def test_a_run_stopped_near_its_end_resumes_for_more_steps(write_rows):
    with pytest.raises(KeyboardInterrupt):
        train_model(write_rows(), "m", steps=10, progress=stop_at(0.9, error=KeyboardInterrupt), **SMALL)
    done = train_model("data.csv", "m", steps=30, **SMALL)
    assert done.steps == 30 and any(note.startswith("resuming") for note in done.notes)


@pytest.mark.parametrize(("task", "said"), [("reading", "nothing saved"), ("training", "stopped and saved")])
def test_ctrl_c_says_what_was_saved(write_rows, task, said):
    notes, stop = [], stop_at(0, task, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        train_model(write_rows(), "m", steps=10, progress=stop, on_note=notes.append, **ONE_STAGE)
    assert said in notes[-1] and Path("m.resume").exists() == (task == "training")


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        ({"keywords": {"spam": ["win"]}}, [], "at least two"),
        ({"each": 3}, [], "has 9 labelled rows"),
        (
            {"each": 1, "keywords": {f"id{number}": ["a"] for number in range(30)}},
            ["--label", "label"],
            "30 labels in 30 rows",
        ),
        ({}, ["--learning-rate", 1e30, "--steps", 100, "--width", 0.125], "diverged"),
        ({}, ["--minutes", 0], "--minutes"),
        ({}, ["--depth", 10], "must be one of"),
        ({}, ["--width", 64], "--width"),
        ({}, ["--max-size", "2KB"], "out of reach"),
        ({}, ["--max-size", "100K"], "KB or KiB"),
        ({}, ["--arch", "ngram", "--width", 1], "has no convs"),
        ({}, ["--arch", "svdcnn-ngram", "--norm", "group"], "use --arch svdcnn"),
        ({}, ["--recipe", "mine"], "default, paper or paper-fast"),
        ({}, ["--recipe", "paper-fast", "--teacher"], "has no teacher"),
        ({}, ["--from", BUILT_IN, "--depth", 17], "--from fixes the network"),
        ({}, ["--folds", 1], "at least 2"),
        ({}, ["--folds", 3, "--teacher"], "leave out --folds"),
        ({}, ["--multi-label", "--teacher"], "one label a text"),
        ({}, ["--off-topic", "missing.csv"], "cannot read"),
        ({"extra": 'late and broken,"2,-1"\n'}, [], "--multi-label"),
        ({}, ["--unlabelled", "data.csv"], "add --teacher"),
        ({}, ["--teacher", "--recipe", "paper"], "has no teacher"),
        ({}, ["--report", "m"], "one of the inputs"),
        ({}, ["-o", "data.csv"], "one of the inputs"),
        ({}, ["-o", "no/folder/m"], "cannot write"),
    ],
)
def test_a_mistake_is_one_line_and_keeps_the_old_checkpoint(call, write_rows, rows, arguments, cause):
    data = write_rows(**rows)
    Path("m").write_text("old")
    assert_one_line(call(main, data, "-o", "m", *arguments), cause)
    assert Path("m").read_text() == "old"


def test_the_benchmark_times_both_ways_of_training(call, write_rows, monkeypatch):
    monkeypatch.setattr(training_speed, "_BATCHES", 2)
    done = call(lambda: run_command(training_speed.benchmark), write_rows(), "--length", 64)
    assert done.returncode == 0 and done.stdout.count("texts a second") == 2


def test_a_run_with_no_time_to_learn_says_so(write_rows):
    assert "more --minutes" in train_model(write_rows(), "m", minutes=1e-6, **SMALL).notes[0]


@pytest.mark.slow
def test_data_in_memory_gives_the_file_s_model_and_writes_nothing(write_rows):
    rows = [(row.text, row.label) for row in Corpus(write_rows())]
    done = train_model(rows, test=rows[::9], steps=3, **SMALL)
    assert done.path is None and done.evaluation.texts == 20 and [*Path().iterdir()] == [Path("data.csv")]
    assert "checkpoint" not in asdict(done)
    replace(done.checkpoint, text_columns=("text",), label_column="label").save("from memory")
    from_file = train_model("data.csv", "m", steps=3, **SMALL)
    assert Path("from memory").read_bytes() == Path("m").read_bytes()
    assert Training(**vars(replace(from_file))).checkpoint.threshold == done.threshold

    before = copy.deepcopy(done.checkpoint.model.state_dict())
    tuned = train_model(rows, start_from=done.checkpoint, steps=3, folds=0).checkpoint
    torch.testing.assert_close(done.checkpoint.model.state_dict(), before, rtol=0, atol=0)
    assert tuned.initial["stem.weight"].equal(before["stem.weight"])
