"""Runs independent tasks side by side, in processes of one thread each."""

import signal
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pickle import PickleBuffer
from typing import Any, TypeVar

from advgame.errors import InputError
from advgame.system.memory import configure_gc, freeze_new_imports
from advgame.system.progress import progress

T = TypeVar("T")

START_SECONDS = 4.0  # about what it takes to start the processes and to import torch there


class Workers:
    """Up to `count` processes. They start once the work so far has taken as long as that would.

    No result may depend on where its task has run. Compiled work, which needs no lock on the
    interpreter, may run in `threads` instead, and those start at once.
    """

    def __init__(self, count: int = 1, start_at_once: bool = False, threads: bool = False) -> None:
        self.count = count
        self.threads = threads
        self._seconds_alone = START_SECONDS if start_at_once or threads else 0.0
        self._running: list[Any] = []
        self._warming_up: Iterable[bool] = ()

    @classmethod
    def for_jobs(cls, jobs: int) -> "Workers":
        """Take the config's `jobs`, in which −1 stands for every core."""
        from joblib import cpu_count

        check_jobs(jobs)
        return cls(cpu_count() if jobs == -1 else jobs)

    def warm_up(self, function: Callable[..., Any]) -> None:
        """Have the processes, if they are worth it, start now and import what `function` needs."""
        if self._are_worth_it:
            self._warming_up = self._in_processes(callable, self.count * [(function,)])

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
        is_pickled = self.count > 1 and not self.threads
        return self.map(function, _snapshot(tasks) if is_pickled else tasks)

    def map_reversed(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], title: str | None = None
    ) -> list[T]:
        """Return the results of tasks of rising size. The largest starts first, so none ends late.

        With a `title`, it shows progress.
        """
        results = self.map(function, reversed(tasks))
        shown = results if title is None else progress(results, title, "tasks", len(tasks))
        return list(shown)[::-1]

    def stop(self) -> None:
        """Drop the tasks that are still running."""
        with warnings.catch_warnings(action="ignore"):  # joblib would list them
            while self._running:
                self._running.pop().close()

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

        call = function if self.threads else partial(_in_worker, function)
        for _ in self._warming_up:  # `stop` would kill the processes over results left unread
            pass
        processes = {"backend": "loky", "inner_max_num_threads": 1, "initializer": _set_up_worker}
        with parallel_config(**{"backend": "threading"} if self.threads else processes):
            parallel = Parallel(self.count, return_as="generator", batch_size=1, max_nbytes=None)
            results = parallel(delayed(call)(*task) for task in tasks)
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
    configure_gc()
