"""The names that people give to the two classes."""

import re
import unicodedata

POSITIVE = {
    *("spam", "spams", "junk", "phish", "phishing", "smishing", "scam", "fraud", "fraudulent"),
    *("malware", "malicious", "attack", "abuse", "bad", "positive"),
}
NEGATIVE = {
    *("ham", "hams", "inbox", "legit", "legitimate", "benign", "genuine", "normal", "clean"),
    *("safe", "good", "ok", "negative"),
}
# "not spam", "nonspam", "no fraud", "not legit"
_NEGATED = re.compile(rf"\b(?:not|non|no) ?({'|'.join(sorted(POSITIVE | NEGATIVE))})\b")
# "+1", "1.0" and "1,00" all stand for the integer in the group.
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0+)?")
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID$)")  # between "is" and "Fraud"
_LETTERS = re.compile(r"[^\W\d_]+")  # in any script


def plain(name: object) -> str:
    """Return a name or a value without the differences that mean nothing: case, spaces, 1.0.

    Columns, labels and categories are always compared in this form, which is called plain.
    """
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    text = " ".join(folded.split())
    whole_number = _WHOLE_NUMBER.fullmatch(text)
    return whole_number[1] if whole_number else text


def name_words(name: str) -> list[str]:
    """Split a name such as `easy-ham-1` or `isFraud` into words."""
    spaced = _CAMEL_CASE_BREAK.sub(" ", name)
    return _LETTERS.findall(plain(spaced))


def class_words(name: str) -> list[str]:
    """Return a name's words, with "not spam" as "negative" and "not legit" as "positive"."""
    phrase = " ".join(name_words(name))
    return _NEGATED.sub(_opposite_class, phrase).split()


def _opposite_class(negation: re.Match[str]) -> str:
    return "negative" if negation[1] in POSITIVE else "positive"


def class_named(name: str) -> bool | None:
    """Return True if a name says positive, False if negative, and None if both or neither."""
    words = set(class_words(name))
    says_positive = bool(words & POSITIVE)
    says_negative = bool(words & NEGATIVE)
    return None if says_positive == says_negative else says_positive
