"""`--from` on a table: new labels are learnt, and the old ones stay."""

import random

import numpy as np
import pytest

from svdcnn import Classifier, export_model, train_model
from svdcnn.corpus import Corpus
from svdcnn.export.pipeline import classifier_for
from svdcnn.training import fine_tune

from support import shared
from words import accuracy, keyword_rows, overlapping_rows


@pytest.mark.parametrize("old_labels", [2, 40])
def test_fine_tuning_on_only_a_new_label_learns_it_and_keeps_the_old(old_labels):
    train, test = (keyword_rows(old_labels + 1, 20, seed) for seed in range(2))
    first = train_model(train[:-20], folds=0, steps=150)
    done = train_model(train[-20:], start_from=first, folds=0)
    assert done.labels == (*first.labels, f"item {old_labels}") and "in no score" in done.notes[0]
    answers = classifier_for(done.checkpoint).predict_many(text for text, _ in test)
    for part in (slice(-20), slice(-20, None)):
        sure = [answer.labels == (row[1],) for answer, row in zip(answers[part], test[part], strict=True)]
        assert accuracy(done.checkpoint, test[part]) >= 0.8 and np.mean(sure) >= 0.6


@pytest.mark.usefixtures("quick_training")
def test_a_real_new_label_takes_few_of_the_old_labels_texts():
    rows = [(row.text, row.label) for row in Corpus(shared("data/massive/train.csv"))]
    random.Random(0).shuffle(rows)
    old, new = ([row for row in rows if (row[1] == "transport_traffic") == side] for side in (False, True))
    first = train_model(old[1000:4000], steps=200)
    tuned = train_model(new[:40], start_from=first, folds=0).checkpoint
    assert accuracy(tuned, old[:1000]) > accuracy(first.checkpoint, old[:1000]) - 0.07
    assert accuracy(tuned, new[40:]) > 0.8


@pytest.mark.usefixtures("quick_training")
def test_hundreds_of_rows_of_one_label_do_not_drown_the_others():
    first = train_model(overlapping_rows(3, 200), folds=0, steps=150)
    tuned = train_model(overlapping_rows(1, 600, seed=1), start_from=first, folds=0, steps=300)
    others = overlapping_rows(3, 200, seed=2)[200:]
    assert accuracy(tuned.checkpoint, others) > accuracy(first.checkpoint, others) - 0.25


@pytest.mark.usefixtures("quick_training")
def test_a_new_label_keeps_a_full_table_at_its_size_unless_old_labels_lack_rows(monkeypatch):
    monkeypatch.setattr(fine_tune, "DEFAULT_SIZE", 50_000)
    train, test = (keyword_rows(11, 20, seed) for seed in range(2))
    first = train_model(train[:-20], max_size=50_000, folds=0, steps=150)
    same, grown = (train_model(rows, start_from=first, folds=0) for rows in (train, train[-20:]))
    assert same.exported_bytes < 1.01 * first.exported_bytes and "larger" not in str(same.notes)
    assert accuracy(same.checkpoint, test[:-20]) > 0.95 and accuracy(same.checkpoint, test[-20:]) > 0.9
    assert "the new labels make the table 11% larger" in grown.notes


@pytest.mark.usefixtures("quick_training")
def test_new_labels_are_learnt_from_characters_that_the_checkpoint_lacks(tmp_path):
    old = keyword_rows(2, 20, 0)
    new = [(f"{own} {other}", own) for own in ("好香", "慢冷", "🍕") for other in "一二三四五六七八九十"]
    done = train_model(old + new, start_from=train_model(old, folds=0), folds=0)
    model = Classifier.load(export_model(done, tmp_path / "m.svdcnn").path)
    rows = [*keyword_rows(2, 3, 1), *((label, label) for _, label in new)]
    assert [model.predict(text).label for text, _ in rows] == [label for _, label in rows]
