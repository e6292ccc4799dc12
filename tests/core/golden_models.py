"""A .svdcnn file for each entry of docs/golden.json, with next to no network."""

import numpy as np

from svdcnn.export import to_core
from svdcnn.export.graph import Conv, Graph, Lookup
from svdcnn.runtime.core_file import File, Table
from svdcnn.runtime.manifest import Manifest, seal

MULTIPLIERS = (1, 673, 229, 947, 401, 859, 103, 557, 1013, 317, 739, 37, 613, 911, 181, 467)


def encoder_model(case):
    """For an entry of `encoders` or `folded_encoders`."""
    fields = {name: case[name] for name in ("alphabet", "lowercase", "max_chars", "folding") if name in case}
    return _model([0, 0], labels=("a", "b"), table=2, **fields)


def answer_model(entry, case):
    """For an entry of `answers`: it gives the logits of this one of its cases for any text."""
    fields = {"multi_label": entry["multi_label"], "threshold": entry["threshold"]}
    fields["table"] = entry.get("table", 0)
    return _model(
        case["logits"], labels=tuple(entry["labels"]), thresholds=tuple(entry.get("thresholds", ())), **fields
    )


def summing_model(encoder, codes, table, runs):
    """With one label for each of the table's columns, whose logit is that column's sum ÷ √(ids + 1)."""
    width = table.shape[1]
    head = Conv("head", "", np.eye(width, dtype=np.float32)[:, None], np.zeros(width, np.float32))
    lookup = Lookup(codes, MULTIPLIERS, runs, (), 0, table, head, 1.0)
    return _model([0] * width, lookup, labels=tuple(map(str, range(width))), table=width, **encoder)


def _model(logits, lookup=None, *, alphabet=" ", lowercase=False, max_chars=8, **fields):
    manifest = Manifest(
        name="ngram",
        parameters=len(logits),
        precision="int8",
        alphabet=alphabet,
        lowercase=lowercase,
        length=max_chars,
        max_chars=max_chars,
        margin=0,
        step=0,
        **fields,
    )
    head = Conv("head", "", np.zeros((len(logits), 1, 1), np.float32), np.array(logits, np.float32))
    codes = np.zeros(len(alphabet) + 2, np.int32)
    lookup = lookup or Lookup(codes, (1,), (1,), (), 0, np.zeros((2, 1), np.int8), head, 1.0)
    graph = Graph(np.zeros((len(codes), 0)), (), None, (), max_chars, lookup=lookup)
    content = bytearray(to_core.write(graph, manifest)[""])
    if not manifest.table:  # only the bias is left
        File.from_buffer(content).table = Table()
    return seal(bytes(content))
