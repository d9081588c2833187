"""One client's connection, held to the limits on time and size."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from advgame.data.sources import MAX_RECORD, MIB
from advgame.serving.protocol import Code, Refusal, Request, decompressed

BLOCK_BYTES = 65_536
MAX_HEAD_BYTES = 16_384
HEAD_SECONDS = 10.0
COPIES = 2  # of a message: as it came, and on its way to a worker or back to the client


@dataclass(frozen=True)
class Limits:
    """The server's limits. A message above `large_size` has workers of its own."""

    max_size: int = MAX_RECORD
    timeout: float = 60.0
    max_connections: int = 256
    large_size: int = 128 * 1024
    max_large_bytes: int = 512 * MIB


class Memory:
    """Counts the bytes that large messages hold together."""

    def __init__(self, limit: int) -> None:
        self._left = limit
        self._lock = threading.Lock()

    def take(self, count: int) -> None:
        with self._lock:
            if count > self._left:
                raise Refusal("too many large messages at once")
            self._left -= count

    def give_back(self, count: int) -> None:
        with self._lock:
            self._left += count


class Client:
    """Reading and scoring share one `deadline`. Sending the reply may take as long again."""

    def __init__(self, connection: socket.socket, limits: Limits, memory: Memory) -> None:
        self._connection = connection
        self._limits = limits
        self._memory = memory
        self._held = 0
        self._buffer = bytearray()
        self._head_bytes = 0
        self.deadline = time.monotonic() + limits.timeout
        self._head_deadline = min(self.deadline, time.monotonic() + HEAD_SECONDS)

    def read_line(self) -> bytes:
        """Return a line of the request's head, or nothing if the client has sent no more."""
        while b"\n" not in self._buffer and len(self._buffer) <= MAX_HEAD_BYTES:
            if not self._receive(self._head_deadline):
                break
        end = self._buffer.find(b"\n") + 1 or len(self._buffer)
        self._head_bytes += end
        if self._head_bytes > MAX_HEAD_BYTES:
            raise Refusal("the request's headers are too long", Code.EX_PROTOCOL)
        line = bytes(self._buffer[:end])
        del self._buffer[:end]
        return line

    def read_message(self, request: Request) -> bytes:
        """Read the rest of a request whose first line has been read."""
        while (line := self.read_line()) not in (b"\r\n", b"\n"):
            if not line:
                raise Refusal("the request is cut short", Code.EX_PROTOCOL)
            request.read_header(line)
        self._check_size(request.length or 0)
        while request.length is None or len(self._buffer) < request.length:
            self._hold(len(self._buffer))
            if self._receive(self.deadline):
                continue
            if request.length is not None:
                raise Refusal("the message is shorter than its Content-length", Code.EX_PROTOCOL)
            break
        length = len(self._buffer) if request.length is None else request.length
        message = bytes(memoryview(self._buffer)[:length])
        self._buffer = self._buffer[length:]
        self.check_nothing_follows()
        if request.is_compressed:
            message = decompressed(message, self._hold)
        self._hold(len(message))
        return message

    def check_nothing_follows(self) -> None:
        """Refuse a request that has gone on after its Content-length, without waiting for more."""
        self._connection.setblocking(False)
        with suppress(BlockingIOError):
            self._buffer += self._connection.recv(BLOCK_BYTES)
        if self._buffer.strip():  # some clients add a line break
            raise Refusal("the message is longer than its Content-length", Code.EX_PROTOCOL)

    def send(self, reply: bytes) -> None:
        self._connection.settimeout(self._limits.timeout)
        self._connection.sendall(reply)

    def close(self) -> None:
        """Take what the client is still sending, or it would get a reset in place of the reply."""
        self._memory.give_back(COPIES * self._held)
        with suppress(OSError, Refusal), self._connection:
            self._connection.shutdown(socket.SHUT_WR)
            deadline = min(self.deadline, time.monotonic() + HEAD_SECONDS)
            while self._receive(deadline):
                self._buffer.clear()

    def _receive(self, deadline: float) -> bool:
        try:
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                raise TimeoutError
            self._connection.settimeout(seconds_left)
            block = self._connection.recv(BLOCK_BYTES)
        except TimeoutError:
            raise Refusal("the client took too long") from None
        self._buffer += block
        return bool(block)

    def _hold(self, size: int) -> None:
        self._check_size(size)
        if size > max(self._held, self._limits.large_size):
            self._memory.take(COPIES * (size - self._held))
            self._held = size

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_size:
            raise Refusal(f"the message is above the limit of {self._limits.max_size:,} bytes")
