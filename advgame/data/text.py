"""Bytes to text, and text to the set of its words."""

import logging
import unicodedata

import regex
from bs4.dammit import UnicodeDammit

MAX_WORD_LENGTH = 40  # longer runs are encoded data, not words

# Stored in model files. Any change to the words of a text needs a new version, beside this one.
TOKENISER = {"name": "words", "version": 1, "max_word_length": MAX_WORD_LENGTH}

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
    if not text:  # every row of a table without a text column
        return set()
    words = _ascii_words(text) if text.isascii() else _unicode_words(text)
    return {word for word in words if len(word) <= MAX_WORD_LENGTH}


def _ascii_words(text: str) -> set[str]:
    """Do what `_unicode_words` does, several times faster. Most mail is ASCII."""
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
