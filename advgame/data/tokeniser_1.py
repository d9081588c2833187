"""Tokeniser 1, which the models of format 1 and the shipped sample use. It must not change.

It reads the subject and all text parts as one bag of words, with their HTML markup.
"""

import email
import email.errors
import email.header
import email.message
import email.policy
import itertools
import logging
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import regex

from advgame.data import tokeniser_2
from advgame.data.mail import message as lenient
from advgame.data.mail.dates import arrival
from advgame.data.mail.message import Message, check_size, from_first_header, without_wrapping
from advgame.data.mail.mime import MAX_DEPTH, MAX_PARTS
from advgame.data.sources import MIB, looks_like_mail, refuse_outlook
from advgame.errors import InputError, LimitError

MAX_WORD_LENGTH = 40
MAX_HEADER = 16_384  # characters read of one header; the standard parsers are quadratic in it

_START_OF_MAIL = re.compile(rb"From |[\w-]+[ \t]*:")
# Scripts that are written without spaces between the words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_RUN = regex.compile(_UNSPACED + "+")
# A run of letters, accents and digits, or a single currency sign, "!" or "%".
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+|[\p{Sc}!%]")
_INVISIBLE = regex.compile(r"\p{Cf}")  # zero-width spaces, soft hyphens and the like
_ASCII_SIGNS = "$!%"
# For `str.translate`: letters to lower case, and all but letters and digits to spaces.
_ASCII_FOLDING = {code: chr(code).lower() if chr(code).isalnum() else " " for code in range(128)}
# Python codecs that are not character sets. Punycode takes quadratic time.
NOT_CHARSETS = ["punycode", "idna", "unicode_escape", "unicode-escape", "raw_unicode_escape"]

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # stray bytes are ordinary in mail


def parse_message(raw: bytes) -> Message:
    """Read the subject and the text parts of a message, as one view."""
    check_size(raw)
    raw = without_wrapping(raw)
    if not (looks_like_mail(raw[:MIB]) and _START_OF_MAIL.match(from_first_header(raw[:MIB]))):
        refuse_outlook(raw)
        if b"\0" in raw:
            raise InputError("binary data, and not a message")
        return Message(views=[tokenise(_decode(raw))], date=None, size=len(raw))
    try:
        message = email.message_from_bytes(from_first_header(raw), _class=_LimitedPart)
        text = "\n".join([_subject(message), *_body_texts(message)])
    except InputError:
        raise
    except (TypeError, ValueError, LookupError):  # the standard parser, on odd parameters
        # Such a message never had a score to keep, and any score is better than none.
        return lenient.parse_message(raw, tokeniser_2.CONVENTIONS)
    date = arrival(str(message.get("Received", "")), str(message.get("Date", "")))
    return Message(views=[tokenise(text)], date=date, size=len(raw))


def text_views(pieces: Sequence[str]) -> list[list[str]]:
    """Return the one view of plain text."""
    return [tokenise("\n".join(pieces))]


def _decode(raw: bytes, charset: str | None = None) -> str:
    """Return the text in `raw`, trusting `charset` as long as the bytes fit it."""
    from bs4.dammit import UnicodeDammit  # later tokenisers need not wait for it

    decoded = UnicodeDammit(
        raw,
        known_definite_encodings=[charset] if charset else [],
        user_encodings=["utf-8"],
        exclude_encodings=NOT_CHARSETS,
    )
    return decoded.unicode_markup or ""


def tokenise(text: str) -> list[str]:
    """Return the distinct words of `text`, in lower case.

    A word is a run of letters and digits, or one of `!`, `%` and the currency signs. Scripts
    written without spaces give each pair of neighbouring characters instead.
    """
    words = _ascii_words(text) if text.isascii() else _unicode_words(text)
    return sorted(word for word in words if len(word) <= MAX_WORD_LENGTH)


def _ascii_words(text: str) -> set[str]:
    """Return the words of ASCII text, several times faster than `_unicode_words` would."""
    words = set(text.translate(_ASCII_FOLDING).split())
    words.update(sign for sign in _ASCII_SIGNS if sign in text)
    return words


def _unicode_words(text: str) -> set[str]:
    # Full-width letters and zero-width spaces would disguise a word.
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    spaced_text = _UNSPACED_RUN.sub(" ", text)
    words = set(_WORD.findall(spaced_text.casefold()))
    for run in _UNSPACED_RUN.findall(text):
        if len(run) == 1:
            words.add(run)
        else:
            words.update(run[start : start + 2] for start in range(len(run) - 1))
    return words


class _LimitedPart(email.message.Message):
    """A MIME part that enforces the limits while the parser builds it."""

    depth = 0

    def __init__(self, policy: Any = email.policy.compat32) -> None:
        super().__init__(policy)
        self.part_counter = itertools.count(1)

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        payload.part_counter = self.part_counter  # one counter for the whole message
        if payload.depth > MAX_DEPTH:
            raise LimitError(
                f"the message is nested beyond the limit of {MAX_DEPTH} levels", "MIME depth"
            )
        if next(self.part_counter) > MAX_PARTS:
            raise LimitError(
                f"the message has more than the limit of {MAX_PARTS:,} parts", "MIME parts"
            )
        super().attach(payload)

    def set_raw(self, name: str, value: Any) -> None:
        super().set_raw(name, value[:MAX_HEADER])


def _subject(message: email.message.Message) -> str:
    """Return the subject, whose pieces can each have their own character set."""
    subject = message.get("Subject", "")
    try:
        pieces = email.header.decode_header(subject)
    except email.errors.HeaderParseError:
        return str(subject)
    return "".join(
        piece if isinstance(piece, str) else _decode(piece, charset) for piece, charset in pieces
    )


def _body_texts(message: email.message.Message) -> list[str]:
    texts = []
    for part in message.walk():
        # A multipart whose boundary never appears is shown to the reader as plain text.
        if not part.is_multipart() and part.get_content_maintype() in ("text", "multipart"):
            payload = part.get_payload(decode=True)
            if isinstance(payload, bytes):
                texts.append(_decode(payload, part.get_content_charset()))
    return texts
