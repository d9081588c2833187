"""Puts a verdict into a message's headers. It imports little, so it works when all else fails."""

import re
from collections.abc import Sequence

_VERDICT_NAME = rb"X-Spam-(?:Flag|Status)[ \t]*:"
_FORGED = re.compile(rb"^%b.*(?:\n[ \t].*)*\n?" % _VERDICT_NAME, re.IGNORECASE | re.MULTILINE)
# Some readers take a carriage return by itself for the end of a line.
_FORGED_WITHIN_LINE = re.compile(
    rb"\r%b[^\r\n]*(?:\r[ \t][^\r\n]*)*" % _VERDICT_NAME, re.IGNORECASE
)
_BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
# An mbox's postmark has to stay first. An indented line would continue a header of ours.
_BEFORE_HEADERS = re.compile(rb"(?:From (?![ \t]*:).*\n)?(?:[ \t].*\n)*")


def split_headers(raw: bytes) -> tuple[bytes, bytes]:
    """Return the headers with the blank line that ends them, and the body."""
    blank_line = _BLANK_LINE.search(raw)
    end = len(raw) if blank_line is None else blank_line.end()
    return raw[:end], raw[end:]


def stamped(raw: bytes, headers: Sequence[str]) -> bytes:
    """Return the message with `headers` at the top, and without any verdict that it came with."""
    head, body = split_headers(raw)
    head = _FORGED_WITHIN_LINE.sub(b"", _FORGED.sub(b"", head))
    before_headers = _BEFORE_HEADERS.match(head)
    assert before_headers is not None
    top = before_headers.end()
    first_line = raw[top : raw.find(b"\n", top) + 1] or raw[:top]
    line_end = b"\r\n" if first_line.endswith(b"\r\n") else b"\n"
    ours = b"".join(header.encode("ascii") + line_end for header in headers)
    return head[:top] + ours + head[top:] + body
