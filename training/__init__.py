"""From a file of labelled text to a checkpoint."""

from typing import TYPE_CHECKING

from svdcnn.base.lazy import lazy_names

if TYPE_CHECKING:
    from svdcnn.training.trainer import Training, train_model
else:
    __getattr__ = lazy_names(__name__, Training="trainer", train_model="trainer")

__all__ = ["Training", "train_model"]
