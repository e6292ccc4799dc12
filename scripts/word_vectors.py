"""python -m scripts.word_vectors: rebuild the English word vectors that the package ships.

Each word starts as MiniLM's vector for that word alone, weighted down by its frequency. Ridge regression
then moves the vectors until a sentence's sum points where MiniLM puts the sentence, as Tokenlearn does.
The sentences are real ones, and made-up requests that put the rarer words in a short text too.
MiniLM puts opposites such as "good" and "bad" close together, so the last column is the word's sentiment.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Annotated

import numpy as np
import safetensors.numpy
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from typer import Argument, Option

from svdcnn.base.command import run
from svdcnn.base.outputs import write_atomically
from svdcnn.models.pretrained import MiniLM
from svdcnn.runtime.encoder import Floats
from svdcnn.training.distil import ENGLISH_FILE, WORD, ridge

_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_SENTIMENT_REVISION = "714eb0fa89d2f80546fda750413ed43d93601a13"
_WORDS, _COLUMNS, _COLUMNS_IN_THE_FIT = 34_000, 128, 192
_HALF_WEIGHT = 3e-3  # a word with this share of English counts half (smooth inverse frequency)
_IMPORTANCE = (1, 1.5, 2)  # of definitions, comments and requests: users' texts are most like the last
_REQUESTS, _FUNCTION_WORDS = 100_000, 50  # the commonest words, which the templates have already
_TEMPLATES = """how do i {} my {}|i want to {} a {}|can you {} the {}|{} {}|what is the {} for {}
why was my {} {}|please {} {}|my {} is not {}|tell me about {} {}|the {} was {}|is there a {} in {}|{} {} {}
when will the {} {} be {}|where can i {} {}|i need some {} with my {} {}|do you have {} or {}|{} the {} to {}
this {} is very {}|we {} our {} and it {}|who {} {} on {}|{} has {} a new {} at {}|i don't {} that {}
show me {} from {}|how much {} does {} {}"""


def build(
    comments: Annotated[Path, Argument(metavar="FILE", help="The texts of GoEmotions, one a line.")],
    wordnet: Annotated[Path, Option(metavar="PATH", help="From wordnet-base.")] = Path("/usr/share/wordnet"),
    folder: Annotated[Path, Option(metavar="PATH", help="Keeps the encodings.")] = Path("build/word-vectors"),
    output: Annotated[Path, Option("--output", "-o", metavar="FILE")] = ENGLISH_FILE,
) -> None:
    """Build the vectors. It takes about a quarter of an hour on one core."""
    encoder = MiniLM()
    corpora = wordnet_sentences(wordnet), comments.read_text("utf-8").lower().splitlines()
    words, shares = vocabulary(corpora, encoder.tokenizer.get_vocab())
    sentences, weights = [*corpora[0], *corpora[1]], _HALF_WEIGHT / (_HALF_WEIGHT + shares)
    alone = cached(folder / "words.npy", lambda: encoder.vectors(words))
    targets = cached(folder / "sentences.npy", lambda: encoder.vectors(sentences))
    feeling = cached(folder / "sentiment.npy", lambda: sentiment(words))
    requests = made_up_requests(words, shares)
    asked = cached(folder / "requests.npy", lambda: encoder.vectors(requests))
    targets = np.vstack([targets - targets.mean(0), asked - asked.mean(0)])
    counter = CountVectorizer(vocabulary=words, token_pattern=WORD.pattern, dtype=np.float32)
    counts = counter.transform([*sentences, *requests])
    importance = np.repeat(np.array(_IMPORTANCE, np.float32), [*map(len, corpora), len(requests)])

    start = normalize(alone - alone.mean(0)) * weights[:, None]
    axes = _principal_axes(start, shares, _COLUMNS_IN_THE_FIT)
    start, targets = start @ axes, targets @ axes * importance[:, None]
    scales = sparse.diags_array(importance / np.linalg.norm(counts @ start, axis=1).clip(0.7))
    guess = (counts := sparse.csr_array(scales @ counts)) @ start
    vectors = start + ridge(counts, targets * np.vdot(guess, guess) / np.vdot(guess, targets) - guess, 2, 12)
    vectors = np.column_stack(
        [vectors @ _principal_axes(vectors, shares, _COLUMNS - 1), feeling_column(feeling) * weights]
    )

    steps = (np.abs(vectors).max(1) / 127).astype(np.float32)
    stored = {
        "words": np.frombuffer(" ".join(words).encode(), np.uint8),
        "shares": shares,
        "vectors": np.rint(vectors / steps[:, None]).astype(np.int8, order="C"),
        "scales": steps,
    }
    write_atomically(output, safetensors.numpy.save(stored))


def _principal_axes(vectors: Floats, shares: Floats, count: int) -> Floats:
    """Return the directions in which the commonest words differ most."""
    return np.asarray(np.linalg.svd(vectors[:10_000] * shares[:10_000, None] ** 0.25, False)[2][:count].T)


def sentiment(words: Sequence[str]) -> Floats:
    """Return each word's log odds of being positive, which run from about -8 to 9."""
    from transformers import pipeline

    classify = pipeline("text-classification", _SENTIMENT, revision=_SENTIMENT_REVISION, device="cpu")
    answers = classify([*words], batch_size=256, top_k=None, function_to_apply="none")
    signs = {"POSITIVE": 1, "NEGATIVE": -1}
    return np.array([sum(signs[one["label"]] * one["score"] for one in both) for both in answers], np.float32)


def feeling_column(log_odds: Floats) -> Floats:
    """The model is quite sure even of neutral words, so a cube keeps only the strongest."""
    return np.asarray(0.6 * ((log_odds - 1) / 8.5) ** 3, np.float32)


def wordnet_sentences(folder: Path) -> list[str]:
    """Return the definitions and the examples."""
    lines = [line for path in sorted(folder.glob("data.*")) for line in path.read_text().splitlines()]
    glosses = [line.partition(" | ")[2].lower() for line in lines if not line.startswith(" ")]
    return [part.strip(' "') for gloss in glosses for part in gloss.split("; ") if part.count(" ") > 2]


def made_up_requests(words: Sequence[str], shares: Floats) -> list[str]:
    """Fill the templates with random words. Rare words are drawn more often than English uses them."""
    odds, templates = shares[_FUNCTION_WORDS:].astype(float) ** 0.4, _TEMPLATES.replace("\n", "|").split("|")
    drawn = np.random.default_rng(1).choice(words[_FUNCTION_WORDS:], (_REQUESTS, 4), p=odds / odds.sum())
    return [template.format(*row) for template, row in zip(cycle(templates), drawn)]


def vocabulary(corpora: Sequence[Sequence[str]], tokens: dict[str, int]) -> tuple[list[str], Floats]:
    """Return the commonest words, and each one's share of English.

    The corpora count alike. So does Zipf's law on MiniLM's own words, which are numbered by frequency.
    """
    counts: list[dict[str, float]] = [dict(Counter(WORD.findall(" ".join(texts)))) for texts in corpora]
    whole = sorted(
        (word for word in tokens if WORD.fullmatch(word) and len(word) > 1), key=tokens.__getitem__
    )
    counts.append({word: 1 / rank for rank, word in enumerate(whole, 2)})
    shares: Counter[str] = Counter()
    for found in counts:
        total = sum(found.values()) * len(counts)
        shares.update({word: count / total for word, count in found.items()})
    words = [word for word, _ in shares.most_common() if len(word) < 5 or not word.isdigit()][:_WORDS]
    return words, np.array([shares[word] for word in words], np.float32)


def cached(path: Path, compute: Callable[[], Floats]) -> Floats:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, compute())
    return np.asarray(np.load(path))


if __name__ == "__main__":
    run(build)
