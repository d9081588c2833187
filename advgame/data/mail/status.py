"""What a mail program has noted about a message: that it is deleted or a draft, and its labels."""

import csv
import re

from advgame.data.mail.headers import Headers, end_of_headers, header_text
from advgame.data.mail.stores import HEAD_BYTES, StoredMessage

DELETED = "deleted"
DRAFT = "a draft"
# Bits of Thunderbird's two headers, and of Apple Mail's flags.
MOZILLA_DELETED = {"x-mozilla-status": 0x0008, "x-mozilla-status2": 0x0020_0000}
APPLE_FLAGS = {DELETED: 1 << 1, DRAFT: 1 << 6}
MAILDIR_FLAGS = {DELETED: "T", DRAFT: "D"}

_MAILDIR_INFO = re.compile(r"[:;!]2,([A-Za-z]*)(?:\.\w+)?$")  # Windows allows no colon
_APPLE_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})")
_HEXADECIMAL = re.compile(rb"[0-9a-fA-F]{1,8}")


def deleted_or_draft(stored: StoredMessage) -> str | None:
    """Return `DELETED` or `DRAFT` if a message is marked so."""
    info = _MAILDIR_INFO.search(stored.file.name)
    for reason, letter in MAILDIR_FLAGS.items():
        if info is not None and letter in info[1]:
            return reason
    if stored.file.suffix == ".emlx":
        flags = _APPLE_FLAGS.search(stored.raw.rpartition(b"<?xml")[2])
        for reason, bit in APPLE_FLAGS.items():
            if flags is not None and int(flags[1]) & bit:
                return reason
    headers = _own_headers(stored)
    for name, bit in MOZILLA_DELETED.items():
        number = _HEXADECIMAL.fullmatch(headers.first(name))
        if number is not None and int(number[0], 16) & bit:
            return DELETED
    if stored.in_mbox and b"D" in _headers(stored.raw[:HEAD_BYTES]).first("x-status"):
        return DELETED
    return None


def gmail_labels(stored: StoredMessage) -> list[str] | None:
    """Return the labels of a message from Google Takeout, and None for any other."""
    values = _own_headers(stored).all("x-gmail-labels")
    if not values:
        return None
    one_line = " ".join(header_text(values[0]).split())
    return [label.strip() for label in next(csv.reader([one_line]))]


def _own_headers(stored: StoredMessage) -> Headers:
    """Return the headers above the first `Received`, where a sender can put none in transit."""
    return _headers(stored.raw[:HEAD_BYTES].partition(b"\nReceived:")[0])


def _headers(head: bytes) -> Headers:
    return Headers.parse(head[: end_of_headers(head, 0, len(head))])
