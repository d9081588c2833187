"""Undoes a part's `Content-Transfer-Encoding`, and forgives what mail clients forgive."""

import binascii
import re
import string

ENCODINGS = ("base64", "quoted-printable", "x-uuencode", "uuencode", "x-uue")

_BASE64_ALPHABET = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_BASE64 = bytes(code for code in range(256) if code not in _BASE64_ALPHABET)
_SOFT_BREAK = re.compile(rb"=[ \t]*\r?\n")
_UU_LINE = re.compile(rb"^([!-`])([ -`]+)", re.MULTILINE)  # a count of bytes, and then those


def decoded(body: bytes, encoding: str) -> bytes:
    """Return the content of a body. An unknown `encoding` is none."""
    if encoding == "base64":
        return from_base64(body)
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_SOFT_BREAK.sub(b"=\n", body))
    if encoding in ENCODINGS:
        return b"".join(_from_uu_line(*line) for line in _UU_LINE.findall(body))
    return body


def from_base64(encoded: bytes) -> bytes:
    """Decode base64 that may be padded on every line, or not at all."""
    chunks = encoded.translate(None, _NOT_BASE64).split(b"=")
    # One digit too many holds no whole byte.
    whole_chunks = (chunk[:-1] if len(chunk) % 4 == 1 else chunk for chunk in chunks if chunk)
    return b"".join(binascii.a2b_base64(chunk + b"==") for chunk in whole_chunks)


def _from_uu_line(count: bytes, digits: bytes) -> bytes:
    n_bytes = (count[0] - ord(" ")) % 64
    n_digits = (4 * n_bytes + 2) // 3
    return binascii.a2b_uu(count + digits[:n_digits])
