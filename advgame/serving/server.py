"""A thread for each connection does the waiting, and worker processes do the scoring."""

import logging
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from advgame.serving.client import Client, Limits, Memory
from advgame.serving.live_model import LiveModel
from advgame.serving.protocol import PING, PONG, REPORTS, SKIP, Refusal, Request
from advgame.serving.workers import Pool

POLL_SECONDS = 0.2  # between two looks at whether to stop

logger = logging.getLogger(__name__)


class Server:
    """Answers spamd's requests until `stopping` is set."""

    def __init__(self, model: LiveModel, limits: Limits, n_workers: int) -> None:
        self.model = model
        self.limits = limits
        self.n_workers = n_workers
        self.stopping = threading.Event()
        self._memory = Memory(max(limits.max_large_bytes, limits.max_size))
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
            with ThreadPoolExecutor(self.limits.max_connections) as threads:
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
            message = client.read_message(request)
            pool = self._large_pool if len(message) > self.limits.large_size else self._pool
            explain = request.command in REPORTS
            ruling = pool.rule(message, self.model.current(), explain, client.deadline)
            return request.reply(message, ruling)
        except Refusal as refusal:
            return _logged(refusal)
        except Exception as error:  # whose text may quote the message
            return _logged(Refusal(f"the request failed with {type(error).__name__}"))


def _logged(refusal: Refusal) -> bytes:
    logger.warning("No verdict: %s", refusal)
    return refusal.reply()


def _address(listener: socket.socket) -> str:
    address = listener.getsockname()
    return address if isinstance(address, str) else f"{address[0]}, port {address[1]}"
