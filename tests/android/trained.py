"""Exports of the trained checkpoints in ../shared, with real texts for them."""

from svdcnn.corpus import Corpus
from svdcnn.evaluation.samples import sample_rows
from svdcnn.export.pipeline import convert
from svdcnn.models import Checkpoint

from support import shared


def export_with_texts(task, precision, model, count):
    """Write the export to `model`, and return `count` of the task's test texts."""
    data = shared(f"data/{task}/test.csv")
    texts = [row.text for row in sample_rows(Corpus(data), count)]
    assert len(texts) == count
    checkpoint, format = Checkpoint.load(shared(f"checkpoints/{task}-svdcnn9")), model.suffix[1:]
    model.write_bytes(convert(checkpoint, format, int8=precision == "int8", texts=texts[:100]).content)
    return texts
