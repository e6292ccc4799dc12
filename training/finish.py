"""From trained weights to a checkpoint: calibrated scores and activation ranges."""

import random
from dataclasses import replace

import numpy as np
import torch

from svdcnn.corpus import Row
from svdcnn.export.calibrate import measure_ranges
from svdcnn.export.convert import convert
from svdcnn.export.lower import lower
from svdcnn.export.scheme import FEWEST_TO_DROP, choose_scheme
from svdcnn.export.texts import COUNT, by_turns
from svdcnn.export.windows import is_local
from svdcnn.models import Checkpoint
from svdcnn.models.network import last_layer
from svdcnn.models.predict import encoder_for
from svdcnn.runtime.classifier import Classifier
from svdcnn.runtime.samples import made_up_texts
from svdcnn.training.augment import mistyped
from svdcnn.training.dataset import Dataset
from svdcnn.training.temperature import best_temperature, softmax, unsure_below

TEXTS_TO_FINISH = 4000  # calibrating and exporting take about as long as classifying these


def calibrated(checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
    """The temperature goes into the last layer's weights, so every runtime has it with no code."""
    model, held_out = checkpoint.model, dataset.validation
    classifier = Classifier(convert(checkpoint, lower(model), "tflite"))
    logits = np.stack([*map(classifier.logits, held_out.texts)])
    temperature = best_temperature(logits, held_out.classes)
    checkpoint = replace(checkpoint, threshold=unsure_below(softmax(logits / temperature), held_out.classes))
    for parameter in last_layer(model).parameters():
        parameter.data /= temperature
    return with_ranges(checkpoint, dataset)


def with_ranges(checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
    model = checkpoint.model
    graph, config = lower(model), model.config
    if not is_local(graph):
        return checkpoint
    pairs = zip(dataset.train.texts[:100_000], dataset.train.classes, strict=False)
    texts = [row.text for row in by_turns([Row(text, str(each), 0) for text, each in pairs])[:COUNT]]
    generator = random.Random(0)
    texts += [mistyped(text, generator) for text in texts[::4]]
    # An export drops the channels that these never fire, so a small file's texts do not decide alone.
    texts += made_up_texts(
        generator.choices(range(config.length), k=max(0, FEWEST_TO_DROP - len(texts))),
        config.alphabet,
        config.labels,
    )
    ranges = measure_ranges(graph, map(encoder_for(model), texts))
    return replace(checkpoint, ranges={name: torch.from_numpy(each) for name, each in ranges.items()})


def as_shipped(checkpoint: Checkpoint, format: str = "tflite") -> bytes:
    """What `svdcnn-export --int8` writes for it."""
    graph = lower(checkpoint.model)
    if not is_local(graph):
        return convert(checkpoint, graph, format)
    scheme = choose_scheme(checkpoint, graph, [])
    return convert(checkpoint, scheme.graph, format, int8=True, ranges=scheme.ranges)
