"""Features beside the words. Each is named "group:value", which no word can be."""

from functools import lru_cache

from advgame.data.text.folding import fold, split_words

GROUP_SEPARATOR = ":"
IP_ADDRESS = "(IP address)"  # in place of a host
UNREAD_GROUP = "unread"
LITTLE_ELSE = "unread:(little else to read)"
CACHED_VALUES = 4096


def feature(group: str, value: str) -> str:
    return f"{group}{GROUP_SEPARATOR}{value}"


def is_evidence(name: str) -> bool:
    return GROUP_SEPARATOR in name


@lru_cache(CACHED_VALUES)
def word_features(group: str, text: str, limit: int) -> tuple[str, ...]:
    """Return a feature for each of the first words of `text`. Numbers say little, and are left."""
    words = [word for word in split_words(fold(text).text) if word.isalnum() and not word.isdigit()]
    return tuple(feature(group, word) for word in words[:limit])
