"""Runs tasks side by side in threads, which share their data and import nothing."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from advgame.system.workers import Workers

T = TypeVar("T")

_own = threading.local()


class Threads(Workers):
    """For work that is mostly within compiled libraries. Tasks begin in their order."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._is_stopped = threading.Event()
        self._cores = threading.Semaphore(count)
        self._pool = ThreadPoolExecutor(count, initializer=self._set_up_thread)

    def map(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        futures = [self._pool.submit(self._on_a_core, function, *task) for task in tasks]
        return map(Future.result, futures)

    map_here = map_in_background = map

    def keeping_a_core(self) -> AbstractContextManager[Any]:
        return self._cores

    def stop(self) -> None:
        """Drop the waiting tasks. The running ones end at their next `leave_if_stopped`."""
        self._is_stopped.set()
        self._pool.shutdown(cancel_futures=True)

    def _on_a_core(self, function: Callable[..., T], *arguments: Any) -> T:
        with self._cores:
            return function(*arguments)

    def _set_up_thread(self) -> None:
        _own.is_stopped = self._is_stopped


def leave_if_stopped() -> None:
    """End a task whose `Threads` have been stopped. A long task calls this between its steps."""
    if hasattr(_own, "is_stopped") and _own.is_stopped.is_set():
        raise CancelledError
