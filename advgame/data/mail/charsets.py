"""Bytes to text, as a mail client shows them."""

from collections.abc import Callable

import chardetng_py
import webencodings

# Mail clients read these, and browsers refuse them.
MAIL_ONLY_CHARSETS = ("utf-7", "utf-32", "iso-2022-kr", "hz-gb-2312")

Decoder = Callable[[bytes, str | None], str]


def decode(raw: bytes, charset: str | None = None) -> str:
    """Return the text in `raw`. Valid UTF-8 is UTF-8, whatever `charset` it is labelled with."""
    label = _label(charset)
    if not raw.isascii() and raw.decode(errors="ignore").encode() == raw:
        label = "utf-8"
    if label in MAIL_ONLY_CHARSETS:
        return raw.decode(label, errors="replace")
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name == "replacement":
        detected = chardetng_py.detect(raw, allow_utf8=True)
        encoding = webencodings.lookup(detected) or webencodings.UTF8
    return webencodings.decode(raw, encoding)[0]


def decode_literally(raw: bytes, charset: str | None = None) -> str:
    """Go by the label alone, or else by UTF-8, so that no byte changes how the others are read."""
    label = _label(charset)
    if label in MAIL_ONLY_CHARSETS:
        return raw.decode(label, errors="replace")
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name == "replacement":
        encoding = webencodings.UTF8
    return encoding.codec_info.decode(raw, "replace")[0]


def _label(charset: str | None) -> str:
    return (charset or "").encode("ascii", "ignore").decode().strip().lower()
