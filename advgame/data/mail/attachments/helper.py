"""Runs the formats' libraries in a process of their own, with limits on its time and its memory.

They parse what an attacker has written, and some are native code. Nothing else could stop one that
hangs, or survive one that crashes. The process starts at the first such file, and serves the rest.

A request is a line of JSON, and then the file. The reply is a line for each `Extract`, between an
empty line and the allowance that is left.
"""

import atexit
import faulthandler
import importlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

from advgame.data.mail.attachments.extract import Allowance, Extract, PastLimit, Unread

MAX_MEMORY = 2**30
LEAST_SECONDS = 0.05  # with less, a file would only cost a new process


@dataclass
class _Helper:
    lock: threading.Lock = field(default_factory=threading.Lock)
    process: subprocess.Popen | None = None


_helpers: dict[int, _Helper] = {}


def _own_helper() -> _Helper:
    """A fork must share neither its parent's pipes nor its lock."""
    return _helpers.setdefault(os.getpid(), _Helper())


def read_apart(
    module: str, content: bytes, allowance: Allowance
) -> tuple[list[Extract], Allowance]:
    """Return what a `module` of this package finds in a file, and what it leaves of `allowance`."""
    if allowance.seconds < LEAST_SECONDS:
        return [Extract(unread=Unread.PAST_LIMIT)], allowance
    with _own_helper().lock:
        try:
            return _ask(_running_helper(), module, content, allowance)
        except BaseException:
            _stop()  # or the rest of its reply would go to the next file
            raise


def _ask(
    helper: Any, module: str, content: bytes, allowance: Allowance
) -> tuple[list[Extract], Allowance]:
    start = time.monotonic()
    with suppress(BrokenPipeError):
        _send(helper.stdin, [module, len(content), vars(allowance)], content)
    if not helper.stdout.readline():  # which is no fault of the file, and must not pass for one
        raise RuntimeError(
            f"the reader of {module} files does not start: is its library installed?"
        )
    extracts: list[Extract] = []
    while (line := helper.stdout.readline()).endswith(b"\n"):
        fields = json.loads(line)
        if "seconds" in fields:
            return extracts, Allowance(**fields)
        extracts.append(Extract(**fields))
    _stop()
    seconds_left = allowance.seconds - (time.monotonic() - start)
    extracts.append(Extract(unread=Unread.PAST_LIMIT if seconds_left <= 0 else Unread.DAMAGED))
    return extracts, Allowance(0, 0, 0, seconds_left)


def _running_helper() -> subprocess.Popen:
    helper = _own_helper()
    if helper.process is None or helper.process.poll() is not None:
        _stop()
        helper.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for its parent. It ends when that closes the pipe
        )
    return helper.process


@atexit.register
def _stop() -> None:
    helper = _own_helper()
    if helper.process is not None:
        with suppress(BrokenPipeError), helper.process:
            helper.process.kill()
        helper.process = None


def _send(pipe: IO[bytes], value: Any, content: bytes = b"") -> None:
    pipe.write(json.dumps(value).encode() + b"\n")
    pipe.write(content)
    pipe.flush()


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    if sys.platform == "linux":  # no other system enforces it
        import resource

        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    while line := requests.readline():
        module, size, fields = json.loads(line)
        content = requests.read(size)
        read = importlib.import_module(f"{__package__}.{module}").read
        _send(replies, None)
        allowance = Allowance(**fields)
        start = time.monotonic()
        faulthandler.dump_traceback_later(allowance.seconds, exit=True)  # also within native code
        for extract in within_allowance(read(content, allowance), allowance):
            _send(replies, vars(extract))
        faulthandler.cancel_dump_traceback_later()
        allowance.seconds -= time.monotonic() - start
        _send(replies, vars(allowance))


def within_allowance(extracts: Iterator[Extract], allowance: Allowance) -> Iterator[Extract]:
    """Cut a reader's text at the limit, and turn its failure into the last extract."""
    try:
        for extract in extracts:
            pieces = [(allowance.take(text), concealment) for text, concealment in extract.pieces]
            links = list(filter(None, map(allowance.take, extract.links)))
            yield replace(extract, pieces=pieces, links=links, html=allowance.take(extract.html))
            if allowance.characters < 1:
                raise PastLimit
    except (PastLimit, MemoryError):
        yield Extract(unread=Unread.PAST_LIMIT)
    except Exception:  # a damaged file can raise almost anything
        yield Extract(unread=Unread.DAMAGED)


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
