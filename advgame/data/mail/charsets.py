"""Bytes to text, as a mail client shows them."""

import logging

import webencodings
from bs4.dammit import UnicodeDammit

# Python codecs that are not character sets. Punycode takes quadratic time.
NOT_CHARSETS = ["punycode", "idna", "unicode_escape", "unicode-escape", "raw_unicode_escape"]

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # stray bytes are ordinary in mail


def decode(raw: bytes, charset: str | None = None, is_html: bool = False) -> str:
    """Return the text in `raw`. Valid UTF-8 is UTF-8, whatever `charset` it is labelled with."""
    label = "".join(filter(str.isprintable, charset or "")).encode("ascii", "ignore").decode()
    encoding = webencodings.lookup(label)
    if not raw.isascii() and _is_utf8(raw):
        encoding = webencodings.UTF8
    if encoding is not None and encoding.name != "replacement":  # browsers' way to refuse one
        return webencodings.decode(raw, encoding)[0]
    decoded = UnicodeDammit(
        raw,
        known_definite_encodings=[label] if label else [],
        user_encodings=["utf-8"],
        exclude_encodings=NOT_CHARSETS,
        is_html=is_html and not raw.isascii(),
    )
    return decoded.unicode_markup or ""


def _is_utf8(raw: bytes) -> bool:
    return raw.decode(errors="ignore").encode() == raw
