"""Features beside the words. Each is named "group:value", which no word can be."""

import re
from functools import lru_cache

from advgame.data.text.folding import fold, split_words

GROUP_SEPARATOR = ":"
MAX_DOMAIN_LABELS = 3  # from the end. Further ones are often made up for each message
MAX_LABEL_LENGTH = 63  # as in DNS
CACHED_VALUES = 4096

_HOST_LABEL = re.compile(r"[\w-]+")


def feature(group: str, value: str) -> str:
    return f"{group}{GROUP_SEPARATOR}{value}"


def is_evidence(name: str) -> bool:
    return GROUP_SEPARATOR in name


@lru_cache(CACHED_VALUES)
def word_features(group: str, text: str, limit: int) -> tuple[str, ...]:
    """Return a feature for each of the first words of `text`. Numbers say little, and are left."""
    words = [word for word in split_words(fold(text).text) if word.isalnum() and not word.isdigit()]
    return tuple(feature(group, word) for word in words[:limit])


@lru_cache(CACHED_VALUES)
def domain_features(group: str, host: str) -> tuple[str, ...]:
    """Return features for a host's domain and for its ending, such as "example.org" and ".org"."""
    labels = [label[:MAX_LABEL_LENGTH] for label in _HOST_LABEL.findall(host.lower())]
    if not labels:
        return ()
    if labels[-1].isdigit() or labels[-1].startswith("0x"):
        return (feature(group, "(IP address)"),)
    lengths = range(2, min(len(labels), MAX_DOMAIN_LABELS) + 1)
    domains = [".".join(labels[-length:]) for length in lengths]
    return tuple(feature(group, name) for name in (f".{labels[-1]}", *domains))
