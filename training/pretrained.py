"""Choose and load the pretrained encoder that a teacher starts from."""

import logging
import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from svdcnn.base.errors import SvdcnnError, first_line

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def require_transformers() -> None:
    if not find_spec("transformers"):
        raise SvdcnnError("--teacher needs the teacher extra: pip install 'svdcnn[teacher]'")


def default_encoder(texts: Sequence[str]) -> str:
    """A third or more of English is its commonest words, and other languages share few of them."""
    words = re.findall(r"[^\W\d]+", " ".join(text[:500] for text in texts[:2000]).lower())
    return ENGLISH if sum(word in ENGLISH_STOP_WORDS for word in words) > 0.2 * len(words) else MULTILINGUAL


def load_encoder(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer, from a folder or the hub. None of its own code is run."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import transformers

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # or it logs each retry
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name, config=config, trust_remote_code=False, dtype="float32"
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, config=config, trust_remote_code=False)
    except Exception as error:  # the hub, its HTTP client and each file's parser have types of their own
        raise SvdcnnError(
            f"cannot load the teacher {name} ({first_line(error)}): "
            "check the connection, or give --teacher-model a folder that holds a pretrained encoder"
        ) from error
    if config.is_encoder_decoder or tokenizer.pad_token_id is None:
        raise SvdcnnError(f"{name} is not a text encoder: give --teacher-model one such as {ENGLISH}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise SvdcnnError(f"{name} has no tokenizer: save one in the same folder")
    return model, tokenizer
