"""One reader for every file of labelled text. `reader.py` runs four steps:

decode           decoding
parse            formats, with delimited, objects and tools, rasa, folders, workbook, parquet and memory
choose columns   layout and choosing, by `names` and by what `columns` finds out about each
clean            rows, with labels and several
"""

from svdcnn.corpus.labels import read_labels
from svdcnn.corpus.reader import Corpus
from svdcnn.corpus.rows import Row
from svdcnn.corpus.table import describe_row

__all__ = ["Corpus", "Row", "describe_row", "read_labels"]
