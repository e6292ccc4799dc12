"""What a model scored on labelled texts, and the floor that it may be held to. `evaluator.py` fills it in."""

import re
from dataclasses import dataclass
from decimal import Decimal

from svdcnn.base.errors import SvdcnnError

_FLOOR = re.compile(r"(?P<number>\d{1,9}([.,]\d*)?|\.\d+) ?(?P<percent>%)?")


@dataclass(frozen=True)
class LabelScores:
    label: str
    support: int  # rows that have it
    given: int  # rows that the model gave it to
    right: int
    precision: float | None
    recall: float | None
    f1: float


@dataclass(frozen=True)
class Confusion:
    label: str
    answer: str
    rows: int


@dataclass(frozen=True)
class Mistake:
    row: int  # as a spreadsheet numbers it
    text: str
    label: str
    labels: tuple[str, ...]  # all of the row's
    answer: str
    score: float
    unsure: bool
    truncated: bool = False  # whether the model read only the text's start
    line: int | None = None  # of the file, where that differs from `row`


@dataclass(frozen=True)
class AtThreshold:
    threshold: float | None  # None where each label has its own
    own: bool  # whether it is the model's
    in_use: bool  # the model's, unless another was asked for
    answered: float | None  # the share of on-topic rows that get a label
    precision: float | None  # the share of the labels given that are right, off-topic rows' included
    recall: float | None  # the share of the rows' labels that are given
    turned_away: float | None  # the share of off-topic rows that get none
    answered_rows: int
    given: int  # labels, to on-topic and off-topic rows alike
    right: int
    turned_away_rows: int


@dataclass(frozen=True)
class OffTopic:
    """Rows that have only labels that were named as off-topic."""

    rows: int
    turned_away: int
    labels: dict[str, int]  # each one's rows, the commonest first


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Scores are fractions of the on-topic rows, or None if there is nothing to score. Intervals are 95%."""

    model: str
    precision: str  # of the weights: float32 or int8
    engine: str
    multi_label: bool
    data: str
    rows: int  # on-topic
    right: int  # whose best label is right, sure or not
    unlabelled: int
    truncated: int  # texts of which the model read only the start
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    macro_f1: float | None
    macro_f1_interval: tuple[float, float] | None
    majority: float | None
    majority_label: str | None
    exact_match: float | None  # this and the next are for multi-label models
    micro_f1: float | None
    missing_labels: dict[str, int]  # the rows of each label that the model lacks, the commonest first
    off_topic: OffTopic
    labels: tuple[LabelScores, ...]  # in the model's order, and then those that it lacks
    thresholds: tuple[AtThreshold, ...]
    confusions: tuple[Confusion, ...]  # the commonest first
    mistakes: tuple[Mistake, ...]  # the most confident first
    warnings: tuple[str, ...]  # reasons not to believe the scores
    notes: tuple[str, ...]

    @property
    def measure(self) -> str:
        """What `accuracy` is called."""
        return "precision at 1" if self.multi_label else "accuracy"

    def shortfall(self, floor: float) -> str | None:
        """Return why the accuracy does not reach `floor`, or None if it does."""
        wanted = f"the floor of {100 * floor:g}%"
        if self.accuracy is None:
            cause = self.warnings[0] if self.rows else "every row is off-topic"
            return f"there is no {self.measure} to hold to {wanted}: {cause}"
        if self.accuracy >= floor:
            return None
        shown = 10_000 * self.right // self.rows / 100  # rounded down, so that it never reads as the floor
        return f"{self.measure} is {shown:g}% ({self.right:,} of {self.rows:,} rows), below {wanted}"


def parse_floor(value: object) -> float:
    """Read a fraction, or a percentage with its sign."""
    if match := _FLOOR.fullmatch(str(value).strip()):
        number = Decimal(match["number"].replace(",", "."))  # 90.1 / 100 in floats is not 0.901
        if (floor := number / 100 if match["percent"] else number) <= 1:
            return float(floor)
        if number <= 100:
            raise SvdcnnError(f"{number} is not a fraction from 0 to 1: for {number}%, write {number / 100}")
    raise SvdcnnError(f"{value!r:.40} is not a fraction from 0 to 1, such as 0.9")
