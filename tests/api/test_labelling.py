"""`svdcnn predict --data FILE -o OUT`."""

import codecs
import datetime
import json
import sys
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svdcnn import Checkpoint, Classifier, SvdcnnError
from svdcnn.corpus import Corpus
from svdcnn.labelling import label_file
from svdcnn.prediction import predict_main

from sheets import CHECKPOINT, SEVERAL, both_outputs, different_texts, pairs, read, write
from support import FIXTURES, assert_one_line, exported

ADDED = ["label", "score", "unsure"]
FORMULAS = ["=1+1", "+44 20", "-x", "@SUM(A1)", " =cmd|'/c calc'!A1", "'=quoted", "\t=1", "＝1", "#N/A"]
pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_the_command_adds_each_rows_answer_and_keeps_the_rest(call, model):
    rows = [["Export", "", ""], ["id", "Message", "note"], ["007", " red sky ", "a\nb"], [], ["8", "", "-5"]]
    write("pool.csv", [*rows, ["9", "blue; sea"]], "cp1252", delimiter=";")
    done = call(predict_main, CHECKPOINT, "--data", "pool.csv", "-o", "out.csv", "--threshold", 1, "--json")
    red, blue = (
        [each.label, str(round(each.score, 4))] for each in model.predict_many(["red sky", "blue; sea"])
    )
    assert read("out.csv", delimiter=";") == [
        rows[0],
        [*rows[1], *ADDED],
        [*rows[2], *red, "true"],
        [],
        [*rows[4], "", "", "true"],
        ["9", "blue; sea", "", *blue, "true"],
    ]
    counts = {"path": "out.csv", "rows": 2, "written": 2, "unsure": 2, "label_column": "label"}
    assert json.loads(done.stdout).items() >= counts.items() and "no text in 1 row" in done.stderr


@pytest.mark.parametrize(
    ("header", "added"),
    [
        (["text", "Label", "x"], ["predicted_label", "score", "unsure"]),
        (["text", "category", "score"], ["predicted_label", "predicted_score", "unsure"]),
        (["text", "label", "predicted_label"], ["predicted_label_2", "score", "unsure"]),
        (["text", "colour", "unsure"], ["label", "score", "predicted_unsure"]),
        (["text", "category", "tags"], ADDED),  # which training would have to ask about
    ],
)
def test_no_column_of_the_users_is_replaced(model, header, added):
    rows = [[text, "red", "3"] for text in different_texts(3)]
    label_file(model, write("pool.csv", [header, *rows]), "out.csv")
    first, *rest = read("out.csv")
    assert first == header + added and [row[:3] for row in rest] == rows


@both_outputs
def test_a_formula_stays_text_and_reads_back_the_same(model, output):
    write("pool.csv", [["text", "=note"], *([text, text] for text in FORMULAS)])
    label_file(model, "pool.csv", output)
    if output == "out.csv":
        assert not any(cell.lstrip().startswith((*"=+-@＝",)) for row in read(output) for cell in row)
    else:
        cells = [row[0] for row in openpyxl.load_workbook(output).active.iter_rows(min_row=2)]
        assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in FORMULAS]
    for column in ("text", "=note"):
        assert [row.text for row in Corpus(output, text=column)] == [text.strip() for text in FORMULAS]


def test_an_apostrophe_in_any_other_csv_is_the_users():
    assert pairs(write("a.csv", [["text", "label"], ["'=1", "red"]])) == [("'=1", "red")]


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from([*"=-' \n\r\t\",;a1é😀\x01\x1b\uffff", "_x0041", "_"])), max_size=6))
def test_any_text_reads_back_the_same(model, tmp_path_factory, pieces):
    folder, texts = tmp_path_factory.mktemp("any"), ["red", *("".join(each) for each in pieces)]
    data = {"id": range(len(texts)), "text": texts}
    for name in ("out.csv", "out.xlsx"):
        label_file(model, data, folder / name)
        expected, found = (
            [row.text.replace("\r\n", "\n").replace("\r", "\n") for row in Corpus(each, encoding="utf-8")]
            for each in (data, folder / name)
        )
        assert found == expected


def test_a_workbooks_numbers_dates_and_formats_are_kept(model):
    row = ["red sky", 123, 0.25, datetime.datetime(2024, 2, 1), datetime.time(9, 30), True, "=A2&B2"]
    book = openpyxl.load_workbook(write("pool.xlsx", [["text", *"abcdef"], row]))
    book.active["B2"].number_format, book.active["C2"].number_format = "00000", "0%"
    book.save("pool.xlsx")
    label_file(model, "pool.xlsx", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [cell.value for cell in cells[:7]] == row and cells[6].data_type == "s"
    assert [cell.number_format for cell in cells[1:3]] == ["00000", "0%"]
    assert [cell.data_type for cell in cells[7:]] == ["s", "n", "b"]
    label_file(model, "pool.xlsx", "out.csv")
    assert read("out.csv")[1][:7] == ["red sky", "123", "0.25", "2024-02-01", "09:30:00", "true", "'=A2&B2"]


def test_a_value_that_a_workbook_would_change_becomes_text(model):
    moment = datetime.datetime(2024, 2, 1, 9, tzinfo=datetime.UTC)
    values = [2**62, moment, datetime.date(1850, 1, 2), Decimal("1.2345678901234567"), {"a": [1.5]}, np.inf]
    pq.write_table(
        pa.table({"text": ["red"]} | {f"c{at}": [it] for at, it in enumerate(values)}), "p.parquet"
    )
    label_file(model, "p.parquet", "out.xlsx")
    assert read("out.xlsx")[1][1:7] == [*map(str, values[:4]), '{"a": [1.5]}', "inf"]


def test_json_keeps_its_numbers_and_a_key_that_comes_late(model, monkeypatch):
    monkeypatch.setattr("svdcnn.corpus.limits.SAMPLE_ROWS", 2)
    rows = [{"text": "red", "n": 1}, {"text": "blue", "n": 2}, {"text": "tan", "late": {"ids": [3, "4"]}}]
    Path("pool.jsonl").write_text("\n".join(map(json.dumps, rows)))
    label_file(model, "pool.jsonl", "out.xlsx")
    expected = [
        ["text", "n", "late"],
        ["red", 1, None],
        ["blue", 2, None],
        ["tan", None, '{"ids": [3, "4"]}'],
    ]
    assert [row[:3] for row in read("out.xlsx")] == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "a red sky\n\nthe sea\n", [["text"], ["a red sky"], [], ["the sea"]]),
        ("a.txt", "__label__red __label__blue a sky\n", [["text", "label"], ["a sky", "red|blue"]]),
        ("a.tsv", "red\ta sky\nred\tthe sea\n", [["label", "text"], ["red", "a sky"], ["red", "the sea"]]),
        (
            "a.csv",
            "1,a b,c d\n1,e f,g h\n",
            [[f"column {n}" for n in "123"], ["1", "a b", "c d"], ["1", "e f", "g h"]],
        ),
    ],
)
def test_data_with_no_header_is_given_one(model, name, content, expected):
    Path(name).write_text(content)
    label_file(model, name, "out.csv")
    assert [row[:-3] for row in read("out.csv")] == expected


def test_a_folder_and_a_corpus_are_read_too(model):
    for label in ("red", "blue"):
        Path("pool", label).mkdir(parents=True)
        Path("pool", label, "1.txt").write_text(f"a {label}\nthing\n")
    label_file(model, "pool", "out.csv")
    assert pairs("out.csv") == pairs("pool")
    label_file(model, Corpus({"a": ["red sky"], "b": ["blue sea"]}, text="b"), "out.csv")
    assert float(read("out.csv")[1][3]) == round(model.predict("blue sea").score, 4)


def test_stray_cells_are_kept(model):
    rows = [["text", "label", ""], *([text, "red", ""] for text in different_texts(20))]
    label_file(model, write("pool.csv", [*rows, ["a", "red", "rare"], ["b", "red", "", "past"]]), "out.csv")
    *_, rare, past = read("out.csv")
    assert rare[:3] == ["a", "red", "rare"] and past[:2] + past[6:] == ["b", "red", "past"]


@pytest.mark.parametrize(("encoding", "marked"), [("utf-8", False), ("utf-8-sig", True), ("utf-16", True)])
def test_a_csv_is_utf_8_and_is_marked_so_if_excel_may_have_written_the_data(model, encoding, marked):
    label_file(model, write("pool.csv", [["text"], ["café 你好"]], encoding), "out.csv")
    assert read("out.csv")[1][0] == "café 你好"
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8) == marked


def test_several_labels_share_a_cell_that_training_splits():
    label_file(SEVERAL, ["zz"], "out.csv")
    assert [row.labels for row in Corpus("out.csv", multi_label=True)] == [("red", "blue")]
    checkpoint = Checkpoint.load(FIXTURES / "multi-label-v3.safetensors", labels=["a, b", "c|d", "e"])
    model = Classifier(exported(checkpoint, "svdcnn"), threshold=0)
    label_file(model, ["zz"], "out.csv")
    assert [row.labels for row in Corpus("out.csv", multi_label=True)] == [model.predict("zz").labels]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--data pool.csv -o pool.csv", "one of the inputs"),
        ("--data pool.csv -o mine.csv", "not an unedited labelled file"),
        ("--data pool.csv -o out.json", ".csv or .xlsx"),
        ("--data pool.csv -o no/out.csv", "cannot write"),
        ("--data pool.csv --least-sure 5", "-o"),
        ("--data pool.csv -o out.csv --least-sure 0", "--least-sure"),
        ("--data pool.csv -o out.csv --least-sure 100001", "100,000"),
        ("--data pool.csv -o out.csv --explain", "--explain"),
        ("-o out.csv", "--data"),
        ("--data pool.csv -o out.xlsx", "32,767 characters in a cell, and its row 3"),
        ("--data broken.csv -o out.csv", "quote"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(call, arguments, cause):
    write("pool.csv", [["text"], ["red"], ["😀" * 16_384]])
    write("mine.csv", [["text", "label"], ["red", "red"]])
    Path("broken.csv").write_text("text\n" + "red\n" * 1100 + '"open\nand more')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert_one_line(call(predict_main, FIXTURES / "model-v1.svdcnn", *arguments.split()), cause)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("pool", ["pool.csv", "pool.xlsx"])
def test_more_rows_than_a_workbook_holds_are_refused(model, monkeypatch, pool):
    for module in ("labelling", "corpus.writing"):
        monkeypatch.setattr(f"svdcnn.{module}.XLSX_ROWS", 3)
    label_file(model, write(pool, [["text"], ["a"], ["b"]]), "out.xlsx")
    with pytest.raises(SvdcnnError, match="at most 3 rows"):
        label_file(model, write(pool, [["text"], ["a"], ["b"], ["c"]]), "out.xlsx")
    assert len(read("out.xlsx")) == 3


def test_a_workbook_that_was_corrected_is_not_replaced(model):
    label_file(model, ["red"], "out.xlsx")
    label_file(model, ["blue"], "out.xlsx")
    openpyxl.load_workbook("out.xlsx").save("out.xlsx")
    with pytest.raises(SvdcnnError, match="unedited"):
        label_file(model, ["green"], "out.xlsx")


def test_a_csv_that_was_corrected_is_not_replaced(model):
    label_file(model, ["red"], "out.csv")
    label_file(model, ["blue"], "out.csv")
    Path("out.csv").write_bytes(corrected := Path("out.csv").read_bytes().replace(b"blue", b"pink"))
    with pytest.raises(SvdcnnError, match="unedited"):
        label_file(model, ["green"], "out.csv")
    assert Path("out.csv").read_bytes() == corrected


def test_only_a_workbook_needs_openpyxl(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert label_file(model, ["red"], "out.csv").written == 1
    with pytest.raises(SvdcnnError, match="pip install openpyxl"):
        label_file(model, ["red"], "out.xlsx")


@pytest.mark.parametrize("least_sure", [None, 2])
def test_memory_does_not_grow_with_the_rows(model, monkeypatch, least_sure):
    for name in ("labelling._BATCH", "least_sure._BLOCK", "corpus.limits.SAMPLE_ROWS"):
        monkeypatch.setattr(f"svdcnn.{name}", 10)
    monkeypatch.setattr("svdcnn.corpus.limits.SAMPLE_CHARACTERS", 20_000)
    write("pool.csv", [["text", "x"], *([text, "x" * 10_000] for text in different_texts(400))])
    monkeypatch.setattr("svdcnn.corpus.limits.ENCODING_BYTES", 1000)
    tracemalloc.start()
    label_file(model, "pool.csv", "out.csv", least_sure=least_sure, encoding="utf-8")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < Path("pool.csv").stat().st_size / 3
