"""Puts a verdict into a message's headers. It imports little, so it works when all else fails."""

import re
from collections.abc import Sequence

MAX_SEARCHED = 2**17  # bytes

_VERDICT_NAME = rb"X-Spam-(?:Flag|Status|Level|Score|Score-Int|Bar|Report|Checker-Version)[ \t]*:"
_REST_OF_LINE = rb"[^\r\n]*+(?:\r?\n|\Z)"
_FORGED = re.compile(
    rb"^%b%b(?:[ \t]%b)*+(?![ \t])" % (_VERDICT_NAME, _REST_OF_LINE, _REST_OF_LINE),
    re.IGNORECASE | re.MULTILINE,
)
# Readers disagree on where a line with a lone carriage return ends. Cutting one out could lose
# other headers, so it is renamed.
_STILL_FORGED = re.compile(rb"(?<![^\r\n])(?=%b)" % _VERDICT_NAME, re.IGNORECASE)
_MESSAGE_ID = re.compile(rb"^Message-ID[ \t]*:\s*([!-~]{1,200})", re.IGNORECASE | re.MULTILINE)
_BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
# An mbox's postmark has to stay first. An indented line would continue a header of ours.
_BEFORE_HEADERS = re.compile(rb"(?:From (?![ \t]*:).*\n)?(?:[ \t].*\n)*")


def split_headers(raw: bytes) -> tuple[bytes, bytes]:
    """Return the headers with the blank line that ends them, and the body."""
    blank_line = _BLANK_LINE.search(raw)
    end = len(raw) if blank_line is None else blank_line.end()
    return raw[:end], raw[end:]


def message_id(raw: bytes) -> str:
    """Return a message's id for a log: in ASCII, on one line, and "-" if it has none."""
    found = _MESSAGE_ID.search(split_headers(raw[:MAX_SEARCHED])[0])
    return "-" if found is None else found[1].decode()


def stamped(raw: bytes, headers: Sequence[str]) -> bytes:
    """Return the message with `headers` at the top, and without any verdict that it came with."""
    head, body = split_headers(raw)
    head = _STILL_FORGED.sub(b"Forged-", _FORGED.sub(b"", head))
    before_headers = _BEFORE_HEADERS.match(head)
    assert before_headers is not None
    top = before_headers.end()
    first_line = raw[top : raw.find(b"\n", top) + 1] or raw[:top]
    line_end = b"\r\n" if first_line.endswith(b"\r\n") else b"\n"
    ours = b"".join(header.encode("ascii") + line_end for header in headers)
    return head[:top] + ours + head[top:] + body
