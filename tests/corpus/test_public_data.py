import json
from collections import Counter

import pytest

from svdcnn.corpus import Corpus

from support import shared


@pytest.mark.parametrize(
    ("name", "count", "classes"),
    [
        ("ag_news/test.csv", 7_600, 4),
        ("ag_news/train.csv", 63_207, 4),
        ("banking77/test.csv", 3_080, 77),
        ("banking77/train.csv", 10_003, 77),
        ("massive/train.csv", 11_514, 60),
        ("sms/SMSSpamCollection", 5_574, 2),
        ("sms/spam.csv", 5_572, 2),
        ("yelp_full/test.csv", 1_000, 5),
        ("yelp_full/train.csv", 10_874, 5),
        ("yelp_polarity/test.csv", 3_800, 2),
        ("yelp_polarity/train.csv", 9_034, 2),
        ("zh_waimai/waimai_10k.csv", 11_987, 2),
    ],
)
def test_every_row_is_read(read, name, count, classes):
    rows, notes = read(shared(f"data/{name}"))
    assert (len(rows), len({label for _, label in rows})) == (count, classes)
    assert bool(notes) == name.startswith("sms")


def test_ag_news_texts_are_those_that_the_checkpoint_was_scored_on():
    lines = shared("checkpoints/ag_news-svdcnn9.logits.jsonl").read_text("utf-8").splitlines()
    rows = list(Corpus(shared("data/ag_news/test.csv")))
    assert rows[0].label == "Business"
    assert {json.loads(line)["text"].strip() for line in lines} <= {row.text for row in rows}


@pytest.mark.parametrize(
    "name",
    [
        *("dialogflow", "seq", "classlabel.parquet", "intents.json", "nlpjs.json", "snips.json"),
        *("chat.jsonl", "file-per-label", "label-first.txt"),
    ],
)
def test_each_tool_s_file_has_the_same_examples(read, name):
    rows, _ = read(shared(f"inputs/library-{name}"))
    counts = Counter(label.removeprefix("DESK:") for _, label in rows)
    assert counts == {"renew_book": 8, "opening_times": 7, "pay_fine": 6}
    assert {text for text, _ in rows} == {
        *shared("inputs/library-seq/seq.in").read_text("utf-8").splitlines()
    }


def test_the_cooking_tags_are_multi_label(refusal):
    assert "multi-label" in refusal(shared("data/cooking/cooking.stackexchange.txt"))
    rows = list(Corpus(shared("data/cooking/cooking.stackexchange.txt"), multi_label=True))
    assert (len(rows), len({label for row in rows for label in row.labels})) == (15_404, 736)
    assert rows[0].labels == ("sauce", "cheese")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("doccano-fasttext.txt", {"pos": 12, "neg": 8}),
        ("label-studio-min.json", {"Positive": 2, "Negative": 2}),
    ],
)
def test_a_labelling_tool_s_file_gives_the_annotators_labels(read, name, counts):
    rows, _ = read(shared(f"inputs/{name}"))
    assert Counter(label for _, label in rows) == counts
    assert not any("__comment__" in text for text, _ in rows)
