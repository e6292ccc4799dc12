"""One reader for every file of labelled text. `reader.py` runs three steps:

parse a format into records        formats/, with `decoding`
find the header and the columns    `layout` and `columns`
make clean rows                    `rows`, with `labels` and `multilabel`
"""

from svdcnn.corpus.labels import read_labels
from svdcnn.corpus.reader import Corpus
from svdcnn.corpus.records import describe_row
from svdcnn.corpus.rows import Row

__all__ = ["Corpus", "Row", "describe_row", "read_labels"]
