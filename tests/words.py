"""Made-up rows, a score on them, and a way to stop a run."""

import random
import string
from pathlib import Path

import numpy as np

KEYWORDS = {
    "-1": ["broken", "refund", "awful"],
    "2": ["parcel", "track", "late"],
    "10": ["thanks", "lovely", "great"],
}
FILLER = ["the", "my", "order", "is", "was", "today", "very", "and", "please", "it", "so", "you"]


def write_made_up_rows(name="data.csv", each=60, keywords=KEYWORDS, seed=0, extra=""):
    """Each text has one word that gives its label away."""
    generator, lines = random.Random(seed), []
    for label, words in keywords.items():
        for _ in range(each):
            text = [*generator.choices(FILLER, k=generator.randint(2, 5)), generator.choice(words)]
            lines.append(f"{' '.join(generator.sample(text, len(text)))},{label}\n")
    Path(name).write_text("text,label\n" + "".join(lines) + extra, encoding="utf-8")
    return name


def tagged_rows(count=240):
    """Each text has one or two labels, and a word for each."""
    generator, rows = random.Random(0), []
    for _ in range(count):
        tags = generator.sample([*KEYWORDS], generator.randint(1, 2))
        text = [*generator.choices(FILLER, k=3), *(generator.choice(KEYWORDS[tag]) for tag in tags)]
        rows.append((" ".join(generator.sample(text, len(text))), tags))
    return rows


class Stop(BaseException):
    pass


def stop_at(fraction, part="training", error=Stop):
    def progress(task, done, total):
        if task.startswith(part) and done >= fraction * total:
            raise error

    return progress


def overlapping_rows(labels=8, each=60, seed=0):
    """No word gives a label away: every label draws on the same 300 words, with odds of its own."""
    language, generator = random.Random(0), random.Random(seed + 1)
    words = [made_up_word(language) for _ in range(300)]
    odds = [[language.lognormvariate(0, 1.1) for _ in words] for _ in range(labels)]
    return [
        (" ".join(generator.choices(words, odds[label], k=generator.randint(4, 9))), f"topic {label}")
        for label in range(labels)
        for _ in range(each)
    ]


def accuracy(checkpoint, rows):
    best = checkpoint.logits([text for text, _ in rows]).argmax(1)
    return np.mean([checkpoint.config.labels[at] == label for at, (_, label) in zip(best, rows, strict=True)])


def keyword_rows(labels, each, seed):
    """Each text has one of its label's two words, among words that all the labels share."""
    language, generator = random.Random(0), random.Random(seed + 1)
    common, own = (
        [made_up_word(language) for _ in range(100)],
        [made_up_word(language) for _ in range(2 * labels)],
    )
    return [
        (
            " ".join(generator.sample([own[2 * label + turn % 2], *generator.choices(common, k=4)], 5)),
            f"item {label}",
        )
        for label in range(labels)
        for turn in range(each)
    ]


def made_up_word(generator):
    return "".join(generator.choices(string.ascii_lowercase, k=generator.randint(4, 8)))
