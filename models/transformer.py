"""Any pretrained encoder that the transformers library loads, frozen, for `--teacher`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.predict import by_length, has_bfloat16, padded
from svdcnn.models.pretrained import ENGLISH, REVISIONS, loading, prepare_hub
from svdcnn.runtime.encoder import Floats, Ids
from svdcnn.runtime.folding import normalize

_MAX_TOKENS = 256


def load_encoder(name: str) -> tuple[Any, Any]:
    """Return the model and its tokenizer, from a folder or the hub. None of its own code is run."""
    prepare_hub()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options: dict[str, Any] = {"revision": REVISIONS.get(name, "main"), "trust_remote_code": False}
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name, **options)
        model = transformers.AutoModel.from_pretrained(name, config=config, dtype="float32", **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, config=config, **options)
    if config.is_encoder_decoder or tokenizer.pad_token_id is None:
        raise SvdcnnError(f"{name} is not a text encoder: give --teacher-model one such as {ENGLISH}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise SvdcnnError(f"{name} has no tokenizer: save one in the same folder")
    return model, tokenizer


class Transformer:
    """A text's vector is the mean of its tokens', at a length of 1."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._device, (model, self._tokenizer) = device, load_encoder(name)
        self._model = model.eval().to(self._device, torch.bfloat16 if has_bfloat16(self._device) else None)
        positions = getattr(model.config, "max_position_embeddings", _MAX_TOKENS + 2)
        self._tokens = min(_MAX_TOKENS, positions - 2)  # RoBERTa's positions start at 2

    @torch.inference_mode()
    def vectors(self, texts: Sequence[str]) -> Floats:
        valid = [text.encode(errors="ignore").decode() for text in texts]
        found = self._tokenizer(valid, truncation=True, max_length=self._tokens)["input_ids"]
        ids = [np.array(own or [self._tokenizer.pad_token_id], np.int32) for own in found]
        return np.asarray(by_length(self._vectors, ids))

    def _vectors(self, texts: Sequence[Ids]) -> Tensor:
        ids = padded(texts, max(map(len, texts)), self._tokenizer.pad_token_id).to(self._device)
        mask = (torch.arange(ids.shape[1]) < torch.tensor([*map(len, texts)])[:, None]).to(self._device)
        tokens = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return nn.functional.normalize((tokens.float() * mask[..., None]).sum(1))

    def whole_words(self, alphabet: str, count: int) -> list[str]:
        """Return the first tokens, and so the commonest, that are whole words which `alphabet` can spell."""
        letters, tokenizer, numbers = set(alphabet), self._tokenizer, range(len(self._tokenizer))
        spelt = {word.strip(): at for at, word in enumerate(tokenizer.batch_decode([[at] for at in numbers]))}
        usable = [word for word in spelt if word.isalpha() and letters.issuperset(normalize(word))]
        tokens = tokenizer(usable, add_special_tokens=False)["input_ids"] if usable else []
        pairs = zip(usable, tokens, strict=True)
        return [
            word for word, ids in pairs if ids[-1:] == [spelt[word]] and (len(ids) == 1 or not word.isascii())
        ][:count]
