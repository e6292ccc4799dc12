"""The default pretrained encoders of `--teacher`. The English one runs on ONNX Runtime, with no torch."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from joblib import cpu_count
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.runtime.encoder import Floats
from svdcnn.runtime.engines import choose_engine

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ENGLISH_IN_ONNX = "Xenova/all-MiniLM-L6-v2"
# So that a change on the hub does not change anyone's model.
REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    _ENGLISH_IN_ONNX: "751bff37182d3f1213fa05d7196b954e230abad9",
}
_MOST_TOKENS, _TOKENS_AT_ONCE = 256, 512


def default_encoder(texts: Sequence[str]) -> str:
    """Choose by language. A third or more of English is its commonest words, which others seldom share."""
    words = re.findall(r"[^\W\d]+", " ".join(text[:500] for text in texts[:2000]).lower())
    return ENGLISH if sum(word in ENGLISH_STOP_WORDS for word in words) > 0.2 * len(words) else MULTILINGUAL


def prepare_hub() -> None:
    """Require the teacher's libraries, and keep the hub's client from reporting usage or logging retries."""
    if not find_spec("transformers"):
        raise SvdcnnError("--teacher needs the teacher extra: run `pip install '.[teacher]'` in a clone")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import logging

    logging.set_verbosity_error()


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn any failure to load an encoder into one line."""
    try:
        yield
    except Exception as error:  # the hub, its HTTP client and each file's parser have types of their own
        raise SvdcnnError(
            f"cannot load the teacher {name} ({first_line(error)}): "
            "check the connection, or give --teacher-model a folder that holds a pretrained encoder"
        ) from error


class MiniLM:
    """The English encoder in int8, which is several times as fast on a CPU as in PyTorch."""

    def __init__(self) -> None:
        prepare_hub()
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        runtime = choose_engine("onnx").library()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = cpu_count()  # its own count ignores taskset
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with loading(ENGLISH):
            model, tokenizer = (
                hf_hub_download(_ENGLISH_IN_ONNX, name, revision=REVISIONS[_ENGLISH_IN_ONNX])
                for name in ("onnx/model_quantized.onnx", "tokenizer.json")
            )
            self._session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            self.tokenizer, self.bytes = Tokenizer.from_file(tokenizer), Path(model).stat().st_size
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_MOST_TOKENS)

    def vectors(self, texts: Sequence[str]) -> Floats:
        """Return the mean of each text's tokens, at a length of 1. Texts of one length run together."""
        valid = [text.encode(errors="ignore").decode() for text in texts]
        tokens = [found.ids for found in self.tokenizer.encode_batch(valid)]
        lengths, vectors = np.array([*map(len, tokens)]), np.zeros((len(texts), 384), np.float32)
        for length in np.unique(lengths):
            places, step = np.flatnonzero(lengths == length), _TOKENS_AT_ONCE // length
            for start in range(0, len(places), step):
                ids = np.array([tokens[at] for at in places[start : start + step]], np.int64)
                inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
                vectors[places[start : start + step]] = self._session.run(None, inputs)[0].mean(1)
        return np.asarray(normalize(vectors))
