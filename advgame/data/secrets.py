"""Words and levels that look like a person's own: passwords, long numbers and addresses."""

import re

from advgame.data.classes import name_words
from advgame.data.text.evidence import GROUP_SEPARATOR

MAX_CODES = 50  # more long numbers than this name people, and not kinds of thing
# If a column's name ends in one of these words, a few digits are enough.
PERSONAL_NAMES = {
    *("card", "cc", "pan", "account", "acct", "iban", "ssn", "passport"),
    *("phone", "telephone", "tel", "mobile", "msisdn", "fax"),
}
NUMBER_NAMES = {"no", "nr", "num", "number", "id", "hash"}  # which may follow such a word
ADDRESS_NAMES = {"address", "addr", "street"}
VERSION_NAMES = {"version", "ver", "build", "release", "firmware", "os", "browser", "agent"}
PERSONAL_DIGITS = range(9, 18)  # in all, however they are grouped

# Cards and phone numbers are written in groups of three or four digits, and each is a word.
# So is each part of a password between its symbols.
_SECRET_WORD = re.compile(r"(?=.*\d)\w{3,}")
_LONG_NUMBER = re.compile(r"\d{12,}")
_IDENTIFIER = re.compile(
    r"[^\s@]@[\w-]+\.\w"  # a mail address
    r"|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?![\d.])|(?:\b[0-9a-f]{0,4}:){3}"  # an IP or MAC address
    r"|\b[a-z]{2}\d\d(?: ?[a-z0-9]{4}){2} ?[0-9]"  # an IBAN
    r"|\+\d[\d ()./-]{6}|\d{3}[ )./-]+\d{2,4}[ ./-]\d{4}|\b0\d{2,4}[ )/-]+\d{3}"  # digits in groups
    r"|\b\d+\w?,? .*\b(?:street|st|road|rd|avenue|ave|lane|drive|way|boulevard|blvd|rue|court"
    r"|close|place|square|terrace|crescent|gardens|grove|highway|calle|avenida)\b"
    r"|(?:strasse|str\.|weg|straat|gatan) \d"
)
_DIGIT_RUN = re.compile(r"\d{7}")
_DIGIT_GROUPS = re.compile(r"\d+(?:[ ./-]\d+)*")
_DATE_OR_RANGE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d|\d000 ?- ?\d+(?:000|999)\b")


def looks_secret(word: str) -> bool:
    """Whether a word could be a password or a part of a number, if it is rare."""
    return _SECRET_WORD.fullmatch(word.rpartition(GROUP_SEPARATOR)[2]) is not None


def is_long_number(word: str) -> bool:
    """Whether a word could be the whole number of a card or an account."""
    return _LONG_NUMBER.search(word) is not None


def identifiers(column: str, levels: list[str]) -> list[str]:
    """Return the levels that look like card, account or phone numbers, or like addresses."""
    words = [word for word in name_words(column) if word not in NUMBER_NAMES]
    if VERSION_NAMES.intersection(words):
        return []

    def is_identifier(level: str) -> bool:
        n_digits = sum(map(str.isdigit, level))
        if PERSONAL_NAMES.intersection(words[-1:]) and n_digits >= 5:
            return True
        if ADDRESS_NAMES.intersection(words) and n_digits > 0 and " " in level:
            return True
        if len(levels) > MAX_CODES and _DIGIT_RUN.search(level):
            return True
        return bool(_IDENTIFIER.search(level)) or _has_personal_number(level)

    return list(filter(is_identifier, levels))


def _has_personal_number(level: str) -> bool:
    numbers = _DIGIT_GROUPS.findall(_DATE_OR_RANGE.sub("", level))
    return any(sum(map(str.isdigit, number)) in PERSONAL_DIGITS for number in numbers)
