"""The S of a preset or a checkpoint. Unless it is a table's checkpoint, this needs torch."""

from pathlib import Path

from svdcnn.base.sizes import storage_mb
from svdcnn.models import Checkpoint, Config


def preset_storage(name: str, classes: int) -> float:
    from svdcnn.models.network import count_parameters
    from svdcnn.models.weights import outline

    config = Config.preset(name, labels=[str(number) for number in range(classes)])
    return storage_mb(count_parameters(outline(config)))


def checkpoint_storage(path: Path) -> float:
    return storage_mb(Checkpoint.load(path).parameters)
