"""The threads of the process that has workers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from advgame.system.workers import Workers

MAX_FITS_AT_ONCE = 8  # the saved model, the tested one, and their folds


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
