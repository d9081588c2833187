"""One raw mail message to its text, arrival date and size."""

import codecs
import email
import email.errors
import email.header
import email.message
import email.policy
import email.utils
import itertools
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from advgame.data.sources import MAX_RECORD, MIB, looks_like_mail
from advgame.data.text import decode, tokenise
from advgame.errors import InputError

MAX_DEPTH = 100
MAX_PARTS = 10_000
MAX_HEADER = 16_384  # characters read of one header; the standard parsers are quadratic in it


@dataclass(frozen=True)
class Message:
    """What a filter sees of a message. `date` is in UTC and `size` in bytes."""

    text: str
    date: datetime | None
    size: int

    def words(self) -> set[str]:
        """Return the distinct words of the text."""
        return tokenise(self.text)


class _Part(email.message.Message):
    """A MIME part that enforces the limits while the parser builds it."""

    depth = 0

    def __init__(self, policy: Any = email.policy.compat32) -> None:
        super().__init__(policy)
        self.count = itertools.count(1)  # one counter for the whole message

    def attach(self, payload: Any) -> None:
        payload.depth, payload.count = self.depth + 1, self.count
        if payload.depth > MAX_DEPTH:
            raise InputError(f"the message is nested beyond the limit of {MAX_DEPTH} levels")
        if next(self.count) > MAX_PARTS:
            raise InputError(f"the message has more than the limit of {MAX_PARTS:,} parts")
        super().attach(payload)

    def set_raw(self, name: str, value: Any) -> None:
        super().set_raw(name, value[:MAX_HEADER])


def parse_message(raw: bytes) -> Message:
    """Read the subject and the text parts of a message.

    Other headers are left out, because mailing-list headers give the label away. HTML keeps
    its markup, which says as much about a message as its words do.
    """
    if len(raw) > MAX_RECORD:
        raise InputError(f"the message is above the limit of {MAX_RECORD // MIB} MiB")
    if not looks_like_mail(raw[:MIB]):
        if b"\0" in raw:
            raise InputError("binary data, and not a message")
        return Message(decode(raw), None, len(raw))
    message = email.message_from_bytes(raw.removeprefix(codecs.BOM_UTF8).lstrip(), _Part)
    texts = [_subject(message)]
    for part in message.walk():
        # A multipart whose boundary never appears is shown to the reader as plain text.
        if not part.is_multipart() and part.get_content_maintype() in ("text", "multipart"):
            payload = part.get_payload(decode=True)
            if isinstance(payload, bytes):
                texts.append(decode(payload, part.get_content_charset()))
    return Message("\n".join(texts), _arrival(message), len(raw))


def _subject(message: email.message.Message) -> str:
    subject = message.get("Subject", "")
    try:
        pieces = email.header.decode_header(subject)
    except email.errors.HeaderParseError:
        return str(subject)
    return "".join(p if isinstance(p, str) else decode(p, charset) for p, charset in pieces)


def _arrival(message: email.message.Message) -> datetime | None:
    """Date a message by its topmost `Received` header, because the sender can forge `Date`."""
    stamps = [str(header).rpartition(";")[2] for header in message.get_all("Received", [])[:1]]
    for stamp in [*stamps, str(message.get("Date", ""))]:
        try:
            date = email.utils.parsedate_to_datetime(stamp.strip())
            date = date.astimezone(UTC) if date.tzinfo else date
        except (ValueError, OverflowError):
            continue
        if date.year >= 1970:
            return date.replace(tzinfo=None)
    return None
