"""Takes out of a text what does not show, and the styles and loose marks of its letters."""

import unicodedata
from functools import cache

import regex
from decancer_py import parse as latinised

RIGHT_TO_LEFT = "\u202e"  # shows what follows backwards, up to `END_OF_DIRECTION`
NO_BREAK_SPACE = "\xa0"
END_OF_DIRECTION = "\u202c"
# Scripts that are written without spaces between the words, for a regular expression's set.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Where the library differs from use. There is no small capital Q, so "ǫ" stands in for it.
_BETTER_READINGS = {"ǫ": "q", "ӏ": "l", "ǀ": "l", "ð": "d", "δ": "d", "θ": "o", "ə": "e", "ǝ": "e"}

_REVERSED = regex.compile(f"{RIGHT_TO_LEFT}([^{END_OF_DIRECTION}\n]*)")
_ASCII_CONTROLS = bytes([*range(9), *range(14, 32), 0x7F])
# U+200A is the hair space, which is too thin to part a word.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\u200a]+")
# No language piles up more marks, and normalising a pile takes quadratic time.
_PILED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{4})[\p{M}\uff9e\uff9f]+")
# Marks that belong to no script. Those that compose with their letter have done so by then.
_LOOSE_MARKS = regex.compile(r"[\p{M}&&\p{Inherited}]+", regex.VERSION1)
# White letters on black circles and squares, and those of flags, which count as symbols.
_LETTER_SYMBOL = regex.compile("[\U0001f150-\U0001f169\U0001f170-\U0001f189\U0001f1e6-\U0001f1ff]")


def visible_characters(text: str) -> str:
    """Return `text` in the order shown, without invisible characters, in Unicode's form NFKC."""
    text = text.replace(NO_BREAK_SPACE, " ")  # often all that keeps HTML from being ASCII
    encoded = text.encode(errors="surrogatepass")  # bytes are far quicker to filter
    text = encoded.translate(None, _ASCII_CONTROLS).decode(errors="surrogatepass")
    if text.isascii():
        return text
    if RIGHT_TO_LEFT in text:
        text = _REVERSED.sub(lambda match: match[1][::-1], text)
    return "\n".join([line if line.isascii() else _visible_line(line) for line in text.split("\n")])


def _visible_line(line: str) -> str:
    line = _INVISIBLE.sub("", line)
    line = unicodedata.normalize("NFKC", _PILED_MARKS.sub(r"\1", line))
    line = _LOOSE_MARKS.sub("", line)
    return _LETTER_SYMBOL.sub(lambda match: latin_letter(match[0]), line)


@cache
def latin_letter(character: str) -> str:
    """Return the lower-case ASCII that a character would be taken for within a Latin word."""
    if unicodedata.category(character).startswith("M"):
        return ""
    if character in _BETTER_READINGS:
        return _BETTER_READINGS[character]
    without_accents = unicodedata.normalize("NFD", character)[0].casefold()
    if without_accents.isascii():
        return without_accents
    reading = str(latinised(character))
    return reading if reading.isascii() and reading.isalnum() else character.casefold()
