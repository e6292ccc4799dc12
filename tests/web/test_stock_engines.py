"""The default .tflite runs in LiteRT.js, and the default .onnx in ONNX Runtime Web."""

from functools import cache

import numpy as np
import pytest

from scripts.browser.chromium import NODE_MODULES, link_peers, serve
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime import Classifier
from svdcnn.runtime.encoder import pad

from support import NETWORKS, assert_exact, exported, require_tool, small_checkpoint, texts_for

pytestmark = pytest.mark.browser

RUN = """async ([engine, url, inputs]) => {
  const session = await (await import("./peers.js"))[engine](url);
  const logits = [];
  for (const ids of inputs) logits.push([...(await session(Int32Array.from(ids)))]);
  return logits;
}"""


@pytest.fixture(scope="module")
def peers(browser, tmp_path_factory):
    require_tool(NODE_MODULES)
    folder = tmp_path_factory.mktemp("peers")
    link_peers(folder)
    with serve(folder) as site, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site.url}peers.html")
        yield page, folder


@cache
def network(key):
    name, fields = NETWORKS[key]
    return small_checkpoint(name, **fields)


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("key", ["svdcnn-ngram", "svdcnn"])
@pytest.mark.parametrize(("engine", "format"), [("litert", "tflite"), ("onnxruntime", "onnx")])
def test_the_default_export_gives_python_s_logits(peers, engine, format, key, precision):
    page, folder = peers
    checkpoint, name = network(key), f"{key}-{precision}.{format}"
    (folder / name).write_bytes(exported(checkpoint, format, precision))
    classifier, texts = Classifier.load(folder / name), texts_for(checkpoint.model.config, 12)
    manifest = classifier.manifest
    assert manifest.step, "the default export is resizable"

    # LiteRT.js cannot resize an input.
    inputs = [
        pad(ids, manifest.length if engine == "litert" else manifest.window(len(ids)))[0].tolist()
        for ids in map(manifest.encoder(), texts)
    ]
    found = np.array(page.evaluate(RUN, [engine, name, inputs]))
    if precision == "float32":
        assert_exact(found, full_length_logits(checkpoint.model, texts))
    else:  # the logits are about 1 wide, and each build's kernels round in their own way
        assert np.abs(found - classifier.logits_many(texts)).mean() < 0.03
