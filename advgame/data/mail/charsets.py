"""Bytes to text, as a mail client shows them."""

import codecs
import re
from collections.abc import Callable

import chardetng_py
import webencodings

# Mail clients read these, and browsers refuse them.
MAIL_ONLY_CHARSETS = ("utf-7", "utf-32", "iso-2022-kr", "hz-gb-2312")
WEB_LABELS = {
    "cp874": "windows-874",
    "cp932": "shift_jis",
    "cp936": "gbk",
    "cp949": "euc-kr",
    "cp950": "big5",
    "cp50220": "iso-2022-jp",
    "cp50221": "iso-2022-jp",
}
WIDER_CODECS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}

_SPACES = re.compile(rb"(\s+)")

Decoder = Callable[[bytes, str | None], str]
Lookup = Callable[[str], webencodings.Encoding | None]


def encoding_of(label: str) -> webencodings.Encoding | None:
    """Return the web's encoding for a label, with a codec that has all of its characters."""
    encoding = webencodings.lookup(WEB_LABELS.get(label, label))
    if encoding is not None and encoding.name in WIDER_CODECS:
        return webencodings.Encoding(encoding.name, codecs.lookup(WIDER_CODECS[encoding.name]))
    return encoding


def decode(raw: bytes, charset: str | None = None, lookup: Lookup = encoding_of) -> str:
    """Return the text in `raw`. Valid UTF-8 is UTF-8, whatever `charset` it is labelled with."""
    label = _label(charset)
    if not raw.isascii() and _is_utf8(raw):
        label = "utf-8"
    if label in MAIL_ONLY_CHARSETS:
        return raw.decode(label, errors="replace")
    encoding = lookup(label)
    if encoding is None or encoding.name == "replacement":
        if raw.isascii() and b"\x1b" not in raw:
            return raw.decode()
        detected = chardetng_py.detect(raw, allow_utf8=True)
        encoding = lookup(detected) or webencodings.UTF8
    return webencodings.decode(raw, encoding)[0]


def decode_literally(raw: bytes, charset: str | None = None, lookup: Lookup = encoding_of) -> str:
    """Decode whatever stands between two spaces by itself, so that no byte changes the rest."""
    label = _label(charset)
    if label in MAIL_ONLY_CHARSETS:
        return raw.decode(label, errors="replace")
    encoding = lookup(label)
    if encoding is None or encoding.name == "replacement":
        encoding = webencodings.lookup("windows-1252")
    by_label = encoding.codec_info.decode
    if raw.isascii() or encoding.name.startswith(("utf-", "iso-2022")):
        return by_label(raw, "replace")[0]
    lines = raw.splitlines(keepends=True)  # most of which need not be taken apart
    pieces = (
        piece for line in lines for piece in ([line] if _is_utf8(line) else _SPACES.split(line))
    )
    return "".join(
        piece.decode() if _is_utf8(piece) else by_label(piece, "replace")[0] for piece in pieces
    )


def _is_utf8(raw: bytes) -> bool:
    return raw.isascii() or raw.decode(errors="ignore").encode() == raw


def _label(charset: str | None) -> str:
    return (charset or "").encode("ascii", "ignore").decode().strip().lower()
