"""Tells a file's format by its first bytes, and by its name and its declared type."""

import codecs
import re
from enum import StrEnum

from advgame.data.mail.attachments.extract import Unread
from advgame.data.mail.mime import Part
from advgame.data.mail.transfer import decoded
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
    r"-----BEGIN (?:PKCS7|CMS)": Format.SMIME,
    r"-----BEGIN PGP MESSAGE": Unread.ENCRYPTED,
}
_DECLARED: dict[str, Format | Unread] = {
    r"[./]pdf": Format.PDF,
    r"[./](?:ics|vcs)|/(?:x-v)?calendar": Format.CALENDAR,
    r"\.svgz?|/svg\+xml": Format.SVG,
    r"\.(?:doc|dot|xls|xlt|ppt|pps)[xm]|\.od[tsp]": Format.OFFICE,
    r"\.eml|\.mht(?:ml)?": Format.MESSAGE,
    r"[./]rtf": Format.RTF,
    r"\.txt": Format.TEXT,
    r"/pgp-encrypted|\.gpg|\.pgp": Unread.ENCRYPTED,
}
# A reader may fail on such a file, or skip what some client shows, so its source is read too.
_AS_WRITTEN: dict[Format | Unread, Format] = {
    Format.CALENDAR: Format.TEXT,
    Format.RTF: Format.TEXT,
    Format.SVG: Format.HTML,
}
_FILE_STARTS = (b"%PDF-", b"PK\x03\x04")
_PDF_OBJECT = re.compile(rb"\d+ \d+ obj\b")
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_WIDE_STARTS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def formats_of(part: Part, file_name: str) -> list[Format | Unread]:
    """Return what a file is by its content, and then whatever else a client may open it as."""
    head = decoded(bytes(part.body[: 4 * HEAD]), part.encoding)
    if len(head) < HEAD and len(part.body) > 4 * HEAD:  # its encoding begins with blank lines
        head = decoded(bytes(part.body), part.encoding)
    if not head.strip():
        return [Format.TEXT] if len(head) >= HEAD else []
    head = head[:HEAD]
    by_content = _by_content(head)
    if by_content is Format.SMIME and part.media_type.endswith("pkcs7-signature"):
        return []
    if by_content is Unread.OTHER and part.media_type.startswith("image/"):
        by_content = Unread.IMAGE
    labels = f"{part.media_type}\n{file_name.lower().rstrip('. ')}\n"
    formats = [
        by_content,
        *(each for end, each in _DECLARED.items() if re.search(f"(?:{end})\n", labels)),
    ]
    if _is_text(head):
        formats += [_AS_WRITTEN[each] for each in formats if each in _AS_WRITTEN]
    if by_content is Format.PDF and _is_text(head) and not _PDF_OBJECT.search(head):
        formats.append(Format.TEXT)
    return list(dict.fromkeys(formats))


def starts_as_a_file(part: Part) -> bool:
    """Whether what is declared to be the message's text is a PDF or an Office file."""
    return decoded(bytes(part.body[:64]), part.encoding).startswith(_FILE_STARTS)


def _by_content(head: bytes) -> Format | Unread:
    for pattern, found in _BINARY_STARTS.items():
        if re.match(pattern, head, re.DOTALL):
            return found
    if looks_like_mail(head):
        return Format.MESSAGE
    if b"%PDF-" in head:  # which need not come first
        return Format.PDF
    if not _is_text(head):
        return Unread.OTHER
    start = head.decode("utf-16" if head.startswith(_WIDE_STARTS) else "utf-8-sig", "replace")
    for opening, found in _TEXT_STARTS.items():
        if re.match(opening, start.lstrip(), re.DOTALL | re.IGNORECASE):
            return found
    return Format.TEXT


def _is_text(head: bytes) -> bool:
    """Whether bytes could be text, in any character set."""
    n_controls = len(head) - len(head.translate(None, _CONTROLS))
    return head.startswith(_WIDE_STARTS) or n_controls <= MAX_CONTROL_SHARE * len(head)
