"""One raw mail message to its views, arrival date and size."""

import codecs
import re
from dataclasses import dataclass
from datetime import datetime

from advgame.data.conventions import LATEST, Conventions
from advgame.data.mail.dates import arrival
from advgame.data.mail.mime import parse_mime
from advgame.data.mail.views import message_views
from advgame.data.sources import MAX_RECORD, MIB, looks_like_mail, refuse_outlook
from advgame.data.text.tokens import GUESSED, text_views
from advgame.errors import InputError, LimitError

_EMLX_LENGTH = re.compile(rb"(\d{1,10}) *\r?\n")  # Apple Mail's first line


@dataclass(frozen=True)
class Message:
    """What a filter sees of a message: the tokens of each view, with the likeliest view first.

    `date` is in UTC and `size` in bytes.
    """

    views: list[list[str]]
    date: datetime | None
    size: int


def parse_message(raw: bytes, conventions: Conventions = LATEST) -> Message:
    """Read a message as its recipient sees it. Text without headers is a message's body."""
    check_size(raw)
    raw = without_wrapping(raw)
    if not looks_like_mail(raw[:MIB]):
        refuse_outlook(raw)
        if b"\0" in raw and not raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError("binary data, and not a message")
        # One word, such as "From:", would make a header of the text.
        views = [[*view, GUESSED] for view in text_views([conventions.decode(raw)], conventions)]
        return Message(views=views, date=None, size=len(raw))
    trees = parse_mime(from_first_header(raw))
    headers = trees[0].headers
    date = arrival(*(headers.first(name).decode("latin-1") for name in ("received", "date")))
    return Message(views=message_views(trees, conventions), date=date, size=len(raw))


def check_size(raw: bytes) -> None:
    if len(raw) > MAX_RECORD:
        raise LimitError(f"the message is above the limit of {MAX_RECORD // MIB} MiB", "size")


def from_first_header(raw: bytes) -> bytes:
    return raw.removeprefix(codecs.BOM_UTF8).lstrip()


def without_wrapping(raw: bytes) -> bytes:
    """Return the message of an `.emlx` file, which has its length in front and flags behind."""
    length = _EMLX_LENGTH.match(raw)
    if length is None or not looks_like_mail(raw[length.end() : MIB]):
        return raw
    return raw[length.end() : length.end() + int(length[1])]
