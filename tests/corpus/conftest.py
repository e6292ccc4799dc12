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
