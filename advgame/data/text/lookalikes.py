"""Reads look-alike and accented letters as Latin ones, except in the languages that own them.

"сор" is Russian among Russian words and "cop" among English ones. So a word may have two readings,
and its neighbours then decide between them.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

import regex

from advgame.data.text.characters import latin_letter

LATIN = "LATIN"
VIETNAMESE = "VIETNAMESE"  # the one Latin alphabet whose accents we keep: they tell words apart
NEIGHBOURS = 8  # on each side
# What a neighbour adds to the case for reading a word in a language other than plain Latin.
SAME_LANGUAGE = 4
LATIN_WORD = -1
ACCENTED_WORD = -4  # against Vietnamese alone, since other languages have accents too
MIXED_WORD = -12
# These only resemble Latin letters or small capitals, so Unicode does not list them as confusable.
NEAR_LOOKALIKES = "вкмнтпьєғεηκτωχβμςπ"
# The letters for which spam in these scripts puts Latin ones.
_EVERYDAY_LETTERS = {"CYRILLIC": "авекмнорстухі", "GREEK": "αβεζηικμνορτυχ"}
CACHED_WORDS = 50_000
MAX_CACHED_LENGTH = 64

_WORD = regex.compile(r"([\p{L}\p{M}\p{N}]+)")
_TONE_MARK = re.compile("[\u0300\u0301\u0303\u0309\u0323]")
_VIETNAMESE_SYLLABLE = re.compile(
    r"(?:ngh?|nh|[cgkpt]h|gi|qu|tr|[bcdđghklmnprstvx])?"
    r"(?:[ou]?[aăâeêy][iouy]?|[iy]êu?|uyê|uy[au]|i[au]?|[oôơuư]i?|u[ôơ]i?|ư(?:ơ[iu]?|[au])|oo)"
    r"(?:ng|nh|ch|[cmnpt])?"
)


@dataclass(frozen=True)
class _Readings:
    """A word as plain `latin`, and as a word of `language`. Either is None if it is no reading.

    `prefers_latin` decides where the neighbours do not.
    """

    latin: str | None
    native: str | None = None
    language: str = LATIN
    prefers_latin: bool = False
    is_accented: bool = False
    is_mixed: bool = False

    def support_for(self, language: str) -> int:
        """Return what this word says about reading a neighbour in `language`."""
        if self.native is None:
            if self.is_mixed:
                return MIXED_WORD
            return ACCENTED_WORD if self.is_accented and language == VIETNAMESE else LATIN_WORD
        if self is _BARE_SYLLABLE:
            return 0 if language == VIETNAMESE else LATIN_WORD
        if self.language != language:
            return 0
        return SAME_LANGUAGE if self.latin is None or language == VIETNAMESE else 0


_NUMBER = _Readings(latin=None, native="", language="")
_BARE_SYLLABLE = _Readings(latin="", native="")  # such as "ma", which could be Vietnamese
_PLAIN_LATIN = _Readings(latin="")


def fold_lookalikes(text: str, neighbours: int = NEIGHBOURS) -> str:
    """Return `text` in lower case, with each word in the letters that it is read as."""
    pieces = _WORD.split(text)
    words = pieces[1::2]
    for position, word in enumerate(words):
        if not word.isascii():
            pieces[2 * position + 1] = _read_in_context(words, position, neighbours)
    return "".join(pieces).casefold()


def _read_in_context(words: list[str], position: int, neighbours: int) -> str:
    readings = _readings(words[position])
    if readings.latin is None or readings.native is None:
        return readings.native or readings.latin or ""
    before = words[max(0, position - neighbours) : position]
    after = words[position + 1 : position + 1 + neighbours]
    support = sum(_readings(word).support_for(readings.language) for word in before + after)
    if support < 0 or (support == 0 and readings.prefers_latin):
        return readings.latin
    return readings.native


def _readings(word: str) -> _Readings:
    return _cached_readings(word) if len(word) <= MAX_CACHED_LENGTH else _find_readings(word)


def _find_readings(word: str) -> _Readings:
    if word.isascii():
        if word.isdigit():
            return _NUMBER
        return _BARE_SYLLABLE if _is_vietnamese(word) else _PLAIN_LATIN
    letters = {letter for letter in word if not _is_mark_or_digit(letter)}
    latin_letters = {letter for letter in letters if _script(letter) == LATIN}
    foreign_letters = letters - latin_letters
    if not letters:
        return _Readings(latin=None, native=word)
    if not foreign_letters:
        if _is_vietnamese(word):
            return _Readings(_as_latin(word), word, VIETNAMESE)
        return _Readings(_as_latin(word), is_accented=True)

    script = _script(min(foreign_letters))
    is_one_script = all(_script(letter) == script for letter in foreign_letters)
    looks_latin = all(map(_looks_latin, foreign_letters))
    resembles_latin = all(
        _looks_latin(letter) or letter in NEAR_LOOKALIKES for letter in foreign_letters
    )
    if is_one_script and not latin_letters:
        latin = _as_latin(word) if resembles_latin else None
        return _Readings(latin, word, script, prefers_latin=looks_latin)

    # Scripts without capitals, such as Korean, really are joined to Latin words.
    if not all(_has_case(letter) or _looks_latin(letter) for letter in foreign_letters):
        return _Readings(latin=None, native=word, language=script)
    twins = _twins_in(script)
    if is_one_script and latin_letters <= twins.keys():
        native = "".join(twins.get(letter, letter) for letter in word)
        return _Readings(_as_latin(word), native, script, prefers_latin=looks_latin)
    return _Readings(_as_latin(word), is_mixed=True)


_cached_readings = lru_cache(CACHED_WORDS)(_find_readings)


def _as_latin(word: str) -> str:
    return "".join(map(latin_letter, word))


def _is_vietnamese(word: str) -> bool:
    toneless, n_tones = _TONE_MARK.subn("", unicodedata.normalize("NFD", word.lower()))
    syllable = unicodedata.normalize("NFC", toneless)
    return n_tones <= 1 and _VIETNAMESE_SYLLABLE.fullmatch(syllable) is not None


def _is_mark_or_digit(character: str) -> bool:
    return "0" <= character <= "9" or unicodedata.category(character).startswith("M")


def _has_case(letter: str) -> bool:
    return letter.islower() or letter.isupper()


@cache
def _script(letter: str) -> str:
    """Return the first word of a letter's name, as in CYRILLIC SMALL LETTER A."""
    return unicodedata.name(letter, "").partition(" ")[0]


def _confusables(letter: str) -> list[str]:
    from confusable_homoglyphs.confusables import confusables_data  # Latin text need not load it

    return [entry["c"] for entry in confusables_data.get(letter, [])]


@cache
def _looks_latin(letter: str) -> bool:
    """Whether Unicode lists a letter as confusable with an ASCII one."""
    return any(other.isascii() and other.isalpha() for other in _confusables(letter))


@cache
def _twins_in(script: str) -> dict[str, str]:
    """Return for ASCII letters the everyday letter of `script` that looks the same."""
    alphabet = _EVERYDAY_LETTERS.get(script, "")
    return {
        twin: letter
        for letter in alphabet + alphabet.upper()
        for twin in _confusables(letter)
        if twin.isascii() and twin.isalpha()
    }
