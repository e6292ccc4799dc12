import csv
import io
import json
import tracemalloc
import unicodedata

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Corpus

# Each example writes over the last one's file, so the fixtures can be shared.
quick = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=80,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
texts = st.text("ab1 ,;|\"'\\\né\u0301中😀", min_size=1, max_size=20).filter(str.strip)
tables = st.lists(st.tuples(texts, st.sampled_from(["spam", "-1", "NA", "a b"])), min_size=1, max_size=8)


def tidied(rows):
    return [(unicodedata.normalize("NFC", text).strip(), label) for text, label in rows]


@quick
@given(
    rows=tables,
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    order=st.sampled_from([1, -1]),
)
def test_what_csv_writes_comes_back(save, read, rows, delimiter, quoting, encoding, order):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, quoting=quoting)
    writer.writerows(row[::order] for row in [("text", "label"), *rows])
    assert read(save(out.getvalue().encode(encoding)))[0] == tidied(rows)


@quick
@given(rows=tables, escaped=st.booleans())
def test_what_json_writes_comes_back(save, read, rows, escaped):
    lines = (json.dumps({"text": text, "label": label}, ensure_ascii=escaped) for text, label in rows)
    assert read(save("\n".join(lines), "data.jsonl")) == (tidied(rows), "")


PIECES = [*',,,\t;"\n\n\n 012{}[:é\0', "text", "label", "a b", "sep=", "__label__", '{"text":', "1e999", "²"]


@settings(quick, max_examples=200)
@given(
    content=st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    name=st.sampled_from(["data.csv", "data.tsv", "data.txt"]),
    text=st.sampled_from([None, None, "1", "2,3", "text"]),
    label=st.sampled_from([None, None, "2"]),
)
def test_any_file_gives_rows_or_one_line(save, content, name, text, label):
    try:
        rows = list(Corpus(save(content, name), text=text, label=label))
    except SvdcnnError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert rows
        assert all(row.text for row in rows)


KEYS = """text label data annotations result value choices taxonomy from_name answer accept options id cats
    annotator annotation_id nlu intent examples intents name utterances parts messages role content columns"""
values = st.recursive(
    st.sampled_from([None, True, 1, 0.5, "", "a b", "accept", "reject", "- x", "user"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=12,
)


@quick
@given(value=values, name=st.sampled_from(["data.json", "data.yml"]), multi_label=st.booleans())
def test_any_json_gives_rows_or_one_line(save, value, name, multi_label):
    try:
        rows = list(Corpus(save(json.dumps(value), name), multi_label=multi_label))
    except SvdcnnError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(row.text and all(row.labels) for row in rows)


def test_memory_does_not_grow_with_the_file(save):
    path = save("text,label\n" + "".join(f"{n} {'word ' * 200},a\n" for n in range(5_000)))
    corpus = Corpus(path)
    tracemalloc.start()
    try:
        assert sum(1 for _ in corpus) == 5_000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 10
