"""Tables of texts to label, as CSV files and workbooks, and the models that label them."""

import csv
import io
import random
import string
from pathlib import Path

import openpyxl
import pytest

from svdcnn.corpus import Corpus

from support import FIXTURES

CHECKPOINT, SEVERAL = FIXTURES / "ngram-v2.safetensors", FIXTURES / "model-v3.tflite"
both_outputs = pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])


def different_texts(count, seed=0):
    generator = random.Random(seed)
    words = ("".join(generator.choices(string.ascii_lowercase, k=6)) for _ in range(4 * count))
    return [" ".join(four) for four in zip(*[words] * 4, strict=True)]


def write(name, rows, encoding="utf-8", **dialect):
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)
    else:
        with Path(name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
    return name


def read(name, **dialect):
    if name.endswith(".xlsx"):
        return [[*row] for row in openpyxl.load_workbook(name).active.values]
    return [*csv.reader(io.StringIO(Path(name).read_bytes().decode("utf-8-sig"), newline=""), **dialect)]


def pairs(data, **options):
    return [(row.text, row.label) for row in Corpus(data, **options)]
