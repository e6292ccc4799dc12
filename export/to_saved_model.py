"""Step 6: a float graph as a TensorFlow SavedModel. Tensors are [1, 1, frames, channels]."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.export.formats import Files, write_files
from svdcnn.export.graph import (
    EMBEDDING,
    Add,
    Average,
    Conv,
    Gate,
    Graph,
    GroupNorm,
    Layer,
    Lookup,
    MaxPool,
    Pick,
)
from svdcnn.runtime.engines import Session
from svdcnn.runtime.manifest import Manifest, seal

MANIFEST = "assets.extra/svdcnn.json"


def _tensorflow() -> Any:
    try:
        import tensorflow
    except ImportError as error:
        raise SvdcnnError(
            f"--format saved-model needs TensorFlow ({first_line(error)}): pip install tensorflow"
        ) from error
    return tensorflow


def write(graph: Graph, manifest: Manifest) -> Files:
    tf = _tensorflow()

    def serve(ids: Any) -> dict[str, Any]:
        x, logits = tf.gather(graph.embedding, ids), 0
        if graph.lookup:
            sums, logits = _lookup(tf, graph.lookup, ids)
            x = tf.concat([x, sums], 2)
        if graph.trunk:
            tensors = {EMBEDDING: x[None]}
            for layer in graph.trunk:
                tensors[layer.name] = _layer(tf, layer, tensors)
            steps = (tf.shape(ids)[1] + graph.stride - 1) // graph.stride if graph.resizable else None
            logits += _head(tf, graph, tensors[graph.last][0, 0], steps)
        if graph.lookup and graph.gate:
            logits = _gated(tf, graph.gate, _hashes(tf, graph.lookup, ids), ids, logits)
        return {"logits": logits}

    ids = tf.TensorSpec([1, None if graph.resizable else graph.length], tf.int32, "ids")
    module = tf.Module()
    module.serve = tf.function(serve, input_signature=[ids], autograph=False)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures=module.serve)
        Path(folder, "fingerprint.pb").unlink(missing_ok=True)  # optional, and different on every save
        saved = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in saved}
    return files | {MANIFEST: seal(manifest.line())}


def load(files: Files) -> tuple[str, Session]:
    with tempfile.TemporaryDirectory() as folder:
        write_files(files, Path(folder))
        loaded = _tensorflow().saved_model.load(folder)
    return "tensorflow", lambda ids: np.asarray(loaded.signatures["serving_default"](ids=ids)["logits"][0])


def _hashes(tf: Any, lookup: Lookup, ids: Any) -> Any:
    """[longest, 1, length]"""
    longest = len(lookup.multipliers)
    codes = tf.pad(tf.gather(lookup.codes, ids), [[0, 0], [0, longest]])
    terms = [codes[:, place : place - longest] * each for place, each in enumerate(lookup.multipliers)]
    return tf.cumsum(tf.stack(terms))


def _factor(tf: Any, ids: Any) -> Any:
    return tf.math.rsqrt(tf.math.count_nonzero(ids, dtype=tf.float32) + 1)


def _gated(tf: Any, gate: Gate, hashes: Any, ids: Any, logits: Any) -> Any:
    rows = tf.gather(gate.table, tf.gather(hashes, [count - 1 for count in gate.runs]) % len(gate.table))
    evidence = tf.reduce_sum(rows) * _factor(tf, ids) + gate.bias
    return gate.baseline + (logits - gate.baseline) * tf.sigmoid(tf.maximum(evidence, gate.min_evidence))


def _lookup(tf: Any, lookup: Lookup, ids: Any) -> tuple[Any, Any]:
    """Each place's rows, [1, length, width], and the bag's logits."""
    hashes = _hashes(tf, lookup, ids)
    anywhere = [hashes[count - 1] for count in lookup.runs]
    at_words = [hashes[count - 1] * tf.cast(ids == lookup.space, tf.int32) for count in lookup.word_runs]
    sums = tf.reduce_sum(tf.gather(lookup.table, tf.stack(anywhere + at_words) % len(lookup.table)), 0)
    mean = tf.reduce_sum(sums, 1) * _factor(tf, ids)
    return sums, tf.matmul(mean, lookup.head.weight[:, 0].T) + lookup.head.bias


def _layer(tf: Any, layer: Layer, tensors: dict[str, Any]) -> Any:
    x = tensors[layer.source]
    padding = "SAME" if isinstance(layer, Conv) and layer.padding else "VALID"
    match layer:
        case MaxPool():
            x = tf.pad(x, [[0, 0], [0, 0], [layer.padding] * 2, [0, 0]])
            return tf.nn.max_pool2d(x, [1, layer.kernel], [1, layer.stride], "VALID")
        case Add():
            return tf.nn.relu(x + tensors[layer.shortcut])
        case Conv(depthwise=True):
            x = (
                tf.nn.depthwise_conv2d(x, layer.weight.transpose(1, 0, 2)[None], [1] * 4, padding)
                + layer.bias
            )
        case Conv():
            x = tf.nn.conv2d(x, layer.weight.transpose(1, 2, 0)[None], 1, padding) + layer.bias
        case GroupNorm():
            grouped = tf.reshape(x, [-1, layer.groups, len(layer.gain) // layer.groups])
            mean, variance = tf.nn.moments(grouped, [0, 2], keepdims=True)
            normed = (grouped - mean) * tf.math.rsqrt(variance + layer.epsilon)
            x = tf.reshape(normed, x.shape) * layer.gain + layer.bias
    return tf.nn.relu(x) if isinstance(layer, Conv | GroupNorm) and layer.relu else x


def _head(tf: Any, graph: Graph, frames: Any, steps: Any) -> Any:
    def by_steps(table: Any) -> Any:
        return table[-1] if steps is None else tf.gather(table, steps)

    pool = graph.pool
    assert pool
    if isinstance(pool, Average):
        x = tf.constant(pool.members)[:, : tf.shape(frames)[0]] @ frames
    elif fill := pool.fill:
        indices = tf.where(pool.positions < by_steps(fill.kept), pool.positions + len(fill.blank), fill.rows)
        x = _reduce(tf, pool, tf.gather(tf.concat([fill.blank, frames], 0), indices))
    else:
        x = _reduce(tf, pool, tf.gather(frames, pool.positions))
    x = tf.reshape(x, [1, graph.dense[0].weight.shape[2]])
    for layer in graph.dense:
        x = tf.matmul(x, layer.weight[:, 0].T) + layer.bias
        x = tf.nn.relu(x) if layer.relu else x
    return x + by_steps(pool.offsets) if isinstance(pool, Average) and pool.offsets is not None else x


def _reduce(tf: Any, pool: Pick, x: Any) -> Any:
    if pool.reduce == "bin-max":
        return tf.reduce_max(tf.reshape(x, [pool.bins, -1, x.shape[-1]]), 1)
    if pool.reduce == "k-max":
        rows = tf.transpose(x)
        return tf.transpose(tf.gather(rows, tf.sort(tf.math.top_k(rows, pool.bins).indices), batch_dims=1))
    return x
