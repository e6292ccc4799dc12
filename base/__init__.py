"""Plumbing that every other package shares."""

from svdcnn.base.errors import SvdcnnError

__all__ = ["SvdcnnError"]
