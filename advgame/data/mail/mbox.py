"""Cuts an mbox file into its messages."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import IO

from advgame.data.sources import MAX_RECORD, MIB

MAX_LINE_BYTES = 999  # mail's limit on a line; it bounds the search for a postmark
# The line that starts a message in an mbox, perhaps after a byte order mark: "From " and then
# a dash, or a time of day, or only a sender, or nothing. Python's `mailbox` would also split at a
# body line such as "From Russia with love".
_POSTMARK = re.compile(rb"(?:\xef\xbb\xbf)?From (?:-\s|.*\d:\d\d|\S*[ \t]*\r?$)", re.MULTILINE)
_HEADER_NAME = re.compile(rb"[!-9;-~]+:")  # printable ASCII up to the first colon


def starts_with_postmark(head: bytes) -> bool:
    return _POSTMARK.match(head.lstrip()[:MAX_LINE_BYTES]) is not None


def split_mbox(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the messages of an mbox. Each starts at a postmark that a header follows."""
    message = bytearray()
    lines = iter(lambda: file.readline(MIB), b"")  # an endless line comes in pieces
    for line, next_line in pairwise(chain(lines, [b""])):
        if (
            line.startswith(b"From ")  # spares nearly every line the regular expressions
            and starts_with_postmark(line)
            and _HEADER_NAME.match(next_line)
        ):
            if message.strip():
                yield bytes(message)
            message.clear()
        if len(message) <= MAX_RECORD:  # beyond this, it is refused whatever follows
            message += line
    yield bytes(message)
