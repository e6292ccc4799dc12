"""Exports of the trained checkpoints in ../shared, with real texts for them."""

from svdcnn.corpus import Corpus
from svdcnn.runtime.samples import sample_rows

from support import run, shared


def export_with_texts(task, precision, model, count):
    """Write the export to `model`, and return `count` of the task's test texts."""
    data = shared(f"data/{task}/test.csv")
    options = ["--data", data, "-o", model, *["--int8"] * (precision == "int8")]
    done = run("svdcnn-export", shared(f"checkpoints/{task}-svdcnn9"), *options)
    assert done.returncode == 0, done.stderr
    texts = [row.text for row in sample_rows(Corpus(data), count)]
    assert len(texts) == count
    return texts
