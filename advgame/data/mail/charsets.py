"""Bytes to text, as a mail client shows them."""

import chardetng_py
import webencodings

# Mail clients read these, and browsers refuse them.
MAIL_ONLY_CHARSETS = ("utf-7", "utf-32", "iso-2022-kr", "hz-gb-2312")


def decode(raw: bytes, charset: str | None = None) -> str:
    """Return the text in `raw`. Valid UTF-8 is UTF-8, whatever `charset` it is labelled with."""
    label = (charset or "").encode("ascii", "ignore").decode().strip().lower()
    if not raw.isascii() and raw.decode(errors="ignore").encode() == raw:
        label = "utf-8"
    if label in MAIL_ONLY_CHARSETS:
        return raw.decode(label, errors="replace")
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name == "replacement":
        detected = chardetng_py.detect(raw, allow_utf8=True)
        encoding = webencodings.lookup(detected) or webencodings.UTF8
    return webencodings.decode(raw, encoding)[0]
