"""Word and Excel files from before 2007. Their text lies in the file as it is, among the rest."""

import re
from collections.abc import Iterator

from advgame.data.mail.attachments.extract import Allowance, Extract, Unread
from advgame.data.mail.page import SHOWN

MIN_SPACES = 4  # in a sentence. The names of fonts and styles have fewer
ENCRYPTED = "EncryptedPackage".encode("utf-16-le")  # a newer file with a password is kept in one

# Latin letters of one byte each, and Latin, Greek or Cyrillic ones of two.
_RUNS = {
    "cp1252": re.compile(rb"[\t\r -~\x85-\xfe]{20,}"),
    "utf-16-le": re.compile(
        rb"(?:[\t\r -\xff]\0|.[\x01\x03\x04]|[\x10-\x26\xac]\x20){20,}+", re.DOTALL
    ),
}


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield the runs of characters that look like sentences. That finds some of the text only."""
    if ENCRYPTED in content:
        yield Extract(unread=Unread.ENCRYPTED)
        return
    runs = (
        run.decode(encoding, "replace")
        for encoding, pattern in _RUNS.items()
        for run in pattern.findall(content)
    )
    pieces = [(f"{run}\n", SHOWN) for run in runs if len(run.split()) > MIN_SPACES or "://" in run]
    yield Extract(pieces, unread=None if pieces else Unread.OTHER)
