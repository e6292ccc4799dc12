"""Our own entrants: the exports as users get them, and int8 TFLite with one choice changed at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

from scripts.converters.others import Entrant
from svdcnn.benchmarks.pytorch import predictor
from svdcnn.export import to_tflite
from svdcnn.export.calibrate import measure_ranges
from svdcnn.export.lower import lower
from svdcnn.export.pipeline import Converted, Scheme, choose_scheme, finish
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime.classifier import Classifier, Prediction
from svdcnn.runtime.encoder import pad


class Ours:
    """Every one is timed from the string to the probabilities."""

    def __init__(self, checkpoint: Checkpoint, calibration: Sequence[str], texts: Sequence[str]) -> None:
        self._checkpoint, self._calibration, self._texts = checkpoint, calibration, texts
        self._graph = lower(checkpoint.model)
        self._scheme = choose_scheme(checkpoint, self._graph, calibration)
        self.full_operations = self._graph.multiply_adds()

    def _entrant(self, route: str, done: Converted) -> Entrant:
        content, format, graph, manifest, texts = (
            done.content,
            done.format,
            done.graph,
            done.manifest,
            self._texts,
        )
        classifier = Classifier(content)
        cost = cache(graph.multiply_adds)
        operations = fmean(cost(manifest.window(len(text))) for text in texts)

        def classes() -> list[int]:
            return [manifest.labels.index(each.label) for each in classifier.predict_many(texts)]

        return Entrant(
            route, manifest.precision, format, len(content), classifier.predict, texts, classes, operations
        )

    def exports(self) -> Iterator[Entrant]:
        for format in ("tflite", "onnx"):
            for scheme in (Scheme(self._graph), self._scheme, Scheme(self._graph, "int8-weights")):
                yield self._entrant("svdcnn", finish(self._checkpoint, scheme, format))
        model, texts = self._checkpoint.model, self._texts

        def classes() -> list[int]:
            return [*map(int, full_length_logits(model, texts).argmax(1))]

        yield Entrant(
            "PyTorch eager",
            "float32",
            "",
            None,
            predictor(model, model),
            texts,
            classes,
            self.full_operations,
        )

    def tuning(self) -> Iterator[Entrant]:
        model, texts = self._checkpoint.model, self._texts
        encode = model.config.encoder()
        whole = Scheme(self._graph, "int8", measure_ranges(self._graph, map(encode, self._calibration)))
        steps: dict[str, dict[str, Any]] = {
            "full length": {"window": model.config.length, "merge": False},
            "+ windows": {"tails": False, "merge": False},
            "+ tails": {"merge": False},
            "+ shortcuts merged": {},
        }
        for route, choices in steps.items():
            yield self._entrant(route, finish(self._checkpoint, whole, "tflite", **choices))
        done = finish(self._checkpoint, self._scheme, "tflite")
        content, manifest = done.content, done.manifest
        shipped = self._entrant("+ idle channels dropped: as shipped", done)
        yield shipped
        for step in (16, 32, 64):
            coarser = replace(manifest, step=step)
            files = to_tflite.write(done.graph, coarser)
            yield self._entrant(f"a step of {step}", replace(done, files=files, manifest=coarser))

        for_window: Callable[[int], Classifier] = cache(lambda window: Classifier(content))
        for text in texts:
            for_window(manifest.window(len(text))).predict(text)
        yield replace(
            shipped,
            route="an interpreter kept for each window",
            timed=lambda text: for_window(manifest.window(len(text))).predict(text),
        )
        yield replace(
            shipped,
            route="texts in order of length, so few resizes",
            inputs=sorted(texts, key=len),
            timed=Classifier(content).predict,
        )
        logits, task = Classifier(content).logits(texts[0]), manifest.task()

        def around_the_engine(text: str) -> Prediction:
            ids = encode(text)
            pad(ids, manifest.window(len(ids)))
            return task.predict(logits)

        yield replace(shipped, route="the encoder and softmax alone", timed=around_the_engine)
