import bz2
import gzip
import os
import random
import tarfile

import pytest

BAD = {
    "empty.csv": ("", "is empty"),
    "blank.csv": ("\n \n", "no rows with text"),
    "mark.csv": ("\ufeff", "no rows with text"),
    "header.csv": ("text,label\n", "no rows with text"),
    "no-texts.csv": ("text,label\n,a\n", "no rows with text"),
    "junk.csv": (random.Random(0).randbytes(5_000), "does not look like text"),
    "cut.csv.gz": (gzip.compress(b"text\nx\n" * 99)[:-9], "not a whole gzip file"),
    "empty.csv.gz": (gzip.compress(b""), "is empty"),
    "bomb.csv.gz": (gzip.compress(b"\n" * 5_000_000), "unpacks to more than 4,194,304 bytes"),
    "book.xlsx.gz": (gzip.compress(b"PK\x03\x04"), "is not text inside"),
    "texts.tar.gz": (gzip.compress(tarfile.TarInfo("a.txt").tobuf() + bytes(1_024)), "tar archive"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(100), "save it as plain xlsx"),
    "data.arrow": (b"ARROW1" + bytes(100), "save it as Parquet"),
    "data.csv.bz2": (bz2.compress(b"text\nx\n"), "unpack it first"),
    "settings.json": (
        '{"size": {"width": 3}, "paths": ["a b"]}',
        "no list of rows, and no labels with lists",
    ),
    "long.txt": ("x" * 2_000_001, "line 1: longer than 2,000,000"),
    "wide.csv": ("x," * 5_000 + "\n", "more than 4,096 columns"),
    "cut.jsonl": ('{"text": "x"}\n{"text": "y', "row 2: not valid JSON"),
    "cut.json": ('[\n{"text": "x"},\n{"text": "y', "line 3: not valid JSON"),
    "mixed.json": ('[{"text": "x"}, 3]', "row 2: not a JSON object"),
    "empty.json": ("[]", "no rows with text"),
    "ragged.json": ('{"text": ["x", "y"], "label": ["a"]}', "unequal length"),
    "domain.yml": ("intents:\n- greet\n", "no intents with examples"),
    "broken.yml": ("nlu:\n- intent: a\n examples: [\n", "line 3: not valid YAML"),
    "deep.yml": ("nlu:\n" + "- " * 2_000, "nested too deeply"),
    "folded.yml": (
        "nlu:\n- intent: a\n  examples: >\n    - x\n    - y\n",
        "line 3: the examples are not a list",
    ),
    "loop.yml": ("nlu: &a [*a]\n", "aliases"),
    "bomb.yml": (
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "aliases",
    ),
    "scalar.jsonl": ('"x"\n', "not a JSON object"),
    "deep.jsonl": ('{"text": ' + "[" * 100_000, "nested too deeply"),
    "object.jsonl": ('{"text": {"en": "x"}}', "the text is a list or an object"),
    "no-keys.jsonl": ("{}\n", "no rows with text"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_cause(save, refusal, name):
    content, cause = BAD[name]
    assert cause in refusal(save(content, name))


def test_what_is_not_a_file_is_refused(tmp_path, refusal):
    assert "cannot read FILE: " in refusal(tmp_path / "missing.csv")
    assert "is a folder" in refusal(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting_for_it(tmp_path, refusal):
    os.mkfifo(tmp_path / "pipe")
    assert "is a pipe" in refusal(tmp_path / "pipe")
