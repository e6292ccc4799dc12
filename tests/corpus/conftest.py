import io
import json
import zipfile

import pytest

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Corpus


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def _encoded(content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    return content.encode() if isinstance(content, str) else content


@pytest.fixture
def folder(tmp_path):
    """A folder of these files. Contents other than text and bytes are written as JSON."""

    def folder(files):
        for name, content in files.items():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_encoded(content))
        return tmp_path / "data"

    return folder


@pytest.fixture
def archive(save):
    """A zip of these files."""

    def archive(files, name="data.zip"):
        with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
            for member, content in files.items():
                packed.writestr(member, _encoded(content))
        return save(out.getvalue(), name)

    return archive


@pytest.fixture
def read():
    """A file's (text, label) pairs, and its notes as one string."""

    def read(path, **options):
        corpus = Corpus(path, **options)
        return [(row.text, row.label) for row in corpus], "\n".join(corpus.notes)

    return read


@pytest.fixture
def refusal():
    """The message that refuses a file, which must be one line and name it."""

    def refusal(path, **options):
        with pytest.raises(SvdcnnError) as caught:
            list(Corpus(path, **options))
        message = str(caught.value)
        assert str(path) in message
        assert len(message.splitlines()) == 1
        return message.replace(str(path), "FILE")

    return refusal
