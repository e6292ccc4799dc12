"""One reader for every file of labelled text."""

from svdcnn.corpus.labels import read_labels
from svdcnn.corpus.reader import Corpus
from svdcnn.corpus.rows import Row

__all__ = ["Corpus", "Row", "read_labels"]
