"""One raw mail message to its text, arrival date and size."""

import email
import email.errors
import email.header
import email.message
import email.utils
from dataclasses import dataclass
from datetime import UTC, datetime

from advgame.data.text import decode


@dataclass(frozen=True)
class Message:
    """What a filter sees of a message. `date` is in UTC and `size` in bytes."""

    text: str
    date: datetime | None
    size: int


def parse_message(raw: bytes) -> Message:
    """Read the subject and the text parts of a message.

    Other headers are left out, because mailing-list headers give the label away. HTML keeps
    its markup, which says as much about a message as its words do.
    """
    message = email.message_from_bytes(raw)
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
