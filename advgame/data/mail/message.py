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
from advgame.data.text import decode
from advgame.errors import InputError

MAX_DEPTH = 100  # the standard parser recurses, once for each level of parts
MAX_PARTS = 10_000
MAX_HEADER = 16_384  # characters read of one header; the standard parsers are quadratic in it
EARLIEST_YEAR = 1970  # an earlier date is forged or broken


@dataclass(frozen=True)
class Message:
    """What a filter sees of a message. `date` is in UTC and `size` in bytes."""

    text: str
    date: datetime | None
    size: int


class _LimitedPart(email.message.Message):
    """A MIME part that enforces the limits while the parser builds it."""

    depth = 0

    def __init__(self, policy: Any = email.policy.compat32) -> None:
        super().__init__(policy)
        self.part_counter = itertools.count(1)

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        payload.part_counter = self.part_counter  # one counter for the whole message
        if payload.depth > MAX_DEPTH:
            raise InputError(f"the message is nested beyond the limit of {MAX_DEPTH} levels")
        if next(self.part_counter) > MAX_PARTS:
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
        return Message(text=decode(raw), date=None, size=len(raw))
    from_first_header = raw.removeprefix(codecs.BOM_UTF8).lstrip()
    message = email.message_from_bytes(from_first_header, _class=_LimitedPart)
    text = "\n".join([_subject(message), *_body_texts(message)])
    return Message(text=text, date=_arrival(message), size=len(raw))


def _subject(message: email.message.Message) -> str:
    """Return the subject, whose pieces can each have their own character set."""
    subject = message.get("Subject", "")
    try:
        pieces = email.header.decode_header(subject)
    except email.errors.HeaderParseError:
        return str(subject)
    return "".join(
        piece if isinstance(piece, str) else decode(piece, charset) for piece, charset in pieces
    )


def _body_texts(message: email.message.Message) -> list[str]:
    texts = []
    for part in message.walk():
        # A multipart whose boundary never appears is shown to the reader as plain text.
        if not part.is_multipart() and part.get_content_maintype() in ("text", "multipart"):
            payload = part.get_payload(decode=True)
            if isinstance(payload, bytes):
                texts.append(decode(payload, part.get_content_charset()))
    return texts


def _arrival(message: email.message.Message) -> datetime | None:
    """Date a message by its topmost `Received` header, because the sender can forge `Date`."""
    received = message.get("Received")
    if received is not None:
        timestamp = str(received).rpartition(";")[2]  # "from a by b; Tue, 2 Jan 2024 12:00 +0200"
        if date := _utc_date(timestamp):
            return date
    return _utc_date(str(message.get("Date", "")))


def _utc_date(timestamp: str) -> datetime | None:
    """Parse a header's date, if it is a believable one. Without a zone, it is taken as UTC."""
    try:
        date = email.utils.parsedate_to_datetime(timestamp.strip())
        if date.tzinfo:
            date = date.astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return date.replace(tzinfo=None) if date.year >= EARLIEST_YEAR else None
