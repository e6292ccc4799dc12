"""The networks and their checkpoints."""

from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Block, Config
from svdcnn.models.svdcnn import SVDCNN

__all__ = ["SVDCNN", "Block", "Checkpoint", "Config"]
