"""The texts that a run is timed and scored on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svdcnn.benchmarks.contenders import Subject
from svdcnn.corpus import Row
from svdcnn.evaluation.samples import made_up_texts
from svdcnn.evaluation.scoring import GroundTruth

MAX_ROWS = 10_000


@dataclass(frozen=True)
class Workload:
    """In random order, so that a contender with few runs still sees a fair sample."""

    texts: Sequence[str]
    rows: Sequence[Row] = ()
    data: Path | None = None

    @classmethod
    def made_up(cls, subjects: Sequence[Subject]) -> "Workload":
        """On average 23% of the longest model's length, as AG News is of the paper's."""
        longest = max(subjects, key=lambda subject: subject.length)
        generator = random.Random(0)
        lengths = [round(generator.uniform(0.10, 0.36) * longest.length) for _ in range(1000)]
        return cls(made_up_texts(lengths, longest.alphabet))

    def answers(self, subject: Subject) -> GroundTruth | None:
        """None where there is nothing to score. Anything amiss goes in the subject's notes."""
        if not (self.rows and subject.model.trained):
            return None
        answers = GroundTruth.of(self.rows, subject.labels, self.data)
        subject.notes.extend(f"{subject.model.source}: {note}" for note in answers.notes)
        return answers if answers.known else None
