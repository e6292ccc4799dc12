"""Step 7: run the written file on its real engine, against PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import Progress, tracked
from svdcnn.export.texts import Texts
from svdcnn.models.network import Network
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime.encoder import Floats


@dataclass(frozen=True)
class Check:
    engine: str
    texts: int
    made_up: bool
    largest_error: float  # in any logit
    agreement: float  # the fraction of texts that get PyTorch's label
    accuracy: float | None
    pytorch_accuracy: float | None


def check(
    model: Network,
    logits: Callable[[str], Floats],
    engine: str,
    texts: Texts,
    max_chars: int,
    progress: Progress,
) -> Check:
    expected = full_length_logits(
        model, tracked(texts.check, "checking against PyTorch", progress), max_chars
    )
    found = np.stack([logits(text) for text in texts.check])
    if not (np.isfinite(expected).all() and np.isfinite(found).all()):
        raise SvdcnnError(
            "the model's logits are not finite, so training diverged: use an earlier checkpoint"
        )
    return Check(
        engine=engine,
        texts=len(texts.check),
        made_up=not texts.calibration,
        largest_error=float(np.abs(found - expected).max()),
        agreement=float(np.mean(found.argmax(1) == expected.argmax(1))),
        accuracy=texts.answers.accuracy(found.argmax(1).tolist()),
        pytorch_accuracy=texts.answers.accuracy(expected.argmax(1).tolist()),
    )
