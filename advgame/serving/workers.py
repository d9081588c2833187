"""Processes that score messages. One that takes too long is killed, which no thread can be."""

import gc
import multiprocessing
import queue
import signal
import threading
import time
from multiprocessing.connection import Connection

from advgame.errors import InputError
from advgame.filter.decision_rule import DecisionRule
from advgame.serving.protocol import Refusal
from advgame.serving.ruling import Ruling

WARM_UP = b"Subject: warming up\nContent-Type: text/html\n\n<p>Some tables load at first use.\n"
START_SECONDS = 120


class Pool:
    """So many workers, for the requests' threads to take turns with."""

    def __init__(self, size: int) -> None:
        self._workers = [_Worker() for _ in range(size)]
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()  # the last one's caches are warm
        for worker in self._workers:
            self._idle.put(worker)

    def warm_up(self, rule: DecisionRule) -> None:
        for worker in self._workers:
            worker.rule(WARM_UP, rule, explain=True, deadline=time.monotonic() + START_SECONDS)

    def rule(self, raw: bytes, rule: DecisionRule, explain: bool, deadline: float) -> Ruling:
        try:
            worker = self._idle.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            raise Refusal("no worker was free in time") from None
        try:
            return worker.rule(raw, rule, explain, deadline)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


class _Worker:
    _rule: DecisionRule | None  # the one that its process has

    def __init__(self) -> None:
        self._start()

    def rule(self, raw: bytes, rule: DecisionRule, explain: bool, deadline: float) -> Ruling:
        if not self._process.is_alive():
            self._restart()
        watchdog = threading.Timer(deadline - time.monotonic(), self._process.kill)
        watchdog.start()  # sending to a worker that hangs would hang too
        try:
            self._pipe.send((None if rule is self._rule else rule, raw, explain))
            self._rule = rule
            result: Ruling | str = self._pipe.recv()
        except (EOFError, OSError) as error:
            watchdog.cancel()
            self._restart()
            is_late = time.monotonic() >= deadline
            raise Refusal("scoring took too long" if is_late else "a worker has died") from error
        finally:
            watchdog.cancel()
            watchdog.join()
        if isinstance(result, str):
            raise Refusal(result)
        return result

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _restart(self) -> None:
        self.stop()
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would keep clients' sockets open
        self._pipe, its_end = context.Pipe()
        self._process = context.Process(target=_work, args=(its_end,))
        self._process.start()
        its_end.close()
        self._rule = None


def _work(pipe: Connection) -> None:
    """Answer with a ruling, or with the reason why there is none."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the server still needs it, to finish
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()
    while True:
        try:
            new_judge, raw, explain = pipe.recv()
        except (EOFError, OSError):  # the server has gone
            return
        if new_judge is not None:
            rule = new_judge
        try:
            pipe.send(Ruling.on(raw, rule, explain))
        except InputError:  # whose text may quote the message
            pipe.send("the message is past a limit, or is no mail: advgame predict says which")
        except Exception as error:
            pipe.send(f"scoring failed with {type(error).__name__}")
