"""A .svdcnn file for each entry of docs/golden.json, with next to no network."""

import numpy as np

from svdcnn.export import to_core
from svdcnn.export.graph import Conv, Graph, Lookup
from svdcnn.runtime.core_file import File, Table
from svdcnn.runtime.manifest import Manifest, seal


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


def _model(logits, *, alphabet=" ", lowercase=False, max_chars=8, **fields):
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
    lookup = Lookup(codes, (1,), (1,), (), 0, np.zeros((2, 1), np.int8), head, 1.0)
    graph = Graph(np.zeros((len(codes), 0)), (), None, (), max_chars, lookup=lookup)
    content = bytearray(to_core.write(graph, manifest)[""])
    if not manifest.table:  # only the bias is left
        File.from_buffer(content).table = Table()
    return seal(bytes(content))
