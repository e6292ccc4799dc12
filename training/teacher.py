"""A pretrained encoder, fine-tuned on the user's rows, that labels the texts which the network trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from svdcnn.runtime.encoder import Floats, Ids
from svdcnn.training.dataset import Dataset, Examples
from svdcnn.training.learners import Learner, by_length
from svdcnn.training.ranks import has_bfloat16
from svdcnn.training.recipes import Recipe
from svdcnn.training.temperature import best_temperature, softmax
from svdcnn.training.tfidf import Tfidf

_MAX_TOKENS = 256
_COSINE_SCALE = 20
_EXAMPLE_TOKENS = 12_000


@dataclass(frozen=True)
class TeacherRecipe(Recipe):
    batch: int = 32
    epochs: int = 3
    fewest_steps: int = 60
    learning_rate: float = 1e-4
    weight_decay: float = 0.01
    augment: bool = False


class EncoderLearner(Learner):
    """A logit is the cosine between a text's mean token vector and its label's vector."""

    def __init__(self, encoder: Any, tokenizer: Any, classes: int, characters: int) -> None:
        super().__init__()
        self.encoder, self._tokenizer, self._characters = encoder, tokenizer, characters
        self._padding = tokenizer.pad_token_id
        positions = getattr(encoder.config, "max_position_embeddings", _MAX_TOKENS + 2)
        self._tokens = min(_MAX_TOKENS, positions - 2)  # RoBERTa's positions start at 2
        # The word vectors are most of the weights. As a buffer they are neither trained nor saved.
        words = encoder.get_input_embeddings()
        table = words.weight.detach()
        del words.weight
        words.register_buffer("weight", table, persistent=False)
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        self.labels = nn.Parameter(torch.zeros(classes, encoder.config.hidden_size))

    def encode(self, text: str) -> Ids:
        """It reads no farther than its student does."""
        kept = text[: self._characters].encode(errors="ignore").decode()
        ids = self._tokenizer(kept, truncation=True, max_length=self._tokens)["input_ids"]
        return np.array(ids or [self._padding], np.int32)

    @torch.no_grad()
    def start_from_examples(self, train: Examples) -> None:
        """Each label starts as the mean of a few of its texts, so even a short fine-tuning ends well."""
        self.eval()
        usual = np.mean([len(self.encode(text)) for text in train.texts[:200]])
        each = max(1, int(_EXAMPLE_TOKENS / usual / len(self.labels)))
        rows = [
            row for label in np.unique(train.classes) for row in np.flatnonzero(train.classes == label)[:each]
        ]
        chosen = train.take(rows)
        vectors = by_length(self._vectors, [*map(self.encode, chosen.texts)])
        for label in np.unique(chosen.classes):
            self.labels[label] = vectors[chosen.classes == label].mean(0)

    def forward(self, texts: Sequence[Ids]) -> Tensor:
        return _COSINE_SCALE * self._vectors(texts) @ nn.functional.normalize(self.labels).T

    def _vectors(self, texts: Sequence[Ids]) -> Tensor:
        ids = self._padded(texts, max(map(len, texts)), self._padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(each) for each in texts])[:, None]
        mask = mask.to(ids.device)
        tokens = self.encoder(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return nn.functional.normalize((tokens * mask[..., None]).sum(1))


class Teacher:
    """The encoder and TF-IDF together, since they make different mistakes."""

    def __init__(self, learner: EncoderLearner, tfidf: Tfidf, dataset: Dataset) -> None:
        self._learner, self._tfidf, held_out = learner, tfidf, dataset.validation
        ours, theirs = self._logits(held_out.texts), tfidf.logits(held_out.texts)

        def loss(weights: tuple[float, float]) -> float:
            chances = softmax(weights[0] * ours + weights[1] * theirs)
            return float(-np.log(chances[np.arange(len(held_out)), held_out.classes] + 1e-9).mean())

        def scaled(share: float) -> tuple[float, float]:
            first, second = share / ours.std(), (1 - share) / theirs.std()
            temperature = best_temperature(first * ours + second * theirs, held_out.classes)
            return float(first / temperature), float(second / temperature)

        # The encoder keeps at least half, for the words that neither the rows nor TF-IDF have.
        self._weights = min(map(scaled, (0.5, 0.7, 0.9)), key=loss)
        mixed = self._weights[0] * ours + self._weights[1] * theirs
        self.accuracy = float(np.mean(mixed.argmax(1) == held_out.classes))

    def _logits(self, texts: Sequence[str]) -> Floats:
        device = self._learner.labels.device
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            return self._learner.logits([*map(self._learner.encode, texts)]).float().numpy()

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return softmax(self._weights[0] * self._logits(texts) + self._weights[1] * self._tfidf.logits(texts))
