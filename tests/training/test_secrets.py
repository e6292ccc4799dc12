"""An exported model holds only the shape of a long number, an address or a code."""

import random
import re
import string

import numpy as np
import pytest

from svdcnn import train_model
from svdcnn.corpus.augment import redact
from svdcnn.export.pipeline import classifier_for

from words import FILLER


def digits(generator, count=8):
    return "".join(generator.choices(string.digits, k=count))


def filler_rows(generator, words, count):
    return [(" ".join([*generator.choices(FILLER, k=4), words[label]]), label) for label in [*words] * count]


@pytest.mark.parametrize(
    ("secret", "shape"),
    [
        ("48213975", r"\d{8}"),
        ("4111 1111 1111 1234", r"(\d{4} ){3}\d{4}"),
        ("555-123-4567", r"\d{3}-\d{3}-\d{4}"),
        ("Jo.Doe+x@mail.com", r"\w\w\.\w{3}\+\w@\w{4}\.com"),
        ("https://site.org/a?key=mine", r"https://\w{4}\.org/\w\?\w{3}=\w{4}"),
        ("www.mysite.de", r"www\.\w{6}\.\w\w"),
        ("tiny.ly/private", r"\w{4}\.\w\w/\w{7}"),
        ("sk-AB12cd_9", r"[a-z]{2}-[a-z]{2}\d\d[a-z]{2}_\d"),
        ("пароль2024", r"[a-z]{6}\d{4}"),
    ],
)
def test_a_secret_keeps_only_its_shape_unless_three_different_texts_have_it(secret, shape):
    two = [f"use {secret}, please", f"USE  {secret}, please", f"or {secret}, please"]
    for text in redact(two):
        assert re.fullmatch(rf"\w+ +{shape}, please", text) and secret.lower() not in text.lower()
    three = [*two, f"and {secret}"]
    assert redact(three) == three


def test_ordinary_text_is_left_alone():
    texts = [
        "wake me at 6:30",
        "e.g. a top-up of £1,500 and/or more",
        "in 2024. Then",
        "很好吃 5 星",
        "@home",
        "",
    ]
    assert redact(texts) == texts


def test_what_is_drawn_does_not_follow_from_the_secret():
    assert redact(["my pin is 12345678"]) == redact(["my pin is 99990000"])


def test_a_planted_secret_scores_no_higher_than_other_numbers_of_its_shape():
    generator = random.Random(0)
    rows = filler_rows(generator, {"parcel": "parcel", "account": "account"}, 100)
    numbers = [digits(generator) for _ in range(500)]
    texts = [f"my code is {number}" for number in numbers]

    planted, other = (
        train_model(rows + [(text, "account") for text in secrets], folds=0, steps=150).checkpoint
        for secrets in (texts[:5], texts[5:10])
    )
    margins = -np.diff(classifier_for(planted, int8=True).logits_many(texts))[:, 0]
    assert np.mean([np.mean(margins[5:] < margin) for margin in margins[:5]]) < 0.8  # if learnt, it is 1

    # Other secrets give the very same rows. Held-out texts set only the gate's bias and scale.
    assert (planted.table.table == other.table.table).all()


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.usefixtures("quick_training")
def test_a_label_that_depends_on_a_common_code_is_learnt(tuned):
    generator, codes = random.Random(0), {"disk": "E40123", "network": "E77591", "memory": "500118"}
    no_digits = (
        train_model(filler_rows(generator, {name: name for name in codes}, 8), folds=0) if tuned else None
    )
    rows, test = filler_rows(generator, codes, 8), filler_rows(generator, codes, 20)
    done = train_model(rows, test=test, folds=0, start_from=no_digits)
    assert done.evaluation.model.accuracy == 1
