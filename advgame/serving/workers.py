"""Processes that score messages. One that takes too long is killed, which no thread can be."""

import gc
import multiprocessing
import pickle
import queue
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from advgame.errors import InputError, LimitError
from advgame.filter.decision_rule import DecisionRule
from advgame.serving.protocol import Refusal
from advgame.serving.ruling import Ruling
from advgame.system.memory import configure_gc

WARM_UP = b"Subject: warming up\nContent-Type: text/html\n\n<p>Some tables load at first use.\n"
START_SECONDS = 120
LEAST_TIMEOUT = 1e-6  # with 0, a socket would not wait at all, and raise another error

Job = Callable[[bytes, DecisionRule, Any], Any]


class TookTooLong(Refusal):
    """A worker was stopped, after it had had so many `seconds` for one message."""

    def __init__(self, seconds: float) -> None:
        super().__init__("scoring took too long")
        self.seconds = seconds


class Pool:
    """So many workers, for the requests' threads to take turns with."""

    def __init__(self, size: int) -> None:
        self._workers = [_Worker() for _ in range(size)]
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()  # the last one's caches are warm
        for worker in self._workers:
            self._idle.put(worker)

    def warm_up(self, rule: DecisionRule) -> None:
        for worker in self._workers:
            worker.run(Ruling.on, WARM_UP, rule, True, deadline=time.monotonic() + START_SECONDS)

    def run(self, job: Job, raw: bytes, rule: DecisionRule, option: Any, deadline: float) -> Any:
        """Return `job(raw, rule, option)`."""
        try:
            worker = self._idle.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            raise Refusal("no worker was free in time") from None
        try:
            return worker.run(job, raw, rule, option, deadline)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


class _Worker:
    _rule: DecisionRule | None  # the one that its process has

    def __init__(self) -> None:
        self._start()

    def run(self, job: Job, raw: bytes, rule: DecisionRule, option: Any, deadline: float) -> Any:
        seconds = deadline - time.monotonic()
        if not self._process.is_alive():
            self._restart()
        request = pickle.dumps((None if rule is self._rule else rule, job, raw, option))
        try:
            self._time_out_at(deadline)
            self._socket.sendall(request)
            self._rule = rule
            self._time_out_at(deadline)
            result = pickle.load(self._answers)
        except TimeoutError as error:
            self._restart()
            raise TookTooLong(seconds) from error
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._restart()
            raise Refusal("a worker has died") from error
        if isinstance(result, str):
            raise Refusal(result)
        return result

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._answers.close()
        self._socket.close()

    def _time_out_at(self, deadline: float) -> None:
        self._socket.settimeout(max(LEAST_TIMEOUT, deadline - time.monotonic()))

    def _restart(self) -> None:
        self.stop()
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would keep clients' sockets open
        self._socket, its_end = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        self._process = context.Process(target=_work, args=(its_end,))
        self._process.start()
        its_end.close()
        self._rule = None


def _work(server: socket.socket) -> None:
    """Answer with each job's result, or with the reason why there is none."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the server still needs it, to finish
        signal.signal(number, signal.SIG_IGN)
    configure_gc()
    gc.freeze()
    requests = server.makefile("rb")
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # the server has gone
        while True:
            new_rule, job, raw, option = pickle.load(requests)
            if new_rule is not None:
                rule = new_rule
            server.sendall(pickle.dumps(_answer(job, raw, rule, option)))


def _answer(job: Job, raw: bytes, rule: DecisionRule, option: Any) -> Any:
    try:
        return job(raw, rule, option)
    except LimitError as error:
        return f"a message past the limit on {error.limit} cannot be learnt"
    except InputError:  # whose text may quote the message
        return "the message is no mail, or cannot be learnt: advgame predict says why"
    except Exception as error:
        return f"scoring failed with {type(error).__name__}"
