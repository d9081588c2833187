"""Clocks and memory."""

import math
import multiprocessing
import pickle
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from benchmarks.datasets import Data


def seconds(job: Callable[[], Any]) -> float:
    """Time one call."""
    time.sleep(0.15)  # the last job's BLAS threads spin for a while, and would take a core
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def in_turns(*jobs: Callable[[], Any], rounds: int = 3, budget: float = 6.0) -> list[float]:
    """Return each job's least time over some rounds, stopping early once `budget` is spent."""
    best, deadline = [math.inf] * len(jobs), time.perf_counter() + budget
    for _ in range(rounds):
        best = [min(old, seconds(job)) for old, job in zip(best, jobs, strict=True)]
        if time.perf_counter() > deadline:
            break
    return best


def isolated_fit(model: Any, data: Data) -> tuple[Any, float, int]:
    """Fit in a new process. Return the model, the time, and the peak bytes above the input."""
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(data, file, protocol=5)  # which loads without a second copy
        file.flush()
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["advgame.estimator"])  # so that it is imported only once
        with context.Pool(1) as pool:
            return pool.apply(_fit, (model, file.name))


def _fit(model: Any, path: str) -> tuple[Any, float, int]:
    with open(path, "rb") as file:  # noqa: PTH123
        x, y = pickle.load(file)
    model.fit(x[:: len(y) // 50, :100], y[:: len(y) // 50])  # libraries load on first use
    before = _peak()
    return model, seconds(lambda: model.fit(x, y)), _peak() - before


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
