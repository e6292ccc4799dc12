"""The networks and their checkpoints."""

from svdcnn.models.architectures import build
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Block, Config, Plain

__all__ = ["Block", "Checkpoint", "Config", "Plain", "build"]
