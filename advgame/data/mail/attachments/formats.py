"""Tells a file's format by its first bytes, and by its name and its declared type."""

import codecs
import re
from enum import StrEnum

from advgame.data.mail.attachments.extract import Unread
from advgame.data.sources import looks_like_mail

HEAD = 4096  # the bytes that tell
MAX_CONTROL_SHARE = 0.02  # in text. Compressed data has five times as much


class Format(StrEnum):
    """What can be read. The first three need no library, and each other names its module."""

    TEXT = "text"
    HTML = "html"
    MESSAGE = "message"
    PDF = "pdf"
    CALENDAR = "calendar"
    SVG = "svg"
    OFFICE = "office"
    BINARY_OFFICE = "binary_office"
    RTF = "rtf"
    SMIME = "smime"


_BINARY_STARTS: dict[bytes, Format | Unread] = {
    rb"PK\x03\x04": Format.OFFICE,
    rb"\xd0\xcf\x11\xe0": Format.BINARY_OFFICE,
    rb"\x30.{1,5}\x06[\x09\x0b]\x2a\x86\x48\x86\xf7\x0d\x01[\x07\x09]": Format.SMIME,
    rb"\x78\x9f\x3e\x22": Unread.TNEF,
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0": Unread.IMAGE,
}
_TEXT_STARTS: dict[str, Format | Unread] = {
    r"\{\\rt": Format.RTF,
    r"BEGIN:VCALENDAR": Format.CALENDAR,
    r"(?:<[?!][^<]*+)*+<(?:\w+:)?svg[\s>]": Format.SVG,
    r"<": Format.HTML,
    r"-----BEGIN PGP MESSAGE": Unread.ENCRYPTED,
}
_DECLARED: dict[str, Format | Unread] = {
    r"[./]pdf": Format.PDF,
    r"[./](?:ics|vcs)|/(?:x-v)?calendar": Format.CALENDAR,
    r"\.svg|/svg\+xml": Format.SVG,
    r"\.(?:doc|dot|xls|xlt|ppt|pps)[xm]|\.od[tsp]": Format.OFFICE,
    r"\.eml|\.mht(?:ml)?": Format.MESSAGE,
    r"\.txt": Format.TEXT,
    r"/pgp-encrypted|\.gpg|\.pgp": Unread.ENCRYPTED,
}
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_WIDE_STARTS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def by_content(head: bytes) -> Format | Unread:
    """Return what a file's first bytes say that it is."""
    for pattern, found in _BINARY_STARTS.items():
        if re.match(pattern, head, re.DOTALL):
            return found
    if looks_like_mail(head):
        return Format.MESSAGE
    if b"%PDF-" in head:  # which need not come first
        return Format.PDF
    if not is_text(head):
        return Unread.OTHER
    start = head.decode("utf-16" if head.startswith(_WIDE_STARTS) else "utf-8-sig", "replace")
    for opening, found in _TEXT_STARTS.items():
        if re.match(opening, start.lstrip(), re.DOTALL | re.IGNORECASE):
            return found
    return Format.TEXT


def as_declared(media_type: str, file_name: str) -> list[Format | Unread]:
    """Return what a mail client would open a file as."""
    labels = f"{media_type}\n{file_name.lower().rstrip('. ')}\n"
    return [found for ending, found in _DECLARED.items() if re.search(f"(?:{ending})\n", labels)]


def is_text(head: bytes) -> bool:
    """Whether bytes could be text, in any character set."""
    n_controls = len(head) - len(head.translate(None, _CONTROLS))
    return head.startswith(_WIDE_STARTS) or n_controls <= MAX_CONTROL_SHARE * len(head)
