"""What a link says: its host as a browser reads it, its path, and where it redirects."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from urllib.parse import unquote

import ada_url
from publicsuffixlist import PublicSuffixList

from advgame.data.mail.transfer import from_base64
from advgame.data.text.evidence import CACHED_VALUES, IP_ADDRESS, feature, word_features
from advgame.data.text.folding import Folded

MAX_READ = 500  # characters of a path
MAX_PATH_WORDS = 8
MAX_HOST_LENGTH = 253  # as in DNS
MAX_CACHED_LENGTH = 2000
MAX_TARGETS = 10  # of one redirect
MAX_REDIRECTS = 4  # within one another

# The links that a mail client makes of plain text: a start, any user's name, a host and a path.
_IN_TEXT = re.compile(
    r"[hHwW](?i:(?<=h)ttps?://|(?<=w)ww\.)"
    r"""(?:[^\s<>"'/?#@]{0,200}@)*+[^\s<>"'/?#,;(){}|*!、。「」]+(?:[/?#][^\s<>"']*)?"""
)
_NORMALISED = re.compile(
    r"(?:https?|ftp)://(?:[^/@]*@)?(?P<host>\[[^]]*\]|[^/:]*)[:\d]*(?P<path>[^?#]*)(?P<rest>.*)"
)
_SCHEME = re.compile(r"[\0- ]*[a-zA-Z][a-zA-Z\d+\t\r\n-]*:")
_BARE_HOST = re.compile(r"\s*(?:[/\\]{2}|[^\s/\\?#.。．]+[.。．][^\s/\\?#])")
_FILE_NAME = re.compile(r"[^/\\?#]*\.(?:s?html?|php|aspx?|pdf|gif|jpe?g|png)(?:[?#]|$)")
_MAY_HAVE_TARGET = re.compile(r"[%=:]|aHR0c|-3A|/amp/|/s/")
# An address within another: as it is, in base64, by Proofpoint's second scheme, or in an AMP cache.
_TARGET = re.compile(
    r"(?P<plain>(?i:https?:|(?<==)(?://|www\.))[^&]+)"
    r"|(?P<base64>aHR0c[\w+/-]{8,})"
    r"|(?P<proofpoint>https?-3A__[^&]+)"
    r"|/(?:amp/(?:s/)?|[cv]/s/)(?P<amp>[\w-]+\.[^&]+)"
)


def links_in(text: Folded) -> list[str]:
    """Return the web addresses that a text spells out, without the punctuation after them."""
    links = _IN_TEXT.findall(text.visible)
    return [link.rstrip(".,;:!?)}" if "[" in link else ".,;:!?)}]") for link in links]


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
        if not _BARE_HOST.match(address) or _FILE_NAME.match(address):
            return ()
        address = f"http://{address.strip()}"  # as mail clients complete it
    url = _parsed(address)
    if url is None:
        return ()
    features = domain_features("link", url["host"][-MAX_HOST_LENGTH:])
    features += word_features("path", unquote(url["path"][:MAX_READ]), MAX_PATH_WORDS)
    if redirects_left:
        for target in islice(_targets(url["path"] + url["rest"]), MAX_TARGETS):
            features += _features(target, redirects_left - 1)
    return features


_cached_features = lru_cache(CACHED_VALUES)(_features)


def _targets(rest: str) -> Iterator[str]:
    """Yield the addresses that stand after a link's host. None is ever fetched."""
    if not _MAY_HAVE_TARGET.search(rest):
        return
    for clause in rest.split("&"):  # before unquoting, since a target has clauses of its own
        for _ in range(MAX_REDIRECTS):  # some redirects quote twice
            clause = unquote(clause)
            if (match := _TARGET.search(clause)) or "%" not in clause:
                break
        if match is None:
            continue
        if match["base64"]:
            digits = match["base64"].replace("-", "+").replace("_", "/")
            yield from_base64(digits.encode()).decode(errors="replace")
        elif match["proofpoint"]:
            yield unquote(match["proofpoint"].translate(str.maketrans("-_", "%/")))
        else:
            yield clause[match.start(match.lastgroup or 0) :].partition("__;")[0]


def _parsed(address: str) -> re.Match[str] | None:
    """Return the parts of a web address, unless a browser would refuse it."""
    try:
        return _NORMALISED.match(ada_url.normalize_url(address))
    except ValueError:
        return None


def canonical_host(host: str) -> str:
    """Return a host in the form that a browser looks up, or nothing if it would refuse it."""
    literal = host.strip("[]").lower().removeprefix("ipv6:")  # as an address of mail has it
    url = _parsed(f"http://[{literal}]" if ":" in literal else f"http://{literal}")
    return "" if url is None else url["host"][-MAX_HOST_LENGTH:].strip(".")


@lru_cache(CACHED_VALUES)
def domain_features(group: str, host: str) -> tuple[str, ...]:
    """Return features for a canonical host: its endings, such as ".co.uk", and its domain."""
    labels = host.strip(".").split(".")
    if host.endswith("]") or labels[-1].isdigit():
        return (feature(group, IP_ADDRESS),)
    if not labels[-1]:
        return ()
    n_public = _n_public_labels(host)
    # The owner's domain, and one label below it. Further ones are often made up for each message.
    lengths = range(min(n_public + 1, max(2, len(labels))), min(n_public + 2, len(labels)) + 1)
    endings = (f".{'.'.join(labels[-length:])}" for length in (1, n_public))
    domains = (".".join(labels[-length:]) for length in lengths)
    return tuple(feature(group, name) for name in dict.fromkeys((*endings, *domains)))


def owners_domain(host: str) -> str:
    """Return the part of a canonical host that its owner has registered."""
    return ".".join(host.split(".")[-_n_public_labels(host) - 1 :])


def _n_public_labels(host: str) -> int:
    in_unicode = ada_url.idna.decode(host) if "xn--" in host else host
    return (_public_suffixes().publicsuffix(in_unicode) or "").count(".") + 1


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)  # which loads in a third of the time
