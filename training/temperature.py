"""Scale logits so that a score of 0.9 is right about nine times in ten."""

import numpy as np
import torch
from numpy.typing import NDArray

from svdcnn.runtime.encoder import Floats


def softmax(logits: Floats) -> Floats:
    return torch.from_numpy(logits).softmax(1).numpy()


def best_temperature(logits: Floats, classes: NDArray[np.int64]) -> float:
    """What to divide held-out logits by for the least cross-entropy."""
    scores, right = torch.from_numpy(logits), torch.from_numpy(classes)
    # As if one more row had been wrong. Otherwise a few rows, all right, ask for total certainty.
    doubt = 1 / (len(classes) + 1)

    def loss(temperature: float) -> float:
        return float(torch.nn.functional.cross_entropy(scores / temperature, right, label_smoothing=doubt))

    return float(min(np.geomspace(0.05, 20, 121).tolist(), key=loss))


def unsure_below(probabilities: Floats, classes: NDArray[np.int64]) -> float:
    """The score under which two thirds of the held-out mistakes fall, kept between 0.5 and 0.9."""
    wrong = probabilities.max(1)[probabilities.argmax(1) != classes]
    return round(float(np.clip(np.quantile(wrong, 2 / 3), 0.5, 0.9)), 3) if len(wrong) else 0.5
