"""A thread for each connection does the waiting, and worker processes do the scoring."""

import logging
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime

from advgame.errors import InputError
from advgame.serving.client import COPIES, Client, Limits, Memory
from advgame.serving.headers import message_id
from advgame.serving.live_model import LiveModel
from advgame.serving.protocol import PING, PONG, REPORTS, SKIP, TELL, Code, Refusal, Request
from advgame.serving.ruling import Ruling
from advgame.serving.telling import Telling, read_told
from advgame.serving.workers import Pool, TookTooLong

POLL_SECONDS = 0.2  # between two looks at whether to stop

TOLD_EVENTS = {True: "reported as spam", False: "reported as ham", None: "forgotten"}

logger = logging.getLogger(__name__)


class Server:
    """Answers spamd's requests until `stopping` is set."""

    def __init__(
        self,
        model: LiveModel,
        limits: Limits,
        n_workers: int,
        telling: Telling | None = None,
        logs_verdicts: bool = False,
    ) -> None:
        self.telling = telling
        self.logs_verdicts = logs_verdicts
        self.model = model
        self.limits = limits
        self.n_workers = n_workers
        self.stopping = threading.Event()
        self._memory = Memory(max(limits.max_large_bytes, COPIES * limits.max_size))
        self._free_connections = threading.Semaphore(limits.max_connections)

    def run(self, listener: socket.socket) -> None:
        """Serve, and on stopping finish every request that has connected."""
        self._pool = Pool(self.n_workers)
        self._large_pool = Pool(max(1, self.n_workers // 2))
        try:
            for pool in (self._pool, self._large_pool):
                pool.warm_up(self.model.current())
            logger.info("Listening on %s", _address(listener))
            listener.setblocking(False)
            with ThreadPoolExecutor(self.limits.max_connections + 1) as threads:
                if self.telling is not None:
                    threads.submit(self.telling.keep_folding, self.stopping)
                while not self.stopping.is_set():
                    select.select([listener], [], [], POLL_SECONDS)
                    self._accept_waiting(listener, threads)
                self._accept_waiting(listener, threads)
                listener.close()
        finally:
            self._pool.close()
            self._large_pool.close()

    def _accept_waiting(self, listener: socket.socket, threads: ThreadPoolExecutor) -> None:
        for _ in range(self.limits.max_connections):
            try:
                connection, _ = listener.accept()
            except BlockingIOError:
                return
            except OSError as error:  # such as too many open files
                logger.warning("Cannot accept a connection: %s", error.strerror)
                self.stopping.wait(POLL_SECONDS)
                return
            if self._free_connections.acquire(blocking=False):
                threads.submit(self._serve, connection)
            else:
                with connection, suppress(OSError):
                    connection.send(_logged(Refusal("too many connections")))

    def _serve(self, connection: socket.socket) -> None:
        client = Client(connection, self.limits, self._memory)
        try:
            client.send(self._reply(client))
        except OSError as error:
            logger.warning("A client did not take its reply: %s", type(error).__name__)
        finally:
            client.close()
            self._free_connections.release()

    def _reply(self, client: Client) -> bytes:
        try:
            first_line = client.read_line()
            if not first_line:  # as from a check of whether the port is open
                return b""
            request = Request.starting_with(first_line)
            if request.command in (PING, SKIP):
                return PONG if request.command == PING else b""
            if request.command == TELL:
                return self._tell(request, client)
            return self._score(request, client)
        except Refusal as refusal:
            return _logged(refusal)
        except Exception as error:  # whose text may quote the message
            return _logged(Refusal(f"the request failed with {type(error).__name__}"))

    def _score(self, request: Request, client: Client) -> bytes:
        message = client.read_message(request)
        rule = self.model.current()
        explain = request.command in REPORTS
        try:
            ruling = self._pool_for(message).run(Ruling.on, message, rule, explain, client.deadline)
        except TookTooLong as late:
            if late.seconds < self.limits.timeout / 2:  # it has waited, which is not its fault
                raise
            ruling = Ruling.past_limit(rule, "time")
        client.check_nothing_follows()
        self._log(message, ruling.summary())
        return request.reply(message, ruling)

    def _log(self, message: bytes, event: str) -> None:
        if self.logs_verdicts:
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            logger.info("%s %s %s", now, message_id(message), event)

    def _tell(self, request: Request, client: Client) -> bytes:
        if self.telling is None:
            raise Refusal("corrections need advgame serve --allow-tell", Code.EX_UNAVAILABLE)
        message = client.read_message(request)
        is_spam = request.told_label()
        rule = self.model.current()
        told = self._pool_for(message).run(read_told, message, rule, is_spam, client.deadline)
        client.check_nothing_follows()
        try:
            has_changed = self.telling.forget(told) if is_spam is None else self.telling.learn(told)
        except InputError as error:  # such as a full disk
            raise Refusal(f"the correction cannot be stored: {error.__cause__}") from error
        self._log(message, TOLD_EVENTS[is_spam])
        return request.tell_reply(has_changed)

    def _pool_for(self, message: bytes) -> Pool:
        return self._large_pool if len(message) > self.limits.large_size else self._pool


def _logged(refusal: Refusal) -> bytes:
    logger.warning("No verdict: %s", refusal)
    return refusal.reply()


def _address(listener: socket.socket) -> str:
    address = listener.getsockname()
    return address if isinstance(address, str) else f"{address[0]}, port {address[1]}"
