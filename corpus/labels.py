"""Files of label names."""

import os
from pathlib import Path

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.files import check_file
from svdcnn.corpus import limits
from svdcnn.corpus.cells import quote, tidy
from svdcnn.corpus.decoding import open_text
from svdcnn.corpus.spelling import label_name
from svdcnn.corpus.table import row_error


def read_labels(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """One name a line, in class order. Blank lines are ignored."""
    path = Path(path)
    check_file(path, "file of label names", limits.LABELS_FILE_BYTES)
    rows: dict[str, int] = {}
    for number, line in enumerate(open_text(path, None).lines(), 1):
        name = label_name(tidy(line))
        if name in rows:
            raise row_error(path, number, f"{quote(name)} repeats row {rows[name]}; name each label once")
        if name:
            rows[name] = number
    if not rows:
        raise SvdcnnError(f"{path} has no label names: put one on each line")
    return tuple(rows)
