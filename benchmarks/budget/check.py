"""Measure what each limit names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from svdcnn.base.errors import SvdcnnError, about, os_errors
from svdcnn.benchmarks import paper
from svdcnn.benchmarks.budget.config import Floor, Limit, Unit, find_config, read_limits
from svdcnn.benchmarks.budget.files import matches, shipped_sizes


@dataclass(frozen=True, kw_only=True)
class Check:
    """One file, folder or network against its limit. One that has no `size` has a `problem`, and fails."""

    pattern: str
    name: str
    unit: Unit
    limit: float
    size: float | None = None
    files: int | None = None  # that were added up, for a size in bytes
    problem: str | None = None

    @property
    def headroom(self) -> float | None:
        return None if self.size is None else self.limit - self.size

    @property
    def passed(self) -> bool:
        return self.size is not None and self.size <= self.limit


@dataclass(frozen=True, kw_only=True)
class FloorCheck:
    """One exported model against its floor. One that fails has a `problem`."""

    pattern: str
    name: str
    data: str
    min_accuracy: float
    accuracy: float | None = None
    accuracy_interval: tuple[float, float] | None = None  # at 95%
    rows: int = 0  # that were scored
    off_topic: int = 0  # that were not, as their labels were named as off-topic
    problem: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.accuracy is not None and self.accuracy >= self.min_accuracy


@dataclass(frozen=True)
class Budget:
    config: Path
    checks: tuple[Check, ...]
    floors: tuple[FloorCheck, ...] = ()

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks) and all(floor.passed for floor in self.floors)


def check_budget(config: str | os.PathLike[str] | None = None) -> Budget:
    """Check the limits in `config`, or in the nearest pyproject.toml. Only a bad config raises."""
    path = find_config() if config is None else Path(config)
    limits = read_limits(path)
    checks: list[Check] = []
    floors: list[FloorCheck] = []
    with about(path):
        for limit in limits:
            if isinstance(limit, Floor):
                floors.extend(_floor_checks(limit, path.parent))
            else:
                checks.extend(_checks(limit, path.parent))
    return Budget(path, tuple(checks), tuple(floors))


def _checks(limit: Limit, root: Path) -> Iterator[Check]:
    check = partial(Check, pattern=limit.pattern, unit=limit.unit, limit=limit.most)
    if limit.classes:
        from svdcnn.benchmarks.budget.networks import preset_storage

        name = limit.pattern + f", {limit.classes} classes" * (limit.classes != paper.CLASSES)
        yield check(name=name, size=preset_storage(limit.pattern, limit.classes))
        return
    names = matches(limit.pattern, root)
    if not names:
        yield check(name=limit.pattern, problem="matches nothing")
    for name in names:
        try:
            with os_errors("read", name):
                size, files = _measure(root / name, limit.unit)
        except SvdcnnError as error:
            yield check(name=name, problem=str(error).removeprefix(f"{root / name}: "))
        else:
            yield check(name=name, size=size, files=files)


def _measure(path: Path, unit: Unit) -> tuple[float, int | None]:
    if unit == "bytes":
        sizes = shipped_sizes(path)
        return sum(sizes), len(sizes)
    from svdcnn.benchmarks.budget.networks import checkpoint_storage

    return checkpoint_storage(path), None


def _floor_checks(floor: Floor, root: Path) -> Iterator[FloorCheck]:
    # Here, so that a budget of sizes alone needs no engine.
    from svdcnn.evaluation.evaluator import corpus_for, evaluate
    from svdcnn.runtime import Classifier

    check = partial(FloorCheck, pattern=floor.pattern, data=floor.data, min_accuracy=floor.least)
    data = root / floor.data.replace("\\", "/")
    names = matches(floor.pattern, root)
    if not names:
        yield check(name=floor.pattern, problem="matches nothing")
    for name in names:
        try:
            classifier = Classifier.load(root / name)
            corpus = corpus_for(classifier, data, floor.text, floor.label, floor.encoding)
            found = evaluate(classifier, corpus, off_topic_labels=floor.off_topic_labels)
        except SvdcnnError as error:
            yield check(name=name, problem=str(error).removeprefix(f"{root / name}: "))
        else:
            yield check(
                name=name,
                accuracy=found.accuracy,
                accuracy_interval=found.accuracy_interval,
                rows=found.rows,
                off_topic=found.off_topic.rows,
                problem=found.shortfall(floor.least),
                warnings=found.warnings,
            )
