"""Training the default model, a table of n-grams."""

import errno
import json
import os
import random
import re
import shutil
import string
import unicodedata
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from svdcnn import Checkpoint, Classifier, SvdcnnError, export_model, train_model
from svdcnn.corpus import Corpus
from svdcnn.corpus.augment import mistyped
from svdcnn.export.pipeline import classifier_for
from svdcnn.models import Config, Ngrams, build
from svdcnn.models.checkpoint import BUILT_IN
from svdcnn.models.config import table_bytes
from svdcnn.models.ngram import count_ngrams
from svdcnn.prediction import predict_main
from svdcnn.training import Training, linear
from svdcnn.training.cli import main
from svdcnn.training.dataset import Examples
from svdcnn.training.features import table_config

from support import FIXTURES, assert_one_line, run, shared
from words import accuracy, keyword_rows, overlapping_rows

OLD = FIXTURES / "ngram-v2.safetensors"


def tfidf_accuracy(train, test, *classifiers):
    """Return the best of the classifiers' accuracies."""
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    features, (texts, labels) = (
        make_union(TfidfVectorizer(ngram_range=(1, 2)), ngrams),
        zip(*train, strict=True),
    )
    learnt, scored = features.fit_transform(texts), features.transform([text for text, _ in test])
    return max(rival.fit(learnt, labels).score(scored, [label for _, label in test]) for rival in classifiers)


@pytest.mark.usefixtures("no_word_vectors")
def test_from_a_csv_to_a_file_that_answers_in_the_user_s_labels(call, write_rows):
    test = write_rows("test.csv", 20, seed=1, extra="never seen,<script>\n")
    done = call(main, write_rows(), "-o", "m.safetensors", "--test", test, "--report", "r.html", "--json")
    assert done.returncode == 0 and "no label '<script>'" in done.stderr
    found = json.loads(done.stdout)
    scores = found["evaluation"]
    assert (found["name"], found["labels"], scores["texts"]) == ("ngram", ["-1", "2", "10"], 61)
    assert scores["model"]["accuracy"] == scores["tfidf"]["accuracy"] == 60 / 61
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Confusion matrix" in page and "&lt;script&gt;" in page and "<script>" not in page
    exported = export_model("m.safetensors", int8=True)
    assert exported.bytes <= found["exported_bytes"] < exported.bytes + 1500
    clear, mixed = Classifier.load(exported.path).predict_many(["my parcel is late", "the order"])
    assert (clear.label, clear.unsure, mixed.unsure) == ("2", False, True)


@pytest.mark.usefixtures("quick_training")
def test_with_no_give_away_words_it_is_as_accurate_as_tfidf():
    train, test = overlapping_rows(), overlapping_rows(each=150, seed=1)
    checkpoint, rival = train_model(train, folds=0).checkpoint, tfidf_accuracy(train, test, LinearSVC())
    generator = random.Random(0)
    assert 0.5 < rival < 0.8 and accuracy(checkpoint, test) > rival - 0.01
    assert accuracy(checkpoint, [(mistyped(text, generator), label) for text, label in test]) > rival - 0.05


def test_another_process_on_a_slow_clock_writes_the_same_bytes_with_no_torch(write_rows, monkeypatch):
    code = "import sys, svdcnn; svdcnn.train_model('data.csv', 'first', folds=2)"
    code += "; sys.exit('torch' in sys.modules)"
    write_rows(each=8)
    assert (
        run("python", "-c", code, env=os.environ | {"OMP_NUM_THREADS": "2", "PYTHONHASHSEED": "1"}).returncode
        == 0
    )
    seconds = count(step=10)
    monkeypatch.setattr("time.monotonic", lambda: next(seconds))
    assert train_model("data.csv", "second", folds=2, minutes=1000).seconds > 300
    assert Path("first").read_bytes() == Path("second").read_bytes()


def stop_the_clock_until(task, monkeypatch):
    """Return a `progress` at whose first mention of `task` an hour has passed."""
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return lambda doing, *_: now.__setitem__(0, 3600.0) if doing.startswith(task) else None


@pytest.mark.usefixtures("quick_training")
def test_minutes_that_leave_a_poor_model_fail_and_keep_the_old_checkpoint(call, write_rows):
    Path("hard.csv").write_text(
        "text,label\n" + "".join(f"{text},{label}\n" for text, label in overlapping_rows(40, 40))
    )
    shutil.copy(OLD, "m")
    done = call(main, "hard.csv", "-o", "m", "--minutes", 1e-6)
    assert done.returncode == 1 and re.search(r"error: time ran out .* more --minutes\n$", done.stderr)
    assert Path("m").read_bytes() == OLD.read_bytes()


@pytest.mark.parametrize(
    ("task", "rows", "note"),
    [("training", 144, "learning the held-out rows"), ("validating, fold 3", 180, "validating further")],
)
@pytest.mark.usefixtures("quick_training")
def test_the_model_comes_first_when_minutes_run_out(write_rows, monkeypatch, task, rows, note):
    done = train_model(write_rows(), "m", minutes=1, progress=stop_the_clock_until(task, monkeypatch))
    assert abs(done.rows - rows) < 5 and f"--minutes left no time for {note}" in done.notes
    assert accuracy(Checkpoint.load("m"), [(row.text, row.label) for row in Corpus(write_rows(seed=1))]) == 1


@pytest.mark.parametrize("labels", [210, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.usefixtures("quick_training")
def test_many_labels_get_a_larger_file_and_score_as_tfidf_does(labels):
    done = train_model(keyword_rows(labels, 6, 0), test=keyword_rows(labels, 2, 1), folds=0)
    assert done.exported_bytes > 1_000_000 and any("over a megabyte" in note for note in done.notes)
    assert done.evaluation.model.accuracy > done.evaluation.tfidf.accuracy - 0.02 > 0.9


def test_a_size_that_cannot_hold_the_labels_is_refused_with_one_that_can():
    rows = keyword_rows(10_000, 2, 0)
    with pytest.raises(SvdcnnError, match="10,000 labels needs --max-size") as refusal:
        train_model(rows, max_size="1MB")
    size = int(re.search(r"--max-size ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    examples = Examples([text for text, _ in rows], np.arange(len(rows)) // 2)
    config = table_config(examples, [label for _, label in rows[::2]], max_size=size)
    assert 0.99 * size < table_bytes(config) <= size and config.ngrams.width >= 64


def assert_the_rare_label_is_learnt(train, test, rare):
    done, own = train_model(train, folds=0), [row for row in test if row[1] == rare]
    rivals = (kind(class_weight="balanced") for kind in (LinearSVC, LogisticRegression))
    assert accuracy(done.checkpoint, own) >= tfidf_accuracy(train, own, *rivals)
    assert accuracy(done.checkpoint, [row for row in test if row[1] != rare]) > 0.95
    return done


@pytest.mark.usefixtures("quick_training")
def test_a_rare_label_is_learnt_and_its_few_rows_widen_the_interval():
    rows = overlapping_rows(2, 1480)
    done = assert_the_rare_label_is_learnt(rows[:1500], overlapping_rows(2, 400, seed=1), "topic 1")
    low, high = done.evaluation.model.macro_f1_interval
    assert high - low > 0.2


@pytest.mark.usefixtures("quick_training")
def test_twenty_real_spam_rows_among_1500_are_learnt():
    rows = [(row.text, row.label) for row in Corpus(shared("data/sms/SMSSpamCollection"))]
    ham, spam = ([row for row in rows if row[1] == label] for label in ("ham", "spam"))
    assert_the_rare_label_is_learnt(ham[:1480] + spam[:20], ham[1480:2480] + spam[20:], "spam")


@pytest.mark.usefixtures("quick_training")
def test_a_long_greeting_does_not_push_the_request_out(write_rows):
    done = train_model(write_rows(), folds=0)
    answer = classifier_for(done.checkpoint).predict("so you and it is very " * 6 + "refund, it is broken")
    assert (done.length, answer.label, answer.truncated) == (4096, "-1", False)
    assert train_model("data.csv", length=64, steps=1, folds=0).length == 64


def test_it_fits_its_size_and_learns_the_held_out_rows_after_it_is_scored(write_rows):
    """Each text is a word of its own, so only remembering it gives its label."""
    words = ["".join(random.Random(number).choices(string.ascii_lowercase, k=8)) for number in range(200)]
    rows = [(word, "ab"[number % 2]) for number, word in enumerate(words)]
    done = train_model(rows, "m", max_size="25 KB", folds=0)
    assert done.evaluation.model.accuracy < 0.8 and done.evaluation.convs is None and done.rows == 200
    for format in ("tflite", "onnx"):
        exported = export_model(done, format=format, int8=True, data=rows)
        assert 20_000 < exported.bytes <= 25_000 and exported.check.accuracy > 0.98


@pytest.mark.usefixtures("quick_training")
def test_rows_past_those_whose_counts_are_kept_are_learnt_too(monkeypatch):
    monkeypatch.setattr(linear, "_KEPT_NGRAMS", 5000)
    rows = keyword_rows(30, 4, 0)
    assert accuracy(train_model(rows, folds=0).checkpoint, rows) == 1


def shape_of(texts, labels):
    return table_config(Examples(texts, np.arange(len(texts)) % labels), [*map(str, range(labels))])


def test_the_alphabet_follows_the_data_in_any_script():
    config = shape_of(["很好吃" * 13, "太慢了 OK"] * 150 + ["☃é" + "x" * 900], 2)
    assert set(config.alphabet) == set("很好吃太慢了 ☃okx0123456789")


@pytest.mark.parametrize(
    ("letters", "words", "labels", "lengths", "width"),
    [(26, 6, 60, (2, 3, 4, 6, 9), 48), (26, 50, 4, (5, 7, 10), 3), (900, 1, 2, (1, 2, 3), 1)],
)
def test_the_table_follows_the_script_the_length_and_the_labels(letters, words, labels, lengths, width):
    generator, alphabet = random.Random(0), [chr(0x4E00 + number) for number in range(letters)]
    texts = [" ".join("".join(generator.choices(alphabet, k=5)) for _ in range(words)) for _ in range(300)]
    table = shape_of(texts, labels).ngrams
    assert (table.runs + table.word_runs, table.width) == (lengths, width)


@pytest.mark.usefixtures("quick_training")
def test_a_few_chinese_rows_are_learnt_by_their_single_characters():
    generator, others = random.Random(0), [chr(0x5000 + number) for number in range(150)]

    def text(own):
        return "".join(generator.sample([generator.choice(own), *generator.sample(others, 5)], 6))

    rows, new = ([(text(own), own) for own in ("好香", "慢冷") * count] for count in (10, 100))
    assert accuracy(train_model(rows, folds=0).checkpoint.with_gate(None), new) > 0.9


def test_rare_n_grams_that_tell_labels_apart_learn_fastest():
    config = Config.preset("ngram", labels="ab", ngrams=Ngrams(runs=(3,), rows=99_991, width=1))
    texts = [f"the {'yes' if at % 2 else 'nay'} {'odd' if at % 4 < 2 else 'eve'}" for at in range(200)]
    counts, words = (count_ngrams(config, given, config.ngrams) for given in (texts, ["the", "odd", "yes"]))
    rates = linear.row_rates(counts, Examples(texts, np.arange(200) % 2).members(2))
    the, odd, yes = rates[words.indices[words.indptr[:-1]]]
    assert the < odd < yes / 10


@pytest.mark.usefixtures("bare_table")
def test_a_label_with_one_row_is_named_and_kept(write_rows):
    done = train_model(write_rows(extra="just this once,rare\n"), steps=2, folds=0)
    assert "rare" in done.labels and "'rare' has 1" in done.notes[0]


@pytest.mark.usefixtures("quick_training")
def test_a_full_disk_is_one_error_and_keeps_the_old_checkpoint(call, write_rows, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    data = write_rows()
    shutil.copy(OLD, "m")
    monkeypatch.setattr(os, "fsync", fsync)
    done = call(main, data, "-o", "m", "--steps", 3, "--folds", 0)
    assert done.stderr.endswith("error: cannot write m: No space left on device\n")
    assert (done.returncode, Path("m").read_bytes()) == (1, OLD.read_bytes())
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "m"]


@pytest.mark.usefixtures("quick_training")
def test_data_in_memory_gives_the_file_s_model_and_writes_nothing(write_rows):
    rows, quick = [(row.text, row.label) for row in Corpus(write_rows())], {"steps": 3, "folds": 0}
    done = train_model(rows, test=rows[::9], **quick)
    assert done.path is None and done.evaluation.texts == 20 and [*Path().iterdir()] == [Path("data.csv")]
    assert "checkpoint" not in asdict(done)
    done.checkpoint.replace(text_columns=("text",), label_column="label").save("from memory")
    from_file = train_model("data.csv", "m", **quick)
    assert Path("from memory").read_bytes() == Path("m").read_bytes()
    assert Training(**vars(replace(from_file))).checkpoint.threshold == done.threshold
    before = done.checkpoint.table.table.copy()
    train_model(rows, start_from=done.checkpoint, **quick)
    assert np.array_equal(done.checkpoint.table.table, before)


@pytest.mark.usefixtures("quick_training")
def test_under_torchrun_only_the_first_process_writes_and_it_names_the_option_for_convs(
    call, write_rows, monkeypatch
):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    for rank in "10":
        monkeypatch.setenv("RANK", rank)
        done = call(main, write_rows(), "-o", "m", "--steps", 1, "--folds", 0)
        assert done.returncode == 0 and Path("m").exists() == ("--arch svdcnn-ngram" in done.stderr) == (
            rank == "0"
        )


@pytest.mark.usefixtures("quick_training")
def test_composed_and_decomposed_korean_get_the_same_labels(call, write_rows):
    keywords = {"배송": ["택배", "배송"], "환불": ["환불", "취소"], "인사": ["안녕", "감사"]}
    path = export_model(train_model(write_rows(keywords=keywords), steps=100, folds=0), "m.tflite").path
    typed = unicodedata.normalize("NFD", "택배\n취소\n안녕\n")
    assert [
        line.split()[0] for line in call(predict_main, path, stdin=typed.encode()).stdout.splitlines()
    ] == [*keywords]


def test_typos_come_at_the_stated_rate_and_only_in_letters():
    generator = random.Random(0)
    assert np.mean([mistyped("a1", generator) != "a1" for _ in range(20_000)]) == pytest.approx(
        0.05, abs=0.005
    )
    assert mistyped("12 34 !?" * 100, generator) == "12 34 !?" * 100


def test_the_hash_spreads_runs_as_a_random_one_would():
    bag = build(Config.preset("ngram", labels="ab", ngrams=Ngrams(runs=(3,), rows=18_688, width=1))).bag
    rows = bag.rows(torch.cartesian_prod(*[torch.arange(2, 28)] * 3))[:, 0, 0]
    assert len(rows.unique()) == pytest.approx(18_688 * (1 - np.exp(-len(rows) / 18_688)), rel=0.02)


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
        ({}, ["--learning-rate", 1e30], "diverged"),
        ({}, ["--minutes", 0], "--minutes"),
        ({}, ["--depth", 10], "must be one of"),
        ({}, ["--width", 64], "--width"),
        ({}, ["--max-size", "2KB"], "out of reach"),
        ({}, ["--max-size", "100K"], "KB or KiB"),
        ({}, ["--arch", "ngram", "--width", 1], "has no convs"),
        ({}, ["--arch", "svdcnn-ngram", "--norm", "group"], "use --arch svdcnn"),
        ({}, ["--recipe", "mine"], "default, paper, paper-fast"),
        ({}, ["--recipe", "paper-fast", "--teacher"], "has no teacher"),
        ({}, ["--from", BUILT_IN, "--depth", 17], "--from fixes the network"),
        ({}, ["--folds", 1], "at least 2"),
        ({}, ["--folds", 3, "--depth", 9], "leave out --folds"),
        ({}, ["--multi-label", "--teacher"], "one label a text"),
        ({}, ["--off-topic", "missing.csv"], "cannot read"),
        ({"extra": 'late and broken,"2,-1"\n'}, [], "--multi-label"),
        ({}, ["--unlabelled", "data.csv"], "add --teacher"),
        ({}, ["--length", 0], "length must be"),
        ({}, ["--report", "m"], "one of the inputs"),
        ({}, ["-o", "data.csv"], "one of the inputs"),
        ({}, ["-o", "no/folder/m"], "cannot write"),
    ],
)
def test_a_mistake_is_one_line_and_keeps_the_old_checkpoint(call, write_rows, rows, arguments, cause):
    data = write_rows(**rows)
    shutil.copy(OLD, "m")
    assert_one_line(call(main, data, "-o", "m", *arguments), cause)
    assert Path("m").read_bytes() == OLD.read_bytes()


@pytest.mark.parametrize("seed", range(5))
def test_adding_to_rows_in_place_gives_scipy_s_public_product(seed):
    generator = np.random.default_rng(seed)
    texts, rows, width = generator.integers(1, 40, 3)
    ends = np.sort(generator.integers(0, 200, texts + 1)).astype(np.int32)
    repeated = generator.integers(rows, size=ends[-1] - ends[0], dtype=np.int32)
    values = generator.random(len(repeated), np.float32)
    counts = sparse.csr_array((values, repeated, ends - ends[0]), (texts, rows))
    table, changes = (generator.standard_normal((size, width), np.float32) for size in (rows, texts))
    expected = table + counts.T @ changes
    linear.add_to_rows(table, counts, changes)
    np.testing.assert_allclose(table, expected, atol=1e-5)
