"""What a link says: its host, and the words of its path."""

import re
from urllib.parse import unquote

from advgame.data.text.evidence import domain_features, word_features

MAX_READ = 500  # characters of a link
MAX_PATH_WORDS = 8

# The links that a mail client makes of plain text.
_IN_TEXT = re.compile(r"""(?:https?://|www\.)[^\s<>"']+""")
# As browsers do, take backslashes for slashes, and skip a user's name in front of the host.
_WEB_LINK = re.compile(r"(?:https?:[/\\]*|//|(?=www\.))(?:[^/\\?#]*@)?([^/\\?#:]+)[:\d]*([^?#]*)")
_IGNORED_BY_BROWSERS = re.compile(r"[\t\r\n]")


def links_in(folded_text: str) -> list[str]:
    """Return the web addresses that a text spells out."""
    return _IN_TEXT.findall(folded_text)


def link_features(address: str) -> tuple[str, ...]:
    """Return the features of a web address, and none for a link of another kind."""
    match = _WEB_LINK.match(_IGNORED_BY_BROWSERS.sub("", address).strip().lower())
    if match is None:
        return ()
    host = unquote(match[1][:MAX_READ])
    path = unquote(match[2][:MAX_READ])
    return domain_features("link", host) + word_features("path", path, MAX_PATH_WORDS)
