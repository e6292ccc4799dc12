import datetime
import gzip
import json
import random
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from svdcnn.corpus import Corpus, Row, limits


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return workbook


@pytest.fixture
def parquet(tmp_path):
    def parquet(**columns):
        pq.write_table(pa.table(columns), tmp_path / "data.parquet")
        return tmp_path / "data.parquet"

    return parquet


def test_plain_text_has_no_header_quoting_or_columns(save):
    corpus = Corpus(save('text\n"Well, no\n\nyes, it is\nso, so\n\n', "data.txt"))
    assert [row.text for row in corpus] == ["text", '"Well, no', "yes, it is", "so, so"]
    assert (corpus.labelled, corpus.skipped) == (False, 1)


@pytest.mark.parametrize("lines", ["a b\tx\nc d\ty\ne f\tx\n", "a b;x\nc d;y\ne f;x\n"])
def test_a_table_in_a_txt_is_a_table(save, read, lines):
    assert read(save(lines, "data.txt"))[0] == [("a b", "x"), ("c d", "y"), ("e f", "x")]


def test_fasttext(save, read):
    path = save('__label__a "one, two\nthree __label__b\nfour\n', "data.train")
    assert read(path)[0] == [('"one, two', "a"), ("three", "b"), ("four", None)]


@pytest.mark.parametrize("name", ["data.jsonl", "data"])
def test_json_lines(save, name):
    lines = '{"text": 12345, "label": 1.0}\n\n{"Label": ["b"], "TEXT": "x"}\n{"text": NaN, "label": 2}\n'
    corpus = Corpus(save(lines, name))
    assert list(corpus) == [Row("12345", "1", 1), Row("x", "b", 3)]
    assert corpus.skipped == 1


def test_a_workbook_is_read_from_the_sheet_with_a_header(workbook):
    data = [
        ["Export"],
        [],
        [None, "Text", "Label"],
        [None, 12345, 1.0],
        [None, datetime.date(2024, 5, 1), 2.5],
    ]
    corpus = Corpus(workbook(Cover=[["Read me first"]], Data=data))
    assert list(corpus) == [Row("12345", "1", 4), Row("2024-05-01", "2.5", 5)]
    assert corpus.notes[0] == "read the sheet 'Data' and ignored 'Cover'"


def test_shared_strings_as_excel_writes_them(workbook, tmp_path, read):
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    strings = [
        "<t>label</t>",
        "<t>text</t>",
        '<r><t>bold</t></r><r><t> café_x000D_\nend</t></r><rPh sb="0" eb="1"><t>guide</t></rPh>',
    ]
    rows = "".join(
        f'<row><c t="s"><v>{text}</v></c><c t="s"><v>{label}</v></c></row>'
        for text, label in [(1, 0), (2, 1)]
    )
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    with zipfile.ZipFile(workbook()) as empty:
        parts = {name: empty.read(name).decode() for name in empty.namelist()}
    parts["xl/sharedStrings.xml"] = f"<sst {namespace}><si>{'</si><si>'.join(strings)}</si></sst>"
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet {namespace}><sheetData>{rows}</sheetData></worksheet>"
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
        "</Types>", f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    )
    with zipfile.ZipFile(tmp_path / "excel.xlsx", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    assert read(tmp_path / "excel.xlsx") == ([("bold café\nend", "text")], "")


def test_a_workbook_that_unpacks_too_far_is_refused(workbook, refusal, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_UNPACKED_BYTES", 100_000)
    assert "unpacks to more than" in refusal(workbook(Data=[["a" * 30_000 + str(n)] for n in range(5)]))


def test_a_small_workbook_with_millions_of_empty_cells_is_refused(workbook, tmp_path, refusal):
    with (
        zipfile.ZipFile(workbook(Data=[["text"], ["x"]])) as plain,
        zipfile.ZipFile(tmp_path / "wide.xlsx", "w", zipfile.ZIP_DEFLATED) as wide,
    ):
        for name in plain.namelist():
            wide.writestr(name, plain.read(name).replace(b"</row>", b"<c/>" * 1_000_000 + b"</row>"))
    assert "unpacks to more than" in refusal(tmp_path / "wide.xlsx")


def test_parquet(parquet):
    when = pa.array([1, 2, 3], pa.timestamp("ns", "UTC"))
    text = pa.array(["NA", None, "x"]).dictionary_encode()
    corpus = Corpus(parquet(when=when, Text=text, label=[1.0, 2.0, float("nan")], vector=[[0.5]] * 3))
    assert list(corpus) == [Row("NA", "1", 1), Row("x", None, 3)]
    assert corpus.skipped == 1


def test_multi_label_data_is_refused(save, parquet, refusal):
    for path in (
        save("__label__a x\n__label__a __label__b y\n", "data.txt"),
        save(json.dumps({"text": "x", "labels": ["a", "b"]}), "data.jsonl"),
        parquet(text=["x"], labels=[[1, 2]]),
        save("text,tags\nx,\"['a', 'b']\"\n", "lists.csv"),
        save('text,label\nx,[1]\ny,"[1, 2]"\n', "numbers.csv"),
        save('text,label\nx,"a, b"\ny,a\nz,b\n', "commas.csv"),
        save("text,label\nx,a\ny,b\nz,a|b\n", "pipes.csv"),
        save("text,toxic,threat\nx,0,1\ny,1,1\n", "flags.csv"),
    ):
        assert "multi-label" in refusal(path)


def test_damaged_binary_files_are_refused(save, workbook, parquet, refusal):
    for path in (workbook(Data=[["text"], ["x"]]), parquet(text=["x y"] * 50)):
        whole = path.read_bytes()
        for damaged in (whole[: len(whole) // 2], whole[:4] + bytes(len(whole) // 2) + whole[-60:]):
            assert "not a readable" in refusal(save(damaged, f"cut{path.suffix}"))


def test_reading_a_csv_imports_nothing_heavy(save):
    code = "import sys; from svdcnn.corpus import Corpus; list(Corpus(sys.argv[1])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, save("text\nx\n")], text=True).split()
    assert not {"numpy", "openpyxl", "pandas", "pyarrow", "torch", "yaml"} & set(loaded)
    assert [name for name in loaded if name.startswith("svdcnn.corpus.formats.")] == [
        "svdcnn.corpus.formats.csv"
    ]


@pytest.mark.parametrize(("package", "module"), [("openpyxl", "workbook"), ("pyarrow", "parquet")])
def test_a_missing_library_gives_its_install_command(request, monkeypatch, refusal, package, module):
    path = request.getfixturevalue(module)(text=[["x"]])
    monkeypatch.delitem(
        sys.modules, f"svdcnn.corpus.formats.{module.replace('workbook', 'xlsx')}", raising=False
    )
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        monkeypatch.setitem(sys.modules, name, None)
    assert refusal(path).endswith(f": pip install {package}")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.csv", "text,label\nplay jazz,a\nwake me,b\n"),
        ("data.txt", '{"text": "play jazz", "label": "a"}\n{"text": "wake me", "label": "b"}\n'),
        ("data.txt", "__label__a play jazz\n__label__b wake me\n"),
    ],
)
def test_a_markdown_fence_is_not_data(save, read, name, content):
    assert read(save(f"```text\n{content}```\n", name)) == (
        [("play jazz", "a"), ("wake me", "b")],
        "ignored a Markdown code fence in 2 rows (the first is row 1)",
    )


def test_a_fence_inside_a_text_is_kept(save, read):
    assert read(save('text,label\n"see\n```\nx\n```\nhere",a\n')) == ([("see\n```\nx\n```\nhere", "a")], "")


@pytest.mark.parametrize(
    ("header", "row"), [("\x1b[1mtext\x1b[0m,label\n", "{}\u200b,music"), ("", "__label__music {}")]
)
def test_colour_codes_and_padding_are_dropped(save, read, header, row):
    line = row.format("play some jazz")
    lines = [f"\x1b[32m{line}\x1b[0m", f"{line}\0", *[line] * 8]
    assert read(save(header + "\n".join(lines))) == ([("play some jazz", "music")] * 10, "")


@pytest.mark.parametrize(
    "start", ["__LABEL__a ", "__label__a , ", "__label__a, ", "__label__a,", "__label__a\t"]
)
def test_fasttext_as_it_is_also_written(save, read, start):
    assert read(save(f"{start}one, two\n", "data.txt")) == ([("one, two", "a")], "")


def test_a_json_key_that_comes_too_late_is_noted(save, read):
    _, notes = read(save('{"text": "x"}\n' * 1_000 + '{"text": "y", "label": "a"}', "data.jsonl"))
    assert notes == "ignored keys that the first rows lack in 1 row (row 1001: 'label')"


def test_rows_that_a_spreadsheet_left_in_one_cell_are_refused(save, workbook, refusal):
    for path in (save('"text,label"\n"a b,x"\n'), workbook(Data=[["text;label"], ["a b;x"]])):
        assert "is all in one cell" in refusal(path)


def test_formulas_with_no_saved_value_are_noted(workbook, read):
    rows, notes = read(workbook(Data=[["text", "label"], ["x", "a"], ["=A2", "=B2"]]))
    assert rows == [("x", "a")]
    assert notes.endswith("a formula has no saved value in 1 row (row 3)")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.txt", "__label__a __label__b one, two\n__label__b three\n"),
        ("data.txt", "__label__a,__label__b one, two\n__label__b three\n"),
        ("data.txt", "__label__a , __label__b , one, two\n__label__b , three\n"),
        ("data.txt", "__label__a,__label__b,one, two\n__label__b,three\n"),
        ("data.txt", "one, two __label__a __label__b\nthree __label__b\n"),
        ("data.csv", 'label,text\n__label__a __label__b,"one, two"\n__label__b,three\n'),
    ],
)
def test_fasttext_with_several_labels(save, refusal, name, content):
    path = save(content, name)
    rows = Corpus(path, multi_label=True)
    assert [(row.text, row.labels) for row in rows] == [("one, two", ("a", "b")), ("three", ("b",))]
    assert "--multi-label" in refusal(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.csv.gz", "text,label\ncafé time,a\n".encode("utf-16")),
        ("data.tsv.gz", "text\tlabel\ncafé time\ta\n".encode()),
        ("data.gz", '{"text": "café time", "label": "a"}\n'.encode()),
        ("data.txt", "__label__a café time\n".encode()),
        ("nlu.yml.gz", "nlu: [{intent: a, examples: [café time]}]".encode()),
    ],
)
def test_gzip_of_any_text_format(save, read, name, content):
    assert read(save(gzip.compress(content), name))[0] == [("café time", "a")]


def test_a_huge_cell_is_refused_before_the_workbook_is_parsed(workbook, tmp_path, refusal, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_ROW_BYTES", 100_000)
    assert len(list(Corpus(workbook(Data=[["text"], *([f"{n} " * 200] for n in range(500))])))) == 500
    cell = random.Random(0).randbytes(200_000).hex().encode()  # which packs too badly to look like a bomb
    with (
        zipfile.ZipFile(workbook(Data=[["text"], ["CELL"]])) as plain,
        zipfile.ZipFile(tmp_path / "huge.xlsx", "w", zipfile.ZIP_DEFLATED) as huge,
    ):
        for name in plain.namelist():
            huge.writestr(name, plain.read(name).replace(b"CELL", cell))
    monkeypatch.delattr(openpyxl, "load_workbook")
    assert "a row or a cell of more than 100,000 bytes" in refusal(tmp_path / "huge.xlsx")


@pytest.mark.parametrize(
    "line", ["__label__{};some words", "__label__{},some words,", '__label__{},"some words"']
)
def test_fasttext_labels_in_a_table(save, read, line):
    rows, _ = read(save("\n".join(map(line.format, "aba")), "data.txt"))
    assert rows == [("some words", label) for label in "aba"]


def hugging_face(path, features, **columns):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns).replace_schema_metadata(metadata), path)
    return path


CLASSES = {"_type": "ClassLabel", "names": ["a", "a, b"]}


def test_parquet_class_numbers_get_their_names(tmp_path, read, refusal):
    path = hugging_face(tmp_path / "a.parquet", {"label": CLASSES}, text=["x", "y", "z"], label=[1, 0, -1])
    assert read(path)[0] == [("x", "a, b"), ("y", "a"), ("z", None)]
    hugging_face(path, {"label": CLASSES}, text=["x"], label=[2])
    assert "row 1: the class 2 is not one of the 2" in refusal(path)


@pytest.mark.parametrize("feature", [{"_type": "List", "feature": CLASSES}, [CLASSES]])
def test_parquet_class_numbers_in_lists(tmp_path, feature):
    path = hugging_face(tmp_path / "a.parquet", {"labels": feature}, text=["x", "y"], labels=[[0, 1], [1, 0]])
    assert [row.labels for row in Corpus(path, multi_label=True)] == [("a", "a, b"), ("a, b", "a")]


def test_conversations_in_parquet(parquet, read):
    chat = [{"role": "user", "content": "play jazz"}, {"role": "assistant", "content": "music"}]
    assert read(parquet(messages=[chat])) == ([("play jazz", "music")], "")


def test_a_workbook_and_a_parquet_file_inside_a_zip(workbook, parquet, archive, read):
    for path in (workbook(Data=[["text", "label"], ["x", "a"]]), parquet(text=["x"], label=["a"])):
        assert read(archive({path.name: path.read_bytes()}))[0] == [("x", "a")]


def test_fasttext_as_doccano_quotes_it(save):
    content = (
        '"__label__a one, ""two"" __comment__is it? __comment__yes"\n"__label__b three\nfour "\n five \n'
    )
    assert list(Corpus(save(content, "data.txt"))) == [
        Row('one, "two"', "a", 1),
        Row("three\nfour", "b", 2),
        Row("five", None, 3, (), 4),
    ]


def test_one_odd_line_does_not_spoil_quoted_fasttext(save, read):
    content = '"__label__a one, two"\n__label__b three, four\n\x1b[32m"__label__a five, six"\x1b[0m\n'
    assert read(save(content, "data.txt"))[0] == [("one, two", "a"), ("three, four", "b"), ("five, six", "a")]


def test_fasttext_with_few_rows_labelled(save, read):
    rows, _ = read(save("__label__a one __comment__sure\n__label__b two\n" + " three \n" * 5, "data.txt"))
    assert rows == [("one", "a"), ("two", "b")] + [("three", None)] * 5


def test_a_first_word_that_no_sentence_has_is_the_label(save, read):
    lines = ["DESK:renew keep it, please", "pay_fine what do I owe"] * 2
    rows, notes = read(path := save("\n".join(lines), "data.label"))
    assert rows == [("keep it, please", "DESK:renew"), ("what do I owe", "pay_fine")] * 2
    assert "--text 1 keeps the lines whole" in notes
    assert read(path, text="1") == ([(line, None) for line in lines], "")


@pytest.mark.parametrize(
    ("form", "labels"), [("{}", "10"), ("{}:", ["spam", "ham"]), ("[{}]", ["spam", "ham"])]
)
def test_a_first_word_that_may_be_the_label_is_offered(save, read, form, labels):
    path = save(
        "".join(f"{form.format(label)} text {n}, well\n" for n in "ab" for label in labels), "data.txt"
    )
    rows, notes = read(path)
    assert {label for _, label in rows} == {None} and "pass --label 1" in notes
    assert read(path, label="1") == ([(f"text {n}, well", label) for n in "ab" for label in labels], "")


def test_a_first_column_of_several_words_is_still_a_column(save, read):
    path = save("lost card, where is it\nlost card, it is gone\nnew card, send one\n", "data.txt")
    assert [label for _, label in read(path, label="1")[0]] == ["lost card", "lost card", "new card"]


def test_sentences_that_start_alike_are_left_whole(save, read):
    lines = ["play jazz", "play rock", "wake me", "wake us"]
    assert read(save("\n".join(lines), "data.txt")) == ([(line, None) for line in lines], "")
