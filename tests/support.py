"""Small networks, and ways to run the commands, for every test."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from svdcnn.evaluation.samples import made_up_texts
from svdcnn.export.pipeline import convert
from svdcnn.models import Checkpoint, Config, Ngrams, build
from svdcnn.models.config import PAPER_ALPHABET, GateShape
from svdcnn.models.ngram import Gate, NgramTable
from svdcnn.models.ngram_svdcnn import bag_of
from svdcnn.runtime.encoder import pad
from svdcnn.runtime.folding import folding_for

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
LABELS = ("red", "green", "blue")
WITH_A_TABLE = {
    "ngrams": Ngrams(runs=(1, 3), word_runs=(6, 16), rows=997, width=5),
    "folding": folding_for(PAPER_ALPHABET),
}
NETWORKS = {
    "svdcnn-ngram": ("svdcnn-ngram-9", WITH_A_TABLE | {"gate": GateShape(runs=(3, 5), rows=251)}),
    "ngram": ("ngram", WITH_A_TABLE | {"ngrams": Ngrams(runs=(2, 5), rows=499, width=96)}),
    "multi-label": ("ngram", WITH_A_TABLE | {"gate": GateShape(runs=(2,), rows=101), "multi_label": True}),
    "svdcnn": ("svdcnn-17", {}),
    "vdcnn-k-max": ("vdcnn-9", {}),
    "vdcnn-bin-max": ("vdcnn-9", {"pooling": "bin-max"}),
    "char-cnn": ("char-cnn", {}),
}


def shared(relative):
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, which is not part of the repository")
    return path


def require_tool(name):
    """A program on PATH, or a file. Without it the test skips, except in CI, which must have them all."""
    found = shutil.which(name) or (Path(name).is_absolute() and Path(name).exists() and str(name))
    if not found:
        (pytest.fail if os.environ.get("SVDCNN_REQUIRE_TOOLS") else pytest.skip)(f"needs {name}")
    return found


def texts_for(config, count=40):
    return made_up_texts(np.linspace(0, config.length + 1, count, dtype=int), config.alphabet, config.labels)


def small_checkpoint(name="svdcnn-9", *, seed=0, width=1 / 8, length=256, labels=LABELS, **fields):
    """Random weights, with norms and biases that are far from their defaults, as they are after training."""
    torch.manual_seed(seed)
    model = build(Config.preset(name, labels=labels, width=width, length=length, **fields))
    encode = model.config.encoder()
    batch = torch.from_numpy(
        np.concatenate([pad(encode(text), length) for text in texts_for(model.config, 8)])
    )
    with torch.no_grad():
        if bag := bag_of(model):
            bag.table.weight *= 100
        for key, parameter in model.named_parameters():
            if parameter.ndim == 1:
                parameter += 0.2 * torch.randn_like(parameter)
            # At full strength a deep random network is chaotic, and PyTorch's own rounding swamps the test.
            if key.endswith(("pointwise2.norm.weight", "conv2.norm.weight")):
                parameter *= min(1, 3 / len(model.config.blocks))
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm1d):
                module.momentum = 1.0
        model(batch)
        # Logits that are centred and about 1 wide, so that the labels vary and an error shows.
        logits = model.eval()(batch)
        spread = logits.std(0).mean().clamp(min=0.05)
        model.output_layers()[-1].bias -= logits.mean(0)
        for last in model.output_layers():
            last.weight /= spread
            last.bias /= spread
        if model.config.gate:  # from shut to open, over the texts
            model.gate.table[1:] = (40 * torch.randn(len(model.gate.table) - 1)).round().clamp(-127, 127) / 20
            model.gate.table[1] = 127 / 20
            model.gate.bias.fill_(1)
    return Checkpoint(model)


def random_table(config, seed=0, gate_bias=-9.0):
    """Return a table of n-grams with random weights, as plain arrays."""
    generator, ngrams = np.random.default_rng(seed), config.ngrams

    def drawn(*shape, zero_row=False):
        array = generator.standard_normal(shape, np.float32)
        array[0] *= not zero_row
        return array

    gate = config.gate and Gate(config.gate.runs, 4 * drawn(config.gate.rows, zero_row=True), gate_bias)
    table, labels = drawn(ngrams.rows, ngrams.width, zero_row=True), len(config.labels)
    return NgramTable(config, table, drawn(labels, ngrams.width), drawn(labels), gate)


def shut_gate(bias):
    """Return a table whose gate counts every n-gram against a text, and whose logits are large."""
    table = random_table(Config.preset("ngram", labels=LABELS, length=64, **NETWORKS["svdcnn-ngram"][1]))
    gate = Gate(table.gate.runs, -np.abs(table.gate.table), bias)
    return replace(table, head=1000 * table.head, gate=gate)


def exported(checkpoint, format, precision="float32", window=None):
    """The file's bytes, without the check, which the tests do themselves."""
    texts = texts_for(checkpoint.config) if precision == "int8" else []
    return convert(checkpoint, format, int8=precision != "float32", texts=texts, window=window).content


def assert_exact(found, expected):
    """The float contract: 1e-4, plus 1e-5 of each text's largest logit."""
    allowed = 1e-4 + 1e-5 * np.abs(expected).max(-1, keepdims=True)
    assert (np.abs(found - expected) <= allowed).all(), f"off by {np.abs(found - expected).max()}"


def run(command, *arguments, scripts=Path(sys.executable).parent, **options):
    """An installed command in a process of its own, as a user runs it."""
    arguments = [scripts / command, *map(str, arguments)]
    return subprocess.run(arguments, capture_output=True, timeout=280, **{"encoding": "utf-8"} | options)


def assert_one_line(done, *words, status=None):
    assert done.returncode == status if status else done.returncode > 0
    lines = [line for line in done.stderr.splitlines() if not line.endswith("...")]  # those are progress
    assert len(lines) == 1 and lines[0].startswith("error: "), done.stderr
    assert all(word in lines[0] for word in words), lines[0]
