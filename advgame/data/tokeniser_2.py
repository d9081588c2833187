"""Where tokeniser 2 differs from the latest. Stored models rest on this, so it never changes."""

import re
from functools import lru_cache
from urllib.parse import unquote

import webencodings

from advgame.data.conventions import Conventions
from advgame.data.mail.charsets import Decoder
from advgame.data.mail.headers import Headers, header_text, split_at_semicolons
from advgame.data.mail.senders import AUTHENTICATIONS, RESULT
from advgame.data.text.evidence import CACHED_VALUES, IP_ADDRESS, feature, word_features
from advgame.data.text.folding import Folded
from advgame.data.text.spelt_out import JOINED

_IN_TEXT = re.compile(r"""(?:https?://|www\.)[^\s<>"']+""")
_WEB_LINK = re.compile(r"(?:https?:[/\\]*|//|(?=www\.))(?:[^/\\?#]*@)?([^/\\?#:]+)[:\d]*([^?#]*)")
_ADDRESS = re.compile(r"""[^\s<>()",;@]*@([^\s<>()",;@]+)""")


def _links_in(folded: Folded) -> list[str]:
    return _IN_TEXT.findall(folded.text.replace(JOINED, ""))


def _link_features(address: str) -> tuple[str, ...]:
    match = _WEB_LINK.match(re.sub(r"[\t\r\n]", "", address).strip().lower())
    if match is None:
        return ()
    host, path = (unquote(part[:500]) for part in match.groups())
    return _domain_features("link", host) + word_features("path", path, limit=8)


@lru_cache(CACHED_VALUES)
def _domain_features(group: str, host: str) -> tuple[str, ...]:
    labels = [label[:63] for label in re.findall(r"[\w-]+", host.lower())]
    if not labels:
        return ()
    if labels[-1].isdigit() or labels[-1].startswith("0x"):
        return (feature(group, IP_ADDRESS),)
    domains = [".".join(labels[-length:]) for length in (2, 3) if length <= len(labels)]
    return tuple(feature(group, name) for name in (f".{labels[-1]}", *domains))


def _name_and_domain(mailbox: bytes, charset: str | None, decoder: Decoder) -> tuple[str, str]:
    text = header_text(mailbox[:2000], charset, decoder)
    addresses = list(_ADDRESS.finditer(text))
    if not addresses:
        return text, ""
    last = addresses[-1]
    return text[: last.start()] + text[last.end() :], last[1].lower()


def _authentication_results(headers: Headers) -> dict[str, str]:
    clauses: list[bytes] = []
    for header in map(split_at_semicolons, headers.all("authentication-results")):
        if clauses and clauses[0].strip().lower() != header[0].strip().lower():
            break
        clauses += header
    results: dict[str, str] = {}
    for match in filter(
        None, map(RESULT.match, [*clauses, b"spf=" + headers.first("received-spf")])
    ):
        results.setdefault(match[1].decode().lower(), match[2].decode().lower())
    return {method: results[method] for method in AUTHENTICATIONS if method in results}


CONVENTIONS = Conventions(
    cleaned=str,
    links_in=_links_in,
    link_features=_link_features,
    domain_features=_domain_features,
    name_and_domain=_name_and_domain,
    authentication_results=_authentication_results,
    encoding_of=webencodings.lookup,
    opens_files=False,
    follows_browsers=False,
)
