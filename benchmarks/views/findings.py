"""What the views work out from a result: the fastest case, a speed-up, the paper's row."""

from collections.abc import Callable
from operator import attrgetter

from svdcnn.benchmarks.paper import PAPER, Published
from svdcnn.benchmarks.result import BenchResult, Case, Model, Timing

Measure = Callable[[Case], Timing | None]

AT_FULL_LENGTH: Measure = attrgetter("full")
ON_TEXTS: Measure = attrgetter("texts")


def working(model: Model) -> list[Case]:
    return [case for case in model.cases if case.error is None]


def median(case: Case, measure: Measure) -> float | None:
    timing = measure(case)
    return timing.median_ms if timing else None


def headline_measure(result: BenchResult) -> Measure:
    """One for all the models, so that they can be compared: on texts, if any were timed."""
    timed = any(case.texts for model in result.models for case in working(model))
    return ON_TEXTS if timed else AT_FULL_LENGTH


def fastest(model: Model, measure: Measure) -> Case | None:
    """On the CPU if anything ran there, since that is what a phone is sure to have."""
    timed = [case for case in working(model) if measure(case)]
    return min(timed, key=lambda case: (case.device != "cpu", median(case, measure)), default=None)


def eager(model: Model, device: str) -> Case | None:
    return next((case for case in working(model) if (case.engine, case.device) == ("pytorch", device)), None)


def speed_up(model: Model, case: Case, measure: Measure) -> float | None:
    """Over eager PyTorch on the same device, by medians."""
    baseline = eager(model, case.device)
    before, after = baseline and median(baseline, measure), median(case, measure)
    return before / after if before and after else None


def accuracy(model: Model, case: Case) -> float | None:
    return case.accuracy if model.trained else None


def published(model: Model) -> Published | None:
    """A user's narrower svdcnn-9 shares only its name with the paper's."""
    row = PAPER.get(model.name)
    return row if row and (model.source is None or round(model.storage_mb, 2) == row.storage_mb) else None
