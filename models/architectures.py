"""From a config to its network."""

from collections.abc import Callable

from svdcnn.models.char_cnn import CharCNN
from svdcnn.models.config import Config
from svdcnn.models.network import Network
from svdcnn.models.svdcnn import SVDCNN
from svdcnn.models.vdcnn import VDCNN

_NETWORKS: dict[str, Callable[[Config], Network]] = {"svdcnn": SVDCNN, "vdcnn": VDCNN, "char-cnn": CharCNN}


def build(config: Config) -> Network:
    """With fresh random weights."""
    return _NETWORKS[config.arch](config)
