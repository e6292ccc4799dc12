"""`svdcnn predict --least-sure`: which rows it chooses, and that training reads them once corrected."""

from pathlib import Path

import numpy as np
import pytest

from svdcnn import Checkpoint, Classifier, SvdcnnError
from svdcnn.corpus import Corpus
from svdcnn.labelling import label_file
from svdcnn.least_sure import LeastSure, margins
from svdcnn.models.checkpoint import text_hashes
from svdcnn.prediction import predict_main
from svdcnn.training import cli as train

from sheets import CHECKPOINT, SEVERAL, both_outputs, different_texts, pairs, read, write

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_the_least_sure_rows_come_first_however_the_stream_is_cut(model, monkeypatch):
    monkeypatch.setattr("svdcnn.least_sure._BLOCK", 7)
    texts = different_texts(200)
    chooser = LeastSure(model, 10, None)
    for start in range(0, 200, 9):
        chooser.add(texts[start : start + 9], range(start, start + 9))
    gaps = [
        first - second for first, second, *_ in (each.scores.values() for each in model.predict_many(texts))
    ]
    assert chooser.rows() == np.argsort(gaps)[:10].tolist()


def test_with_several_labels_the_least_sure_text_is_nearest_a_threshold():
    model = Classifier.load(SEVERAL)
    needed, scores = np.array(model.manifest.thresholds), model.task.probabilities(model.logits("zz"))
    odds = (scores / (1 - scores)) / (needed / (1 - needed))
    assert margins(model, ["zz"]) == pytest.approx(np.abs(np.log(odds)).min(), abs=1e-4)


def test_near_copies_and_learnt_rows_are_left_out(call):
    others, checkpoint = different_texts(6), Checkpoint.load(CHECKPOINT)
    checkpoint.replace(learnt=text_hashes(checkpoint.config, others[:2])).save("m.safetensors")
    copies = [
        f"My parcel {number} has still not arrived{end}" for number in (7, 4321) for end in ("", "!!", " yet")
    ]
    write("pool.csv", [["text"], *([text] for text in [*copies, copies[0].upper(), *others, "", "👍", "👎"])])
    done = call(predict_main, "m.safetensors", "--data", "pool.csv", "-o", "out.csv", "--least-sure", 50)
    kept = {row.text for row in Corpus("out.csv")}
    assert len(kept) == 7 and kept > {*others[2:], "👍", "👎"} and kept.isdisjoint(others[:2])
    assert "7 of 15 rows" in done.stdout and "found only 7 rows" in done.stderr
    with pytest.raises(SvdcnnError, match="already learnt every text"):
        label_file("m.safetensors", others[:2], "out.csv", least_sure=1)


@both_outputs
@pytest.mark.parametrize(
    ("header", "text", "column"),
    [
        (["id", "Message", "channel"], None, "label"),
        (["id", "blurb", "score"], None, "label"),
        (["id", "description", "content"], "description,content", "label"),
        (["id", "text", "category"], None, "label"),  # whose values are not the model's labels
        (["id", "text", "Label"], None, "Label"),
    ],
)
def test_training_reads_the_chosen_rows_with_no_options(model, output, header, text, column):
    third = "" if column == "Label" else "web"
    write(
        "pool.csv", [["A title"], header, *([at, each, third] for at, each in enumerate(different_texts(30)))]
    )
    done = label_file(model, "pool.csv", output, least_sure=8, text=text)
    texts = [row[1] + " web" * bool(text) for row in read(output)[1:]]
    assert pairs(output) == [(each, model.predict(each).label) for each in texts] and len(texts) == 8
    assert Corpus(output).label_column == done.label_column == column and not Corpus(output).notes


def test_a_label_that_the_user_gave_is_kept_for_training(model):
    rows = [[text, label] for text, label in zip(different_texts(3), ("mine", "red", ""), strict=True)]
    label_file(model, write("pool.csv", [["text", "category"], *rows]), "out.csv", least_sure=3)
    assert dict(pairs("out.csv")) == {text: label or model.predict(text).label for text, label in rows}


@pytest.mark.parametrize("earlier_rows", [12, 1100])  # within the rows that show the layout, and past them
@pytest.mark.parametrize("join", ["after", "before", "pasted"])
def test_training_reads_them_with_the_earlier_rows(model, join, earlier_rows):
    earlier = [(text, ("red", "blue")[at % 2]) for at, text in enumerate(different_texts(earlier_rows, 1))]
    texts = ["=a formula", *different_texts(11)] if join != "pasted" else different_texts(12)
    if join == "pasted":
        write("old.csv", [["Message", "Queue"], *earlier])
        pool = {"Message": texts}
    else:
        write("old.csv", [["Queue", "Ticket", "Message"], *([label, 1, text] for text, label in earlier)])
        pool = {"Message": texts, "sent": ["today"] * 12}
    label_file(model, pool, "new.csv", least_sure=12)
    header, *rows = read("new.csv")
    write("new.csv", [header, *([*row[:-3], "a new label", *row[-2:]] for row in rows)][join == "pasted" :])
    parts = [Path(name).read_bytes() for name in ("old.csv", "new.csv")]
    Path("both.csv").write_bytes(b"".join(parts[:: -1 if join == "before" else 1]))
    assert sorted(pairs("both.csv")) == sorted([*earlier, *((text, "a new label") for text in texts)])


def test_a_joined_file_with_another_separator_is_refused(model):
    label_file(model, ["red, or blue"], "new.csv", least_sure=1)
    old = "text;label\n" + "".join(f"{text};red\n" for text in different_texts(9))
    Path("both.csv").write_text(old + Path("new.csv").read_text())
    with pytest.raises(SvdcnnError, match=r"row 11: .* another separator"):
        pairs("both.csv")


def test_the_train_command_takes_the_file(call, model, quick_training):
    label_file(model, different_texts(40), "next.csv", least_sure=24)
    header, *rows = read("next.csv")
    write("next.csv", [header, *([row[0], "ab"[at % 2], *row[2:]] for at, row in enumerate(rows))])
    assert call(train.main, "next.csv", "-o", "new.safetensors", "--folds", 0, "--steps", 2).returncode == 0
    trained = Checkpoint.load("new.safetensors")
    assert (trained.text_columns, trained.config.labels) == (("text",), ("a", "b"))
