import csv
import io
import json
import random

import pytest

from svdcnn.corpus import Corpus, Row, describe_row

BROKEN = 'text,label\n"one\ntwo\nthree",a\nfour,b\n'


def test_a_row_has_the_number_that_a_spreadsheet_shows_and_its_line(save):
    assert list(Corpus(save(BROKEN))) == [Row("one\ntwo\nthree", "a", 2), Row("four", "b", 3, (), 5)]
    assert (describe_row(2, None), describe_row(2, 2), describe_row(3, 5)) == ("2", "2", "3 (line 5)")


def test_a_spreadsheet_hides_the_line_that_declares_the_delimiter(save):
    assert list(Corpus(save("sep=;\ntext;label\none;a\n"))) == [Row("one", "a", 2, (), 3)]


def test_notes_and_errors_give_both_numbers(save, read, refusal):
    assert read(save(BROKEN + "five,\n"))[1] == "found no label in 1 row (row 4 (line 6))"
    assert "row 4 (line 6): a quote is not closed" in refusal(save(BROKEN + '"five,a\n'))
    assert "row 4 (line 6): it has several labels" in refusal(save(BROKEN + "five,a|b\n"))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "cells.csv",
            "Title\n\ntext,label\n\none,a\n,b\n,\ntext,label\ntwo,a\n,b\n,\n\n",
            [
                ("", None, 4),
                ("one", "a", 5),
                ("", "b", 6),
                ("", None, 7),
                ("", None, 8),
                ("two", "a", 9),
                ("", "b", 10),
            ],
        ),
        ("list.txt", "\none\n \ntwo\n\n", [("", None, 1), ("one", None, 2), ("", None, 3), ("two", None, 4)]),
        ("return.txt", "one\rmore\ntwo\r\n", [("one\rmore", None, 1), ("two", None, 2)]),
        ("mac.txt", "one\r\rtwo\r", [("one", None, 1), ("", None, 2), ("two", None, 3)]),
        ("array.json", json.dumps(["one", ""]), [("one", None, 1), ("", None, 2)]),
        ("nlu.yml", "nlu:\n- intent: a\n  examples: |\n    - one\n", [("one", "a", 4)]),
        (
            "annotations.csv",
            "id,annotator,annotation_id,text,label\n1,1,1,one,a\n1,2,2,one,b\n",
            [("one", "a", 2), ("one", "b", 3)],
        ),
    ],
)
def test_keep_empty_gives_a_row_for_each_row(save, name, content, expected):
    corpus = Corpus(save(content, name), keep_empty=True)
    assert list(corpus) == [Row(*row) for row in expected]
    assert corpus.skipped == 0


def test_keep_empty_still_refuses_a_file_with_no_text(save, refusal):
    assert "no rows with text" in refusal(save("text,label\n,a\n"), keep_empty=True)


@pytest.mark.parametrize("seed", range(10))
def test_kept_rows_stay_beside_those_of_the_file(save, seed):
    choose = random.Random(seed).choice
    rows = [choose([[], ["", ""], ["", "a"], ["x y", "a"], ["x\ny", "b"]]) for _ in range(30)] + [["z", "a"]]
    file, lines = io.StringIO(), []
    writer = csv.writer(file)
    writer.writerow(["text", "label"])
    for row in rows:
        lines.append(file.getvalue().count("\n") + 1)
        writer.writerow(row)
    found = list(Corpus(save(file.getvalue()), keep_empty=True))
    assert [row.text for row in found] == [row[0] if row else "" for row in rows]
    assert [row.number for row in found] == list(range(2, 33))
    assert [row.line or row.number for row in found] == lines
