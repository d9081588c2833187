"""Invitations and other iCalendar files."""

import re
from collections.abc import Iterator

from icalendar.parser import Contentline, Parameters

from advgame.data.mail.attachments.extract import Allowance, Extract, Unread
from advgame.data.mail.charsets import decode
from advgame.data.mail.page import SHOWN
from advgame.data.mail.transfer import decoded

TEXTS = ("SUMMARY", "DESCRIPTION", "LOCATION", "COMMENT", "CONTACT", "X-ALT-DESC")
LINKS = ("URL", "ATTACH", "CONFERENCE")

# A fold may split a character, so it is undone on the bytes.
_FOLD = re.compile(rb"\r?\n[ \t]")
_SOFT_BREAK = re.compile(r"=\r?\n(?![A-Z-]+[:;])")  # of vCalendar's quoted-printable
_WANTED_LINE = re.compile(rf"^(?:{'|'.join(TEXTS + LINKS)})[:;][^\r\n]*", re.I | re.MULTILINE)
_TAG = re.compile(r"</[a-z]+>|<br\b", re.IGNORECASE)


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield what a calendar shows of its entries. A malformed line spoils no other."""
    text = re.sub(r"\r?\n[ \t]", "", decode(_FOLD.sub(b"", content)))
    shown = Extract()
    if "QUOTED-PRINTABLE" in text:
        text = _SOFT_BREAK.sub("", text)
    for line in _WANTED_LINE.findall(text):
        try:
            name, parameters, value = Contentline(line).parts()
        except ValueError:
            name, parameters, value = "DESCRIPTION", Parameters(), line.partition(":")[2]
        encoding = str(parameters.get("ENCODING", "")).lower()
        if name.upper() in LINKS:
            if encoding == "base64":  # the file itself, and not its address
                shown.unread = Unread.OTHER
            else:
                shown.links.append(value)
            continue
        if encoding:
            value = decode(decoded(value.encode(), encoding))
        if _TAG.search(value):
            shown.html += f"<div>{value}</div>"
        else:
            shown.pieces.append((f"{value}\n", SHOWN))
    yield shown
