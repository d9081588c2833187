"""Bytes to text, and text to the set of its words."""

import logging
import unicodedata

import regex
from bs4.dammit import UnicodeDammit

MAX_WORD_LENGTH = 40  # longer runs are encoded data, not words

# Stored in model files. Any change to the words of a text needs a new version, beside this one.
TOKENISER = {"name": "words", "version": 1, "max_word_length": MAX_WORD_LENGTH}

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_RUN = regex.compile(_UNSPACED + "+")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+|[\p{Sc}!%]")
_ASCII_WORDS = {k: chr(k).lower() if chr(k).isalnum() else " " for k in range(128)}
_INVISIBLE = regex.compile(r"\p{Cf}")
# Python codecs that are not character sets. Punycode takes quadratic time.
_NOT_CHARSETS = ["punycode", "idna", "unicode_escape", "unicode-escape", "raw_unicode_escape"]

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # stray bytes are ordinary in mail


def decode(raw: bytes, charset: str | None = None) -> str:
    """Return the text in `raw`, trusting `charset` as long as the bytes fit it."""
    decoded = UnicodeDammit(
        raw,
        known_definite_encodings=[charset] if charset else [],
        user_encodings=["utf-8"],
        exclude_encodings=_NOT_CHARSETS,
    )
    return decoded.unicode_markup or ""


def tokenise(text: str) -> set[str]:
    """Return the distinct words of `text`, in lower case.

    A word is a run of letters and digits, or one of `!`, `%` and the currency signs. Scripts
    written without spaces give each pair of neighbouring characters instead.
    """
    if text.isascii():  # most mail, for which this is the same and several times faster
        words = {*text.translate(_ASCII_WORDS).split(), *(sign for sign in "$!%" if sign in text)}
    else:
        # Full-width letters and zero-width spaces would disguise a word.
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        words = set(_WORD.findall(_UNSPACED_RUN.sub(" ", text).casefold()))
        for run in _UNSPACED_RUN.findall(text):
            words.update(run[i : i + 2] for i in range(max(len(run) - 1, 1)))
    return {word for word in words if len(word) <= MAX_WORD_LENGTH}
