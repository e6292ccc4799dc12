"""Time several contenders by turns, so that whatever else the machine does falls on all of them alike."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from svdcnn.base.errors import first_line
from svdcnn.base.terminal import Progress, no_progress

ROUNDS = 20
WARM_UP = 3
FEWEST_RUNS = 10
_FEWEST_IN_A_TURN = 5


@dataclass(eq=False)
class Job:
    """`call` is timed on each of `inputs` in turn. `interleave` fills in `milliseconds`, or else `error`."""

    call: Callable[[Any], object]
    inputs: Sequence[Any]
    runs: int
    wait: Callable[[], None] | None = None  # returns once the device has finished all that it was given
    milliseconds: list[float] = field(default_factory=list)
    error: str | None = None


def interleave(
    jobs: Sequence[Job],
    *,
    seconds: float | None = None,
    progress: Progress = no_progress,
    clock: Callable[[], float] = time.perf_counter,
) -> None:
    """With `seconds`, the slowest jobs get fewer runs, so that all of them take about that long."""

    def run(job: Job, first: int, last: int) -> list[float]:
        times = []
        try:
            for index in range(first, last):
                given = job.inputs[index % len(job.inputs)]
                start = clock()
                job.call(given)
                if job.wait:
                    job.wait()
                times.append(1000 * (clock() - start))
        except Exception as error:  # one contender's failure must not stop the others
            job.error = first_line(error)
        return times

    costs = {}
    for done, job in enumerate(jobs):
        progress("warming up", done, len(jobs))
        costs[job] = min(run(job, 0, WARM_UP), default=0.0) / 1000
    share = _fair_share([job.runs * cost for job, cost in costs.items()], seconds)
    quotas = {
        job: job.runs if job.runs * cost <= share else min(job.runs, max(FEWEST_RUNS, int(share / cost)))
        for job, cost in costs.items()
    }
    for turn in range(ROUNDS):
        progress("timing", turn, ROUNDS)
        first = turn * len(jobs) // ROUNDS  # so that no job always follows the same pause
        for job in (*jobs[first:], *jobs[:first]):
            done, due = len(job.milliseconds), quotas[job] * (turn + 1) // ROUNDS
            if not job.error and due - done >= (_FEWEST_IN_A_TURN if turn < ROUNDS - 1 else 1):
                # One more call first, which is dropped: the other jobs have just emptied the caches.
                job.milliseconds += run(job, done - 1, due)[1:]


def _fair_share(wanted: Sequence[float], seconds: float | None) -> float:
    """The most that any one job may take, once those that want less have had theirs."""
    if seconds is not None:
        for served, want in enumerate(sorted(wanted)):
            if want * (len(wanted) - served) > seconds:
                return seconds / (len(wanted) - served)
            seconds -= want
    return float("inf")
