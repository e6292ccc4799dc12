import csv
import io
import json

import numpy as np
import pytest

from svdcnn.corpus import Corpus, Row
from svdcnn.corpus.reader import as_corpus


@pytest.fixture
def tagged(save):
    """A CSV that has these cells in its label column."""

    def tagged(*cells):
        out = io.StringIO()
        csv.writer(out).writerows([("text", "tags"), *(("some words", cell) for cell in cells)])
        return save(out.getvalue())

    return tagged


def labels(data, **options):
    return [row.labels for row in Corpus(data, multi_label=True, **options)]


JOINED = ["b,a", "b, a", "b;a", "b | a", "b#a", "b\na", "b,a,b,", "['b', 'a']", '["b","a"]', "['b' 'a']"]


@pytest.mark.parametrize("cell", [*JOINED, "{'b', 'a'}", "[b, a]"])
def test_a_joined_cell_is_split_in_a_file_and_in_memory(tagged, cell):
    texts, cells = ["x y"] * 3, [cell, "c", ""]
    for data in (tagged(*cells), (texts, cells), {"text": texts, "label": cells}):
        assert labels(data) == [("b", "a"), ("c",), ()]


@pytest.mark.parametrize("cell", JOINED)
def test_without_the_flag_a_pass_refuses_it_and_names_the_flag(tagged, refusal, cell):
    path = tagged("a", "b", cell)
    assert "row 4: it has several labels" in refusal(path) and "--multi-label" in refusal(path)
    assert [row.labels for row in as_corpus(Corpus(path), multi_label=True)][-1] == ("b", "a")


def test_a_second_tag_that_never_stands_alone_is_a_label(tagged, refusal):
    path = tagged("fees", "login", "fees,urgent", "login,urgent")
    assert "--multi-label" in refusal(path)
    assert labels(path)[2:] == [("fees", "urgent"), ("login", "urgent")]


@pytest.mark.parametrize(
    "cells",
    [("Yes", "No", "Yes, partly", "No, partly"), ("France", "Paris, France", "Lyon, France"), ("C#", "C")],
)
def test_single_labels_with_a_separator_of_their_own_are_not_refused(tagged, cells):
    assert [row.label for row in Corpus(tagged(*cells))] == list(cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["C#", "C##java", "java#C#", "shelf #5"], [("C#",), ("C#", "java"), ("java", "C#"), ("shelf #5",)]),
        (["Arts, Culture|Sport", "Arts, Culture"], [("Arts, Culture", "Sport"), ("Arts, Culture",)]),
        (["Fees (card, cash), Login"], [("Fees (card, cash)", "Login")]),
        (["[1, 2]", "[1]", "[]", "2.0,3", "[1 3]"], [("1", "2"), ("1",), (), ("2", "3"), ("1", "3")]),
        (["spam", "spam", "Spam,ham", "SPAM,spam"], [("spam",), ("spam",), ("spam", "ham"), ("spam",)]),
        (['["caf\\u00e9", "it\'s, ok"]'], [("café", "it's, ok")]),
        ([repr(['it\'s "ok"', "a\\b"]), json.dumps(["😀", "a/b"])], [('it\'s "ok"', "a\\b"), ("😀", "a/b")]),
    ],
)
def test_each_label_is_kept_whole_and_respelled(tagged, cells, expected):
    assert labels(tagged(*cells)) == expected


def test_a_split_that_no_other_row_bears_out_is_noted(tagged):
    corpus = Corpus(tagged("a", "a,b", "Food, drink"), multi_label=True)
    assert len(list(corpus)) == 3
    assert corpus.notes == ["split what may be one label in 1 row (row 4: 'Food, drink')"]


def test_lists_in_memory_are_never_split_further():
    pd = pytest.importorskip("pandas")
    texts, cells = ["x y"] * 4, [["b, c", "a"], {"b", "a"}, np.array([2, 1]), []]
    expected = [("b, c", "a"), ("a", "b"), ("2", "1"), ()]
    rows = list(Corpus((texts, cells), multi_label=True))
    assert rows[0] == Row("x y", "b, c", 1, ("a",))
    assert labels(rows) == labels(pd.DataFrame({"text": texts, "tags": cells})) == expected


def test_a_matrix_of_indicators_gives_class_numbers():
    assert labels((["x y"] * 3, np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0]]))) == [("0", "2"), ("1",), ()]


def test_a_column_for_each_label(save, refusal):
    path = save("id,text,toxic,threat\n1,x y,0,1\n2,y z,1,1\n3,z z,0,0\n")
    assert labels(path) == labels(path, text="text") == [("threat",), ("toxic", "threat"), ()]
    assert Corpus(path).label_column == "toxic,threat"
    assert "row 3: it has several labels" in refusal(path)
    assert labels(save("text,first,second\nx y,a,b\ny z,b,\n"), label="first,second") == [("a", "b"), ("b",)]


def test_a_corpus_keeps_its_own_options_when_it_is_read_again(save):
    corpus = Corpus(save("a;b;c\nx;é;p,q\n".encode("cp1252")), text="b", label="c", encoding="cp1252")
    assert as_corpus(corpus) is corpus
    again = as_corpus(as_corpus(corpus, multi_label=True), text_columns=["a"])
    assert list(again) == [Row("é", "p", 2, ("q",))]
    assert not corpus.multi_label


def test_columns_of_true_and_false_are_labels_only_when_several_are_wanted(save):
    path = save("text,reply,urgent\nx y,TRUE,TRUE\ny z,FALSE,TRUE\n")
    assert not Corpus(path).labelled
    assert labels(path) == [("reply", "urgent"), ("urgent",)]
