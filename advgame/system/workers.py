"""Runs independent tasks side by side, in processes of one thread each."""

import signal
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, starmap
from pickle import PickleBuffer
from typing import Any, Self, TypeVar

from advgame.errors import InputError
from advgame.system.memory import freeze_new_imports
from advgame.system.startup import start_quickly

T = TypeVar("T")

START_SECONDS = 4.0  # about what it takes to start the processes and to import torch there


class Workers:
    """Up to `count` processes. They start once the work so far has taken as long as that would.

    No result may depend on where its task has run.
    """

    def __init__(self, count: int = 1, start_at_once: bool = False) -> None:
        self.count = count
        self._seconds_alone = START_SECONDS if start_at_once else 0.0
        self._running: list[Any] = []

    @classmethod
    def for_jobs(cls, jobs: int) -> Self:
        """Take the config's `jobs`, in which −1 stands for every core."""
        from joblib import cpu_count

        check_jobs(jobs)
        return cls(cpu_count() if jobs == -1 else jobs)

    def expect(self, seconds: float) -> None:
        """Count work that is known to come."""
        self._seconds_alone += seconds

    def map(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Yield `function(*task)` for each task, in order. Running processes begin at once."""
        if self._are_worth_it:
            return self._in_processes(function, tasks)
        return self._here_at_first(function, iter(tasks))

    def map_in_background(
        self, function: Callable[..., T], tasks: list[tuple[Any, ...]]
    ) -> Iterator[T]:
        """Map over tasks whose arguments this process goes on using meanwhile."""
        return self.map(function, _snapshot(tasks) if self.count > 1 else tasks)

    def map_here(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Map within this process, over tasks that are not worth sending to another."""
        return starmap(function, tasks)

    def map_reversed(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> list[T]:
        """Return the results of tasks of rising size. The largest starts first, so none is late."""
        return list(self.map(function, reversed(tasks)))[::-1]

    def keeping_a_core(self) -> AbstractContextManager[Any]:
        """Return a context for heavy work of the caller's. More tasks would only add memory."""
        return nullcontext()

    def stop(self) -> None:
        """Drop the tasks that are still running."""
        with warnings.catch_warnings(action="ignore"):  # joblib would list them
            while self._running:
                self._running.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def _are_worth_it(self) -> bool:
        return self.count > 1 and self._seconds_alone >= START_SECONDS

    def _here_at_first(self, function: Callable[..., T], tasks: Iterator[Any]) -> Iterator[T]:
        for task in tasks:
            if self._are_worth_it:
                yield from self._in_processes(function, chain([task], tasks))
                return
            start = time.monotonic()
            result = function(*task)
            self._seconds_alone += time.monotonic() - start
            yield result

    def _in_processes(self, function: Callable[..., T], tasks: Iterable[Any]) -> Iterator[T]:
        from joblib import Parallel, delayed, parallel_config  # scoring need not wait for it

        with parallel_config(backend="loky", inner_max_num_threads=1, initializer=_set_up_worker):
            parallel = Parallel(self.count, return_as="generator", batch_size=1, max_nbytes=None)
            results = parallel(delayed(_in_worker)(function, *task) for task in tasks)
        self._running.append(results)
        return results


def check_jobs(jobs: int) -> None:
    if jobs < 1 and jobs != -1:
        raise InputError(f"jobs must be 1 or more, or -1 for every core, not {jobs}")


def _snapshot(value: T) -> T:
    """Copy all but the arrays' memory. Another thread pickles tasks, and fails if a cache grows."""
    import cloudpickle

    buffers: list[PickleBuffer] = []
    structure = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return cloudpickle.loads(structure, buffers=buffers)


def _in_worker(function: Callable[..., T], *arguments: Any) -> T:
    freeze_new_imports()
    return function(*arguments)


def _set_up_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process decides when to stop
    start_quickly()
