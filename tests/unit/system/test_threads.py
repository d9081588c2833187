"""Tasks in threads: their order, their share of the cores, and stopping them."""

from concurrent.futures import CancelledError
from threading import Barrier, Event

import pytest

from advgame.system.threads import Threads, leave_if_stopped

PATIENCE = 30  # seconds, which only a broken pool takes


def test_tasks_run_side_by_side_and_return_in_order():
    both_have_begun = Barrier(2, timeout=PATIENCE)

    def task(number):
        both_have_begun.wait()
        return -number

    with Threads(2) as threads:
        assert list(threads.map(task, [(1,), (2,), (3,), (4,)])) == [-1, -2, -3, -4]


def test_no_task_runs_on_the_core_that_the_caller_keeps():
    has_run = Event()
    with Threads(1) as threads:
        with threads.keeping_a_core():
            results = threads.map(has_run.set, [()])
            assert not has_run.wait(0.05)
        next(results)
    assert has_run.is_set()


def test_stopping_ends_the_running_task_and_drops_the_waiting_one():
    has_begun, has_run = Event(), Event()

    def endless():
        has_begun.set()
        while True:
            leave_if_stopped()

    with Threads(1) as threads:
        results = threads.map(lambda task: task(), [(endless,), (has_run.set,)])
        assert has_begun.wait(PATIENCE)
    with pytest.raises(CancelledError):
        next(results)
    assert not has_run.is_set()
