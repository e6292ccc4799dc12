"""Step 6: a float graph as a TensorFlow SavedModel. Tensors are [1, 1, frames, channels]."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.export.graph import EMBEDDING, Add, Average, Conv, Graph, GroupNorm, Layer, MaxPool, Pick
from svdcnn.runtime.encoder import Encoder, Floats, pad
from svdcnn.runtime.manifest import Manifest, seal

MANIFEST = Path("assets.extra", "svdcnn.json")


def import_tensorflow() -> Any:
    try:
        import tensorflow
    except ImportError as error:
        raise SvdcnnError(
            f"--format saved-model needs TensorFlow ({first_line(error)}): pip install 'svdcnn[tensorflow]'"
        ) from error
    return tensorflow


def write_saved_model(graph: Graph, manifest: Manifest, folder: Path) -> None:
    tf = import_tensorflow()

    def serve(ids: Any) -> dict[str, Any]:
        tensors = {EMBEDDING: tf.gather(graph.embedding, ids)[None]}
        for layer in graph.trunk:
            tensors[layer.name] = _layer(tf, layer, tensors)
        steps = (tf.shape(ids)[1] + graph.stride - 1) // graph.stride if graph.resizable else None
        return {"logits": _head(tf, graph, tensors[graph.last][0, 0], steps)}

    ids = tf.TensorSpec([1, None if graph.resizable else graph.length], tf.int32, "ids")
    module = tf.Module()
    module.serve = tf.function(serve, input_signature=[ids], autograph=False)
    tf.saved_model.save(module, str(folder), signatures=module.serve)
    (folder / "fingerprint.pb").unlink(missing_ok=True)  # optional, and different on every save
    (folder / MANIFEST).parent.mkdir()
    (folder / MANIFEST).write_bytes(seal(manifest.line()))


def load_saved_model(folder: Path, manifest: Manifest) -> Callable[[str], Floats]:
    loaded = import_tensorflow().saved_model.load(str(folder))
    encode = Encoder(manifest.alphabet, manifest.lowercase, manifest.max_chars)

    def logits(text: str) -> Floats:
        ids = encode(text)
        found = loaded.signatures["serving_default"](ids=pad(ids, manifest.window(len(ids))))
        return np.asarray(found["logits"][0], np.float32)

    return logits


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
