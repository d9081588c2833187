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
_NEGATION = re.compile(rf"\b(?:not|non|no) ?(?:{'|'.join(sorted(POSITIVE))})\b")


def plain(name: object) -> str:
    """Return a name or a value without the differences that mean nothing: case, spaces, 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
    whole = re.fullmatch(r"\+?(-?\d+)(?:[.,]0+)?", text)
    return whole[1] if whole else text


def name_words(name: str) -> list[str]:
    """Split a name such as `easy-ham-1` or `isFraud` into words."""
    return re.findall(r"[^\W\d_]+", plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)))


def class_named(name: str) -> bool | None:
    """Return True if a name says positive, False if negative, and None if both or neither."""
    words = set(_NEGATION.sub("ham", " ".join(name_words(name))).split())
    positive, negative = bool(words & POSITIVE), bool(words & NEGATIVE)
    return None if positive == negative else positive
