"""An exported model holds only the shape of a long number, an address or a code."""

import random
import re
import string

import numpy as np
import pytest

from svdcnn import train_model
from svdcnn.corpus.augment import redact
from svdcnn.export.pipeline import classifier_for
from svdcnn.layers import shrink_model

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
        ("06\u00a012\u00a034\u00a056", r"\d\d(\u00a0\d\d){3}"),
        ("555\u2013123 - 4567", r"\d{3}\u2013\d{3} - \d{4}"),
        ("48'213_975", r"\d\d'\d{3}_\d{3}"),
        ("o'neil@mail.fr", r"\w'(?!neil)\w{4}@\w{4}\.\w\w"),
        ("clinic.example.de", r"(?!clinic)\w{6}\.\w{7}\.\w\w"),
        ("site.info?key=mine", r"\w{4}\.\w{4}\?\w{3}=(?!mine)\w{4}"),
        ("Summer!24", r"(?!Summer)[a-z]{6}!\d\d"),
        ("wJalr/K7MDENG+bPxRfi", r"[a-z]{5}/[a-z]\d[a-z]{5}\+[a-z]{6}"),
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
        "well...5 of them.It was fine",
        "",
    ]
    assert redact(texts) == texts


@pytest.mark.parametrize("line", ["09:{}:{} 500118 disk", "error 4021, {}{} retries", "id=E40123&try={}{}"])
def test_a_common_code_stays_beside_a_number_that_differs(line):
    generator, code = random.Random(0), re.search(r"E?\d{4,}", line)[0]
    texts = [line.format(digits(generator, 2), digits(generator, 2)) for _ in range(30)]
    assert all(code in new and new != old for old, new in zip(texts, redact(texts), strict=True))


@pytest.mark.parametrize("group", [1, 2, 3, 4])
def test_groups_of_digits_that_many_numbers_share_by_chance_are_drawn_again(group):
    generator = random.Random(0)
    numbers = [[digits(generator, group) for _ in range(12 // group)] for _ in range(2000)]
    drawn = [text.split() for text in redact([" ".join(groups) for groups in numbers])]
    assert np.mean(np.array(drawn) == np.array(numbers)) < 0.002 + 1.2 * 0.1**group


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


@pytest.mark.usefixtures("quick_training")
def test_urls_get_a_note_and_are_learnt_and_shrunk_with_no_redacting():
    generator = random.Random(0)

    def urls(count):
        labels = ["recipes", "banking"] * count
        return [(f"https://site{digits(generator)}.com/{label}", label) for label in labels]

    rows, options = urls(30), {"test": urls(100), "steps": 60}
    hidden, shown = (train_model(rows, redact=each, folds=0, **options) for each in (True, False))
    assert hidden.evaluation.model.accuracy < 0.7 and "add --no-redact" in str(hidden.notes)
    assert shown.evaluation.model.accuracy == 1 and "redact" not in str(shown.notes)
    assert shrink_model(shown, rows, None, "25KB", redact=False, **options).after.accuracy == 1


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
