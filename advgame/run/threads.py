"""Where a run's fits take place, and with how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from advgame.methods.game import GameMethod
from advgame.system.threads import Threads
from advgame.system.workers import Workers

MAX_FITS_AT_ONCE = 8  # the saved model, the tested one, and their folds


def workers_for(method: GameMethod, processes: Workers) -> Workers:
    """Return those that can fit a method side by side."""
    if method.suits_threads and processes.count > 1:
        return Threads(processes.count)
    return processes if method.is_portable else Workers()


@contextmanager
def few_threads(workers: Workers) -> Iterator[None]:
    """A solver's operations are small, and threads that wait for each other suffer under load."""
    before = torch.get_num_threads()
    count = min(before, max(1, workers.count // MAX_FITS_AT_ONCE))
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        torch.set_num_threads(before)
