"""python -m scripts.reliability"""

import math
import random
import string
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

from scripts.classifiers import jobs
from scripts.classifiers.contenders import Place, Settings
from scripts.classifiers.peers import FastText, tune_fasttext
from scripts.classifiers.sets import SETS, Example, read_examples, shuffled
from svdcnn import Checkpoint, Classifier, train_model
from svdcnn.base.terminal import note
from svdcnn.corpus import Corpus, Row
from svdcnn.corpus.augment import mistyped
from svdcnn.export.pipeline import classifier_for
from svdcnn.report.page import MISSING, Table
from svdcnn.training import Training
from svdcnn.training.linear import FEW_ROWS

_FLIPPED = 0.04
_COOKING_TEST = 3000
_KEYBOARD = ("qwertyuiop", "asdfghjkl;", "zxcvbnm,.")


def intervals(data: Path) -> Table:
    """A seed draws the intents and the rows, and trains."""
    train, test = (read_examples(data / "banking77" / name) for name in ("train.csv", "test.csv"))
    rows = []
    for count in (10, 77):
        found = []
        for seed in range(10, 20):
            labels = _some_labels(train, count, seed)
            done = train_model(shuffled(_with(train, labels), seed)[:200], seed=seed)
            classifier, scores = _classifier(done), done.evaluation.model
            # 200 rows miss some of 77 intents. Eval leaves those out, and --test counts them wrong.
            right = [_share(classifier, _with(test, each), sure=False) for each in (done.labels, labels)]
            found.append((scores.accuracy, *scores.accuracy_interval, *right))
            note(f"{count} intents, seed {seed}: {', '.join(f'{each:.1%}' for each in found[-1])}")
        held = [sum(low <= right[at] <= high for _, low, high, *right in found) for at in (0, 1)]
        printed, lowest, highest, *true = (f"{fmean(each):.1%}" for each in zip(*found, strict=True))
        results = (f"{mean}, held {times} times" for mean, times in zip(true, held, strict=True))
        rows.append((str(count), f"{printed} ({lowest} to {highest})", *results))
    columns = ("intents", "printed", "test texts of the labels that it has", "of all those intents")
    return Table("Intervals from 200 rows of Banking77, over ten seeds", columns, rows)


def suspects(data: Path) -> Table:
    """A large file's suspects do not depend on the trained model, so one step serves there."""
    rows = []
    for name, count, size, seeds in (
        ("banking77", 10, 200, 10),
        ("banking77", 77, 200, 10),
        ("banking77", 77, 10_000, 3),
        ("massive", 60, 10_000, 3),
        ("ag_news", 4, 10_000, 3),
    ):
        examples, shares = read_examples(data / SETS[name].train), []
        for seed in range(seeds):
            generator, labels = random.Random(seed), _some_labels(examples, count, seed)
            drawn = shuffled(_with(examples, labels), seed)[:size]
            flipped = generator.sample(range(size), round(_FLIPPED * size))
            for at in flipped:
                drawn[at] = drawn[at][0], generator.choice([each for each in labels if each != drawn[at][1]])
            done = train_model(drawn, steps=1 if size > FEW_ROWS else None)
            top = {each.row - 1 for each in done.suspects[: len(flipped)]}
            shares.append(fmean(at in top for at in flipped))
        rows.append(
            (
                SETS[name].title,
                str(count),
                f"{size:,}",
                str(seeds),
                f"{fmean(shares):.0%}",
                f"{min(shares):.0%}",
            )
        )
    columns = ("data", "labels", "rows", "seeds", "flips found", "at worst")
    return Table("Wrong labels among as many top suspects", columns, rows)


def unsure(data: Path) -> Table:
    train, test = (read_examples(data / "banking77" / name) for name in ("train.csv", "test.csv"))
    strangers = {
        "MASSIVE": [text for text, _ in read_examples(data / "massive" / "test.csv")],
        "cooking questions": [row.text for row in _cooking(data)[-_COOKING_TEST:]],
        "gibberish": gibberish(1000),
        "long gibberish": [(f"{text} " * 4000)[:4000] for text in gibberish(200)],
    }
    rows = []
    few = read_examples(data / SETS["banking77-10"].train)
    for count, size, source in ((77, 770, few), (51, None, train), (10, 200, train), (2, 200, train)):
        found = []
        for seed in range(3):
            labels, generator = _some_labels(train, count, seed), random.Random(seed)
            done = train_model(shuffled(_with(source, labels), seed)[:size], seed=seed)
            classifier, own = _classifier(done), _with(test, labels)
            others = [text for text, label in test if label not in labels]
            typed = [(mistyped(text, generator), label) for text, label in own]
            right = [_share(classifier, each, sure=True) for each in (own, typed)]
            found.append(
                [*right, *(_turned_away(classifier, each) for each in (*strangers.values(), others))]
            )
        spans = (f"{100 * min(each):.1f} to {100 * max(each):.1f}" for each in zip(*found, strict=True))
        cells = (MISSING if "nan" in span else span for span in spans)  # with no other intents
        rows.append((f"{count} intents, {size or 'all'} rows", *cells))
    columns = ("trained on", "right and sure", "with typos", *strangers, "the other intents")
    return Table("Percent answered rightly, and percent turned away, over three seeds", columns, rows)


def disguises(data: Path) -> Table:
    """Change each test text in a way that leaves its meaning, and count how many more the model misses."""
    test = [text for text, _ in read_examples(data / "massive" / "test.csv")]
    messages = shuffled(read_examples(data / "sms" / "SMSSpamCollection"), 0)
    spam, generator = [text for text, label in messages[4000:] if label == "spam"], random.Random(0)
    built_in, spam_filter = (
        classifier_for(Checkpoint.load(), int8=True),
        _classifier(train_model(messages[:4000])),
    )
    changes: dict[str, Callable[[str], str]] = {
        "as typed": str,
        "with a number": lambda text: f"{text} {generator.randrange(100_000)}",
        "with an emoji": lambda text: f"{text} {generator.choice('😊🙏🎵👍')}",
        "with accents": lambda text: text.translate(str.maketrans("aeiou", "áéíóú")),
        "with Cyrillic look-alikes": lambda text: text.translate(str.maketrans("aceopxy", "асеорху")),
    }
    rows = [
        (
            name,
            f"{100 * _turned_away(built_in, [*map(changed, test)]):.1f}",
            f"{100 * _share(spam_filter, [(changed(text), 'spam') for text in spam], sure=True):.1f}",
        )
        for name, changed in changes.items()
    ]
    return Table("Percent of texts", ("", "the built-in model is unsure", "spam is caught"), rows)


def multi_label(data: Path) -> Table:
    """fastText is autotuned to our file's size, for five minutes."""
    every = _cooking(data)
    train, test = every[:-_COOKING_TEST], every[-_COOKING_TEST:]
    done = train_model(train, multi_label=True)
    answers = _classifier(done).predict_many(row.text for row in test)
    hits = sum(len({*each.labels} & {*row.labels}) for each, row in zip(answers, test, strict=True))
    f1 = 2 * hits / sum(len(each.labels) + len(row.labels) for each, row in zip(answers, test, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        place, examples = (
            Place(Path(folder), Path(folder), SETS["massive"]),
            [(it.text, it.labels) for it in train],
        )
        mixed = random.Random(0).sample(examples, len(examples))
        tenth = len(mixed) // 10
        tune_fasttext(place, mixed[tenth:], mixed[:tenth], Settings(done.exported_bytes, 0, 300))
        peer = FastText("fastText").load(place)
        theirs = peer.answers([row.text for row in test])

    def precision(best: Sequence[str]) -> str:
        return f"{fmean(label in row.labels for label, row in zip(best, test, strict=True)):.1%}"

    rows = [
        ("svdcnn", f"{done.exported_bytes:,}", precision([each.label for each in answers]), f"{f1:.1%}"),
        ("fastText", f"{peer.bytes:,}", precision(theirs), "–"),
    ]
    return Table("Cooking's tags", ("", "bytes", "precision at 1", "micro-F1"), rows)


def gibberish(count: int) -> list[str]:
    """Made in other ways than the noise that training learns from, as far as there are other ways."""
    generator = random.Random(0)

    def run_of(characters: str, shortest: int, longest: int) -> str:
        return "".join(generator.choices(characters, k=generator.randint(shortest, longest)))

    kinds: list[Callable[[], str]] = [
        lambda: " ".join(run_of(string.ascii_lowercase, 2, 9) for _ in range(generator.randint(1, 10))),
        lambda: run_of(string.printable[:95], 4, 80),
        lambda: run_of(generator.choice(_KEYBOARD), 4, 30),
        lambda: run_of(string.digits, 1, 12),
        lambda: " ".join(
            "".join(
                run_of("bcdfgklmnprstvz", 1, 1) + run_of("aeiou", 1, 1)
                for _ in range(generator.randint(2, 4))
            )
            for _ in range(generator.randint(1, 8))
        ),
    ]
    return [kinds[number % len(kinds)]() for number in range(count)]


def _cooking(data: Path) -> list[Row]:
    return list(Corpus(data / "cooking" / "cooking.stackexchange.txt", multi_label=True))


def _some_labels(examples: Sequence[Example], count: int, seed: int) -> list[str]:
    return random.Random(seed).sample(sorted({label for _, label in examples}), count)


def _with(examples: Sequence[Example], labels: Sequence[str]) -> list[Example]:
    return [each for each in examples if each[1] in labels]


def _classifier(done: Training) -> Classifier:
    return classifier_for(done.checkpoint, int8=True)


def _share(classifier: Classifier, examples: Sequence[Example], *, sure: bool) -> float:
    """Of texts that get their label and, if `sure`, are not turned away."""
    answers = zip(classifier.predict_many(text for text, _ in examples), examples, strict=True)
    return fmean(each.label == label and not (sure and each.unsure) for each, (_, label) in answers)


def _turned_away(classifier: Classifier, texts: Sequence[str]) -> float:
    return fmean(each.unsure for each in classifier.predict_many(texts)) if texts else math.nan


STUDIES = {
    "intervals": intervals,
    "suspects": suspects,
    "unsure": unsure,
    "disguises": disguises,
    "multi-label": multi_label,
}

if __name__ == "__main__":
    jobs.run_studies(
        STUDIES, "Measure how far training's scores, suspects and unsure answers can be trusted."
    )
