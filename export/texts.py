"""Which texts an export calibrates on, and which it is checked on."""

from collections import Counter
from dataclasses import dataclass

from svdcnn.corpus import Corpus, Row
from svdcnn.models.config import Config
from svdcnn.runtime.samples import made_up_texts, sample_rows
from svdcnn.runtime.scoring import Answers

COUNT = 512  # for each purpose
_SAMPLED = 8 * COUNT
_MADE_UP = 256


@dataclass(frozen=True)
class Texts:
    calibration: list[str]
    check: list[str]
    answers: Answers
    notes: tuple[str, ...] = ()


def choose_texts(config: Config, data: Corpus | None) -> Texts:
    if data is None:
        # From empty to over-long, and mostly short, as real texts are.
        lengths = (round((index / (_MADE_UP - 2)) ** 2 * config.length) for index in range(_MADE_UP))
        return Texts([], made_up_texts(lengths, config.alphabet, config.labels), Answers([None] * _MADE_UP))
    rows = sample_rows(data, _SAMPLED)
    check = rows[:COUNT]
    # Texts that the check will not see come first, so that it shows how the ranges hold on new text.
    calibration = dict.fromkeys(row.text for row in (*by_turns(rows[COUNT:]), *check))
    answers = Answers.of(check, config.labels, data.path)
    return Texts([*calibration][:COUNT], [row.text for row in check], answers, (*data.notes, *answers.notes))


def by_turns(rows: list[Row]) -> list[Row]:
    """Each label's first row, then each one's second, and so on, so that rare labels are calibrated too."""
    taken: Counter[str | None] = Counter()

    def turn(row: Row) -> int:
        taken[row.label] += 1
        return taken[row.label]

    return sorted(rows, key=turn)
