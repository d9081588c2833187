"""What a link says: its host as a browser reads it, its path, and where it redirects."""

import base64
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from urllib.parse import unquote

import ada_url
from publicsuffixlist import PublicSuffixList

from advgame.data.text.evidence import CACHED_VALUES, IP_ADDRESS, feature, word_features
from advgame.data.text.folding import Folded

MAX_READ = 500  # characters of a path
MAX_PATH_WORDS = 8
MAX_HOST_LENGTH = 253  # as in DNS
MAX_CACHED_LENGTH = 2000
MAX_TARGETS = 3  # of one redirect
MAX_REDIRECTS = 4  # within one another
WEB_SCHEMES = ("http:", "https:", "ftp:")

# The links that a mail client makes of plain text: a start, any user's name, a host and a path.
_IN_TEXT = re.compile(
    r"[hHwW](?i:(?<=h)ttps?://|(?<=w)ww\.)"
    r"""(?:[^\s<>"'/?#@]{0,200}@)*+[^\s<>"'/?#,;(){}|*!、。「」]+(?:[/?#][^\s<>"']*)?"""
)
_SCHEME = re.compile(r"[\0- ]*[a-zA-Z][a-zA-Z\d+\t\r\n-]*:")
_BARE_HOST = re.compile(r"\s*(?:[/\\]{2}|[^\s/\\?#.。．]+[.。．][^\s/\\?#])")
# An address within another: as it is, in base64, by Proofpoint's second scheme, or in an AMP cache.
_TARGET = re.compile(
    r"(?P<plain>(?i:https?:[/\\]|(?<==)(?://|www\.))[^&]+)"
    r"|(?P<base64>aHR0c[\w+/-]{8,})"
    r"|(?P<proofpoint>https?-3A__[^&]+)"
    r"|/amp/(?:s/)?(?P<amp>[\w-]+\.[\w.-]+/[^&]*)"
)


def links_in(text: Folded) -> list[str]:
    """Return the web addresses that a text spells out, without the punctuation after them."""
    found = _IN_TEXT.findall(text.visible)
    return [link.rstrip(".,;:!?)}" if "[" in link else ".,;:!?)}]") for link in found]


def resolved(address: str, base: str) -> str:
    """Return the address of a link in a page that has a `<base>`."""
    try:
        return ada_url.join_url(base, address)
    except ValueError:
        return address


def link_features(address: str) -> tuple[str, ...]:
    """Return the features of a web address, and none for a link of another kind."""
    return _cached_features(address) if len(address) <= MAX_CACHED_LENGTH else _features(address)


def _features(address: str, redirects_left: int = MAX_REDIRECTS) -> tuple[str, ...]:
    if not _SCHEME.match(address):
        if not _BARE_HOST.match(address):
            return ()
        address = f"http://{address.strip()}"  # as mail clients complete it
    try:
        url = ada_url.parse_url(address, ("protocol", "hostname", "pathname", "search", "hash"))
    except ValueError:
        return ()
    if url["protocol"] not in WEB_SCHEMES:
        return ()
    features = _host_features("link", url["hostname"])
    features += word_features("path", unquote(url["pathname"][:MAX_READ]), MAX_PATH_WORDS)
    if redirects_left:
        for target in islice(_targets(url["pathname"] + url["search"] + url["hash"]), MAX_TARGETS):
            features += _features(target, redirects_left - 1)
    return features


_cached_features = lru_cache(CACHED_VALUES)(_features)


def _targets(rest: str) -> Iterator[str]:
    """Yield the addresses that stand after a link's host. None is ever fetched."""
    for clause in rest.split("&"):  # before unquoting, since a target has clauses of its own
        for _ in range(MAX_REDIRECTS):  # some redirects quote twice
            clause = unquote(clause)
            if (match := _TARGET.search(clause)) or "%" not in clause:
                break
        if match is None:
            continue
        if match["base64"]:
            digits = match["base64"][: len(match["base64"]) - (len(match["base64"]) % 4 == 1)]
            yield base64.urlsafe_b64decode(digits.encode() + b"==").decode(errors="replace")
        elif match["proofpoint"]:
            yield unquote(match["proofpoint"].translate(str.maketrans("-_", "%/")))
        else:
            yield clause[match.start(match.lastgroup or 0) :].partition("__;")[0]


def canonical_host(host: str) -> str:
    """Return a host in the form that a browser looks up, or nothing if it would refuse it."""
    literal = host.strip("[]").lower().removeprefix("ipv6:")  # as an address of mail has it
    try:
        url = ada_url.parse_url(f"http://[{literal}]" if ":" in literal else f"http://{literal}")
    except ValueError:
        return ""
    return url["hostname"].rstrip(".")


def domain_features(group: str, host: str) -> tuple[str, ...]:
    """Return features for a host's endings, such as ".uk" and ".co.uk", and for its domain."""
    return _host_features(group, canonical_host(host))


def _host_features(group: str, host: str) -> tuple[str, ...]:
    return _cached_host_features(group, host[-MAX_HOST_LENGTH:].strip("."))


@lru_cache(CACHED_VALUES)
def _cached_host_features(group: str, host: str) -> tuple[str, ...]:
    labels = host.split(".")
    if host.endswith("]") or labels[-1].isdigit():
        return (feature(group, IP_ADDRESS),)
    if not host:
        return ()
    suffix = _public_suffixes().publicsuffix(host) or labels[-1]
    # The owner's domain, and one label below it. Further ones are often made up for each message.
    n_public = suffix.count(".") + 1
    lengths = range(min(n_public + 1, max(2, len(labels))), min(n_public + 2, len(labels)) + 1)
    domains = [".".join(labels[-length:]) for length in lengths]
    names = dict.fromkeys((f".{labels[-1]}", f".{suffix}", *domains))
    return tuple(feature(group, name) for name in names)


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()
