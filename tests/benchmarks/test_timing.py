"""On a made-up clock, so nothing here depends on the machine's speed."""

from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svdcnn.benchmarks.result import Timing
from svdcnn.benchmarks.timing import FEWEST_RUNS, Job, interleave


class Clock:
    def __init__(self):
        self.now = 0.0

    def __call__(self):
        return self.now

    def spend(self, milliseconds):
        self.now += milliseconds / 1000


def test_a_slow_first_call_is_dropped_and_deferred_work_is_awaited():
    clock, queue, compiling = Clock(), [], [5000]

    def launch(_):
        clock.spend(compiling.pop() if compiling else 0.1)
        queue.append(4)

    job = Job(launch, [None], 100, wait=lambda: clock.spend(queue.pop()))
    interleave([job], clock=clock)
    assert job.milliseconds == pytest.approx([4.1] * 100)


def test_contenders_take_turns_so_a_machine_that_slows_down_is_fair():
    clock, order = Clock(), []

    def work(name):
        order.append(name)
        clock.spend(1 + 2 * clock.now)

    jobs = [Job(work, [name], 200) for name in "ab"]
    interleave(jobs, clock=clock)
    assert len(list(groupby(order))) > 30
    assert sum(jobs[0].milliseconds) == pytest.approx(sum(jobs[1].milliseconds), rel=0.03)


@given(st.integers(1, 300))
def test_each_input_is_timed_once_and_in_order(runs):
    clock = Clock()
    job = Job(clock.spend, range(1, runs + 1), runs)
    interleave([job], clock=clock)
    assert job.milliseconds == pytest.approx(range(1, runs + 1))


def test_a_time_limit_takes_runs_from_the_slow_alone():
    clock = Clock()
    jobs = [Job(clock.spend, [cost], 1000) for cost in (1, 100, 200, 9000)]
    interleave(jobs, seconds=61, clock=clock)
    assert [len(job.milliseconds) for job in jobs] == pytest.approx([1000, 200, 100, FEWEST_RUNS], abs=1)


def test_a_job_that_fails_half_way_leaves_the_others_whole():
    jobs = [Job(lambda divisor: 1 / divisor, [1] * 50 + [0, 1], 100), Job(abs, [1], 100)]
    interleave(jobs, clock=Clock())
    assert (jobs[0].error, jobs[1].error, len(jobs[1].milliseconds)) == ("division by zero", None, 100)


def test_the_statistics():
    found = Timing.of(range(100, 0, -1))
    assert (found.runs, found.mean_ms, found.median_ms, found.p90_ms, found.p99_ms) == (
        100,
        50.5,
        50.5,
        90,
        99,
    )
    assert found.std_ms == pytest.approx(28.866, abs=0.001)
