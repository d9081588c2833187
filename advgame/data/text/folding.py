"""Undoes the disguises of a text, and cuts it into words."""

import re
import string
from typing import NamedTuple

import regex

from advgame.data.text.characters import RIGHT_TO_LEFT, UNSPACED_SCRIPTS, visible_characters
from advgame.data.text.lookalikes import fold_lookalikes
from advgame.data.text.spelt_out import JOINED, WORD_SIGNS, join_spelt_out

MAX_WORD_LENGTH = 40  # longer runs are encoded data, not words
MIN_ENCODED_LINE = 60
MIN_CASE_CHANGES = 3  # from a small letter to a capital. A line of base64 has about ten
BLANKS = "\u3164\uffa0\u200a"  # invisible within a word, and yet wide enough to part two

_INLINE_DATA = re.compile(r";base64,[A-Za-z0-9+/=]{200,}")  # the end of a `data:` address
_LONG_RUN = bytes(MIN_ENCODED_LINE)
_BASE64_DIGITS = (string.ascii_letters + string.digits + "+/").encode()
_BASE64_AS_ZEROS = bytes.maketrans(_BASE64_DIGITS, bytes(len(_BASE64_DIGITS)))
_ENCODED_LINE = re.compile(rf"(?<!\S)>*+[A-Za-z0-9+/]{{{MIN_ENCODED_LINE},}}+=*+(?!\S)")
_CASE_CHANGE = re.compile("[a-z][A-Z]")
_JOINED_BY_SIGNS = re.compile(r"\b(?:[A-Za-z][a-z]{3,}|[A-Z]{4,})\b")
_MISREAD_LETTERS = str.maketrans("ƊɗƲʋɳᵳꝉꬷꬸꬹ", "DdVvnrllll")
_MISREAD = re.compile(f"[{''.join(map(chr, _MISREAD_LETTERS))}]")
_FOREIGN_LETTER = regex.compile(r"[[\p{L}\p{M}\p{N}]--\p{ASCII}]", regex.VERSION1)
_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")
# A run of one kind of script, or a single currency sign, "!" or "%".
_WORD = regex.compile(
    rf"{JOINED}?[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_SCRIPTS}]]+"
    rf"|[{UNSPACED_SCRIPTS}]+|[\p{{Sc}}!%]",
    regex.VERSION1,
)
_ASCII_GAPS = bytes(
    code for code in range(128) if not (chr(code).isalnum() or chr(code) in WORD_SIGNS + JOINED)
)
_GAPS_TO_SPACES = bytes.maketrans(_ASCII_GAPS, b" " * len(_ASCII_GAPS))
_JOINED_WORD = re.compile(f"{JOINED}([^ ]*)")


class Folded(NamedTuple):
    """`used_context` is whether a word may have been read differently for its neighbours.

    `has_odd_spaces` is whether `fold_loosely` may give other words. `visible` is the text as it is
    shown, before any letter is read as another.
    """

    text: str
    visible: str
    used_context: bool
    has_odd_spaces: bool = False


def cleaned(text: str) -> str:
    """Take out lines of encoded data, such as PGP's, and mend letters that decancer misreads."""
    if _LONG_RUN in text.encode(errors="replace").translate(_BASE64_AS_ZEROS):
        text = _ENCODED_LINE.sub(_without_noise, text)
    if text.isascii() or not _MISREAD.search(text):
        return text
    return text.translate(_MISREAD_LETTERS)


def _without_noise(line: re.Match[str]) -> str:
    """Words that are joined by plus signs or slashes stay, whatever stands beside them."""
    if len(_CASE_CHANGE.findall(line[0])) < MIN_CASE_CHANGES:
        return line[0]
    words = _JOINED_BY_SIGNS.findall(line[0])
    return " ".join(words) if len(words) > 1 else ""  # one alone comes up by chance


def fold(text: str) -> Folded:
    """Return `text` in lower case and in the letters that a person reads."""
    visible = visible_characters(_INLINE_DATA.sub("", text))
    joined, is_uneven = join_spelt_out(visible)
    has_odd_spaces = is_uneven or any(blank in text for blank in BLANKS)
    if not joined.isascii() and _FOREIGN_LETTER.search(joined):
        return Folded(fold_lookalikes(joined), visible, True, has_odd_spaces)
    used_context = has_odd_spaces or JOINED in joined or RIGHT_TO_LEFT in text
    return Folded(joined.lower(), visible, used_context, has_odd_spaces)


def fold_loosely(text: str) -> Folded:
    """Take every blank for a space and every run of spaces for one, as HTML does."""
    return fold(" ".join(text.translate(dict.fromkeys(map(ord, BLANKS), " ")).split()))


def fold_literally(text: str) -> Folded:
    """Read whatever stands between two spaces by itself, so that no edit elsewhere changes it."""
    visible = visible_characters(_INLINE_DATA.sub("", text).replace(RIGHT_TO_LEFT, ""))
    lines = [visible] if visible.isascii() else visible.split("\n")
    folded = (line.lower() if line.isascii() else fold_lookalikes(line, 0) for line in lines)
    return Folded("\n".join(folded), visible, used_context=False)


def split_words(folded: str) -> list[str]:
    """Return the words of a folded text, in order.

    A word is a run of letters and digits, or one of `!`, `%` and the currency signs. Scripts
    written without spaces give each pair of neighbouring characters instead. A word that was spelt
    out comes twice: as it is, and with `JOINED` in front for a `Lexicon` to take apart.
    """
    # Most text is nearly all ASCII, which is far quicker to cut as bytes.
    spaced = folded.encode(errors="replace").translate(_GAPS_TO_SPACES).decode()
    for sign in WORD_SIGNS:
        spaced = spaced.replace(sign, f" {sign} ")
    if JOINED in spaced:
        spaced = _JOINED_WORD.sub(rf" \1 {JOINED}\1", spaced)
    words = spaced.split()
    if not spaced.isascii():
        runs = words
        words = []
        for run in runs:
            words += [run] if run.isascii() else _unicode_words(run)
    if max(map(len, words), default=0) > MAX_WORD_LENGTH:
        words = [word for word in words if len(word) <= MAX_WORD_LENGTH or word[0] == JOINED]
    return words


def _unicode_words(text: str) -> list[str]:
    if text.startswith(JOINED):  # its letters alone have come just before
        joined = _WORD.match(text)
        return [joined[0]] if joined else []
    words = []
    for run in _WORD.findall(text):
        if len(run) > 1 and _UNSPACED.match(run):
            words += [run[start : start + 2] for start in range(len(run) - 1)]
        else:
            words.append(run)
    return words
