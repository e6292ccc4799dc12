"""Scores that can be believed, what is wrong with the data, and being unsure."""

import json
import random
import re
import string
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts.reliability import gibberish
from svdcnn import Checkpoint, Classifier, evaluate_model, export_model, train_model
from svdcnn.corpus import Corpus
from svdcnn.evaluation.scoring import interval
from svdcnn.export.pipeline import classifier_for
from svdcnn.models import Config
from svdcnn.models.checkpoint import text_hashes
from svdcnn.models.ngram import count_ngrams
from svdcnn.runtime.folding import folding_for
from svdcnn.training.cli import main
from svdcnn.training.dataset import Splitter, read_dataset
from svdcnn.training.features import table_config
from svdcnn.training.label_errors import find_label_errors
from svdcnn.training.run import TrainingRun

from support import assert_exact, shared
from words import FILLER, KEYWORDS, overlapping_rows, tagged_rows, write_made_up_rows

QUICK = {"steps": 100}
ALPHABET = string.ascii_lowercase + string.digits + " "
CONFIG = Config.preset("ngram", labels="ab", length=64, alphabet=ALPHABET, folding=folding_for(ALPHABET))


def rows_of(path):
    return [(row.text, row.label) for row in Corpus(path)]


def reviewed(rows):
    whole, run = read_dataset(Corpus(rows), seed=0), TrainingRun()
    config = table_config(whole.train, whole.labels, length=64)
    suspects, conflicts = find_label_errors(run, whole, config, text_hashes(config, whole.train.texts))
    return SimpleNamespace(suspects=suspects, conflicts=conflicts, notes=run.notes)


def sure(classifier, texts):
    return np.mean([not each.unsure for each in classifier.predict_many(texts)])


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 6))
def test_texts_that_read_alike_never_straddle_a_split(seed, count):
    generator = random.Random(seed)
    styles = (
        str.upper,
        lambda text: f"  {text.replace(' ', '   ')}",
        lambda text: text.ljust(70, "x") + generator.choice(FILLER),
    )
    texts = [" ".join(generator.choices(FILLER, k=3)) for _ in range(40)]
    rows = [(generator.choice(styles)(generator.choice(texts)), generator.choice("ab")) for _ in range(150)]
    splitter = Splitter(read_dataset(Corpus(rows), seed), CONFIG)
    folds = splitter.folds(count)
    for split in (*folds, splitter.holdout()):
        learnt, held = ({*text_hashes(CONFIG, each.texts)} for each in (split.train, split.validation))
        assert held and not learnt & held and learnt | held == {*splitter.hashes}
    scored = [each for fold in folds for each in text_hashes(CONFIG, fold.validation.texts)]
    assert sorted(scored) == sorted({*splitter.hashes})


def test_a_tenth_of_each_label_is_held_out_but_not_a_text_that_is_most_of_one(write_rows):
    extra = "ok,ack\n" * 200 + "fine,ack\n"
    for seed in range(6):
        split = Splitter(read_dataset(Corpus(write_rows(each=200, extra=extra)), seed), CONFIG).holdout()
        held = Counter(split.labels[each] for each in split.validation.classes)
        assert split.train.texts.count("ok") == 200 and all(15 <= held[each] <= 20 for each in KEYWORDS)


def test_thousands_of_labels_hold_out_no_more_than_can_be_scored():
    rows = [(f"text {number}", f"label {number % 10_000}") for number in range(20_000)]
    assert len(Splitter(read_dataset(Corpus(rows), 0), CONFIG).holdout().validation) == 1000


def test_copies_in_another_case_with_random_labels_score_as_chance():
    generator = random.Random(0)
    words = [
        ("".join(generator.choices(string.ascii_lowercase, k=9)), generator.choice("ab")) for _ in range(100)
    ]
    done = train_model(
        [(style(text), label) for text, label in words for style in (str, str.upper, str.title)], **QUICK
    )
    low, high = done.evaluation.model.accuracy_interval
    assert (done.evaluation.split, done.evaluation.texts, done.rows) == ("cross-validation", 100, 300)
    assert (low, high) == interval(done.evaluation.model.accuracy, 44)  # for 100 texts that share their luck
    assert low < 0.5 < high and "told from gibberish" in done.notes[0]
    final = classifier_for(done.checkpoint).predict_many(text for text, _ in words)
    assert np.mean([each.label == label for each, (_, label) in zip(final, words, strict=True)]) > 0.95


@pytest.mark.usefixtures("quick_training")
def test_overlap_with_the_test_file_and_with_the_checkpoint_is_counted(write_rows):
    rows = [*dict(rows_of(write_rows(each=20))).items()]
    new = [(f"{text} indeed", label) for text, label in rows]
    options = {"steps": 1, "folds": 2}
    first = train_model(rows, "m", test=[(text.upper(), label) for text, label in rows[:7]] + new, **options)
    assert f"7 of the {7 + len(new)} test texts are in the training data" in first.notes[0]
    second = train_model(rows[:9] + new, start_from="m", seed=1, **options)
    assert any(f"already learnt 9 of the {9 + len(new)} texts" in note for note in second.notes)
    assert not any("learnt" in note for note in train_model(new, start_from="m", **options).notes)
    assert len(second.checkpoint.learnt) == len(rows) + len(new)
    unknown = train_model(new, start_from=Checkpoint(first.checkpoint.model), **options)
    assert any("does not say what it learnt" in note for note in unknown.notes)


@pytest.mark.usefixtures("bare_table")
def test_the_majority_s_share_and_the_intervals_are_printed(call, write_rows):
    data = write_rows(keywords={"usual": ["parcel"]}, each=99, extra="a lovely day,rare\n")
    done = call(main, data, "-o", "m", "--steps", 20)
    (majority,) = [line for line in done.stdout.splitlines() if line.startswith("always the commonest")]
    assert majority.endswith(("98.9%", "99.0%")) and "'rare' has 1" in done.stderr
    assert re.search(r"9\d.\d% \([89]\d.\d to 99.\d\)", done.stdout) and "not clearly better" in " ".join(
        done.stdout.split()
    )


@pytest.mark.usefixtures("bare_table")
def test_wrong_labels_are_the_first_suspects_by_their_rows(call, write_rows):
    lines = Path(write_rows(each=70)).read_text().splitlines()
    flipped = [5, 30, 66, 90, 120, 150, 180, 211]
    for number in flipped:
        text, label = lines[number - 1].split(",")
        lines[number - 1] = f"{text},{'10' if label == '2' else '2'}"
    Path("data.csv").write_text("\n".join(lines))
    arguments = "data.csv", "-o", "m", "--steps", 1, "--folds", 0
    found = json.loads(call(main, *arguments, "--json", "--report", "r.html").stdout)["suspects"]
    assert sorted(each["row"] for each in found[:8]) == flipped and len(found) < 12
    assert all(set(KEYWORDS[each["likelier"]]) & set(each["text"].split()) for each in found[:8])
    assert (
        found[0]["text"] in Path("r.html").read_text("utf-8")
        and found[0]["text"] in call(main, *arguments).stdout
    )


def test_copies_of_a_wrong_row_do_not_vouch_for_each_other(write_rows):
    found = reviewed(rows_of(write_rows()) + [("my parcel is so late", "10")] * 30)
    listed = [(suspect.row, suspect.text, suspect.likelier) for suspect in found.suspects[:30]]
    assert listed == [(row, "my parcel is so late", "2") for row in range(181, 211)]


def test_conflicts_and_texts_that_differ_only_after_the_cut_are_named(write_rows):
    greeting = "hello team i hope that you are all well and that this finds you in good health "
    rows = [("Call me", "2"), (greeting + "refund", "-1"), ("call  ME", "10"), (greeting + "parcel", "2")]
    found = reviewed(rows + rows_of(write_rows(each=10)))
    assert [(each.rows, each.labels) for each in found.conflicts] == [
        ((1, 3), ("2", "10")),
        ((2, 4), ("-1", "2")),
    ]
    assert "2 of the 34 texts are cut at 64 characters, and 1 of them differ" in found.notes[0]
    assert found.notes[-1].startswith("2 texts with conflicting labels, such as 'Call me' in rows 1, 3")


@pytest.fixture(scope="module")
def two_labels(tmp_path_factory):
    keywords = {label: KEYWORDS[label] for label in ("2", "10")}
    return rows_of(write_made_up_rows(tmp_path_factory.mktemp("two") / "data.csv", keywords=keywords))


def test_two_labels_that_validate_perfectly_are_unsure_of_gibberish(two_labels, tmp_path):
    done = train_model(two_labels + two_labels[:50] * 4, **QUICK)
    texts = ["", " ", "☃", "who won the match on sunday", *gibberish(200)]
    for format in ("tflite", "onnx"):
        classifier = Classifier.load(export_model(done, tmp_path / f"m.{format}", int8=True).path)
        assert done.evaluation.model.accuracy == 1 and sure(classifier, texts[:4]) == 0
        assert sure(classifier, texts) < 0.03 and sure(classifier, [text for text, _ in two_labels]) > 0.95
    gated, plain = done.checkpoint.logits(texts), done.checkpoint.with_gate(None).logits(texts)
    assert_exact(classifier_for(done.checkpoint).logits_many(texts), gated)
    assert (gated.argmax(1) == plain.argmax(1)).all()


@pytest.mark.usefixtures("no_word_vectors")
def test_the_user_s_off_topic_examples_are_learnt(two_labels):
    generator = random.Random(0)
    near = [" ".join(["is my", *generator.sample(FILLER, 2), "parcel insured"]) for _ in range(40)]
    plain, taught = (
        classifier_for(train_model(two_labels, off_topic=each, folds=0, **QUICK).checkpoint)
        for each in (None, near[:20])
    )
    assert sure(plain, near[20:]) > 0.7 and sure(taught, near[20:]) < 0.1
    assert sure(taught, [text for text, _ in two_labels]) > 0.9


@pytest.mark.usefixtures("quick_training")
def test_a_network_with_no_table_learns_to_be_unsure_of_noise(two_labels):
    classifier = classifier_for(train_model(two_labels, arch="svdcnn", width=0.125, steps=200).checkpoint)
    assert (
        sure(classifier, gibberish(100)) < 0.45 and sure(classifier, [text for text, _ in two_labels]) > 0.9
    )


def test_rows_with_no_label_are_learnt_and_scored_as_having_none():
    generator = random.Random(0)
    plain = [" ".join(generator.choices(FILLER, k=5)) for _ in range(300)]
    done = train_model(
        tagged_rows(90) + [(text, []) for text in plain[:200]], multi_label=True, folds=2, **QUICK
    )
    classifier = classifier_for(done.checkpoint)
    assert done.rows == 290 and sure(classifier, plain[200:]) < 0.05
    assert done.evaluation.micro_f1_of_labels > 0.9 and any("having none" in note for note in done.notes)
    found = evaluate_model(
        classifier, [("my parcel is late", ["2"]), ("track the parcel", []), ("it is so", [])]
    )
    assert (found.accuracy, found.unlabelled, found.micro_f1) == (1, 2, pytest.approx(2 / 3))


@pytest.mark.usefixtures("no_word_vectors")
def test_a_few_words_pass_a_gate_that_was_set_on_long_reviews():
    reviews = rows_of(shared("data/yelp_polarity/train.csv"))[:600]
    classifier = classifier_for(train_model(reviews, folds=0, steps=40).checkpoint)
    assert sure(classifier, ["The food was great", "terrible service", "worst place ever, never again"]) == 1


@pytest.mark.usefixtures("quick_training")
def test_a_model_remembers_its_columns(call, write_rows):
    rows = rows_of(write_rows(each=20))
    Path("desk.csv").write_text(
        "id,subject,body,queue\n" + "".join(f"1,hello,{text},{label}\n" for text, label in rows)
    )
    quick = "--steps", 1, "--folds", 0
    call(main, "desk.csv", "-o", "m", "--text", "subject,body", "--label", "queue", *quick)
    assert call(main, "desk.csv", "-o", "tuned", "--from", "m", *quick).returncode == 0
    manifest = export_model("tuned").manifest
    assert (manifest.text_columns, manifest.label_column) == (("subject", "body"), "queue")


@pytest.mark.slow
def test_on_real_requests_it_is_sure_of_its_own_and_not_of_others():
    banking = rows_of(shared("data/banking77/train.csv"))
    labels = sorted({label for _, label in banking})[::11]
    rows = random.Random(0).sample([each for each in banking if each[1] in labels], 600)
    classifier = classifier_for(train_model(rows[:210]).checkpoint, int8=True)
    others = [text for text, _ in rows_of(shared("data/massive/dev.csv"))]
    assert sure(classifier, [text for text, _ in rows[210:]]) > 0.8 and sure(classifier, others) < 0.05


@pytest.mark.slow
def test_a_small_file_s_wrong_labels_are_found_by_meaning():
    """With three rows a label, few share a word, and so only the models that know English can judge them."""
    rows, generator = rows_of(shared("data/few/banking77-5.csv")), random.Random(0)
    rows = [row for at, row in enumerate(sorted(rows, key=lambda row: row[1])) if at % 5 < 3]
    flipped = generator.sample(range(len(rows)), 10)
    for at in flipped:
        rows[at] = rows[at][0], rows[(at + 100) % len(rows)][1]
    listed = {suspect.row - 1 for suspect in train_model(rows).suspects}
    assert len(listed & {*flipped}) >= 4 and len(listed - {*flipped}) <= 3


@pytest.mark.slow
def test_ten_rows_for_each_of_many_labels_are_too_few_to_judge():
    done = train_model(shared("data/few/banking77-10.csv"))
    assert len(done.suspects) <= 15 and any("too few rows to judge" in note for note in done.notes)


def test_fifty_correct_rows_are_too_few_to_judge():
    found = reviewed(overlapping_rows(5, 10))
    assert len(found.suspects) <= 1 and any("too few rows to judge" in note for note in found.notes)


@pytest.mark.usefixtures("bare_table")
def test_a_suspect_has_its_row_in_a_spreadsheet_and_its_line_in_the_file(call, write_rows):
    lines = Path(write_rows(each=70)).read_text().splitlines()
    lines[1:1] = ['"track my\nlate parcel",2', "thanks so lovely and great,2", "thanks so lovely and great,2"]
    Path("data.csv").write_text("\n".join(lines))
    arguments = "data.csv", "-o", "m", "--steps", 1, "--folds", 0
    found = json.loads(call(main, *arguments, "--json").stdout)["suspects"]
    assert [(suspect["row"], suspect["line"]) for suspect in found[:2]] == [(3, 4), (4, 5)]
    assert "3 (line 4), 4 (line 5)" in call(main, *arguments).stdout


def test_several_labels_from_the_file_to_the_answers(call, write_rows):
    lines = (f"{' '.join(f'__label__{tag}' for tag in tags)} {text}\n" for text, tags in tagged_rows())
    Path("tags.txt").write_text("".join(lines))
    done = json.loads(call(main, "tags.txt", "-o", "m", "--multi-label", "--folds", 2, "--json").stdout)
    assert done["multi_label"] and done["evaluation"]["micro_f1_of_labels"] > 0.9
    classifier = Classifier.load(export_model("m", int8=True, data="tags.txt").path)
    both, one = classifier.predict_many(["please refund my parcel", "thanks it is today"])
    assert ({*both.labels}, one.labels) == ({"-1", "2"}, ("10",))
    assert both.scores["2"] + both.scores["-1"] > 1.2 and sure(classifier, ["", *gibberish(20)]) == 0


@pytest.fixture(scope="module")
def gated(two_labels):
    return train_model(two_labels, folds=0).checkpoint.replace(threshold=0.5)


def test_gibberish_and_other_subjects_are_unsure_however_long(gated):
    patterns = [*gibberish(100), "hello ", "asdf", "who won the match on sunday ", "the capital of peru "]
    texts, classifier = [(pattern * 4000)[:4000] for pattern in patterns], classifier_for(gated, int8=True)
    evidence = count_ngrams(gated.config, texts, gated.table.gate.shape) @ gated.table.gate.table
    assert sure(classifier, [text for text, amount in zip(texts, evidence, strict=True) if amount <= 0]) == 0
    assert sure(classifier, texts) < 0.1 and sure(classifier, texts[-4:]) == 0


@pytest.mark.parametrize("added", ["48213", "6:30", "😊", "🎉🎉"])
def test_a_number_or_an_emoji_does_not_shut_the_gate(gated, two_labels, added):
    assert sure(classifier_for(gated), [f"{text} {added}" for text, _ in two_labels]) > 0.97
