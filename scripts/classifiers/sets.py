"""The data sets. Each is split and mistyped once, and kept, so that every contender gets the same texts."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.outputs import write_atomically
from svdcnn.corpus import Corpus
from svdcnn.corpus.augment import mistyped

Example = tuple[str, str]  # a text and its label

_SMOKE_TRAIN, _SMOKE_TEST = 400, 100


@dataclass(frozen=True)
class DataSet:
    title: str
    train: str  # under the data folder
    test: str | None  # with none, every tenth row of `train` is held out
    english: bool = True  # or else Chinese, where no spaces part the words
    few_rows: bool = False
    names: tuple[str, ...] = ()  # of the test file's labels 1, 2 and so on, where the training file has names
    minutes: float = 2  # for convs


SETS = {
    "massive": DataSet("MASSIVE", "massive/train.csv", "massive/test.csv"),
    "banking77": DataSet("Banking77", "banking77/train.csv", "banking77/test.csv"),
    "ag_news": DataSet("AG News", "ag_news/train.csv", "ag_news/test.csv", minutes=5),
    "zh_waimai": DataSet("Waimai (Chinese)", "zh_waimai/waimai_10k.csv", None, english=False),
    "yelp_polarity": DataSet("Yelp Polarity", "yelp_polarity/train.csv", "yelp_polarity/test.csv"),
}
SETS |= {
    f"{name}-{rows}": DataSet(
        f"{SETS[name].title}, {rows} a label",
        f"few/{name}-{rows}.csv",
        SETS[name].test,
        few_rows=True,
        names=("negative", "positive") if name == "yelp_polarity" else (),
    )
    for name, counts in {
        "banking77": (5, 10),
        "massive": (5, 10),
        "ag_news": (20,),
        "yelp_polarity": (50,),
    }.items()
    for rows in counts
}
SETS["zh_waimai-50"] = replace(SETS["zh_waimai"], title="Waimai, 50 a label", few_rows=True)


class Split(BaseModel):
    train: list[Example]
    test: list[Example]
    mistyped: list[str]  # the test texts, in the same order

    @classmethod
    def load(cls, folder: Path, name: str) -> "Split":
        return cls.model_validate_json((folder / name / "split.json").read_bytes())


def prepare_split(data: Path, folder: Path, name: str, *, smoke: bool) -> Split:
    path = folder / name / "split.json"
    if not path.exists():
        chosen = SETS[name]
        train = read_examples(data / chosen.train)
        if chosen.test:
            test = read_examples(data / chosen.test)
            test = [(text, chosen.names[int(label) - 1] if chosen.names else label) for text, label in test]
        else:
            train, test = hold_out_tenth(train)
            train = draw_per_label(train, 50, 0) if chosen.few_rows else train
        if smoke:
            train, test = shuffled(train, 0)[:_SMOKE_TRAIN], shuffled(test, 0)[:_SMOKE_TEST]
        generator = random.Random(0)
        split = Split(train=train, test=test, mistyped=[mistyped(text, generator) for text, _ in test])
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, split.model_dump_json().encode())
    return Split.load(folder, name)


def read_examples(path: Path) -> list[Example]:
    examples = []
    for row in Corpus(path):
        if row.label is None:
            raise SvdcnnError(f"{path} has no label in row {row.number}")
        examples.append((row.text, row.label))
    return examples


def hold_out_tenth(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """The rest, and those whose index from 0 is a multiple of 10."""
    return [each for index, each in enumerate(examples) if index % 10], list(examples[::10])


def shuffled(examples: Sequence[Example], seed: int) -> list[Example]:
    return random.Random(seed).sample(examples, len(examples))


def draw_per_label(examples: Sequence[Example], count: int, seed: int) -> list[Example]:
    taken: Counter[str] = Counter()
    drawn = []
    for text, label in shuffled(examples, seed):
        if taken[label] < count:
            taken[label] += 1
            drawn.append((text, label))
    return drawn


def validation_split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Rows to fit on, shuffled, and rows to tune on: a tenth of each label's."""
    fitting, validation = hold_out_tenth(sorted(shuffled(examples, seed), key=lambda example: example[1]))
    return shuffled(fitting, seed), validation
