"""Who has sent a message: the address that a mail client shows, and what our server has checked."""

import re
from collections.abc import Iterator
from itertools import chain

from advgame.data.mail.charsets import Decoder
from advgame.data.mail.headers import Headers, header_text, split_at_semicolons, split_comments
from advgame.data.text.links import canonical_host

AUTHENTICATIONS = ("spf", "dkim", "dmarc")
MAX_MAILBOXES = 20_000  # bytes. A long name must not push the address out

RESULT = re.compile(rb"\s*(\w+)(?:/\d+)?\s*=\s*(\w{1,20})")  # such as "dkim=pass"
# Where an address cannot be: within quotes, or within an encoded word.
_OPAQUE = re.compile(rb'"(?:[^"\\]++|\\.)*+"|=\?[^?\s]{1,60}\?[bBqQ]\?[^?]*\?=', re.DOTALL)
_IN_BRACKETS = re.compile(rb"<[^<>]*@\s*([^<>@\s]+)\s*(?:>|$)")
_BARE = re.compile(rb"(?<![^\s<>,;:])[^\s<>,;:@]*+@\s*(\[[^]]*\]|[^\s<>,;@\"]+)")
_FIRST_OF_SEVERAL = re.compile(rb"[^@]*+@[^,<]*+(?=,)")
_PROPERTY = re.compile(rb'(?<!\S)([\w.-]++)\s*=\s*((?:"(?:[^"\\]|\\.)*+"|[^\s"])++)(?!\S)')
_IDENTITIES = {
    b"dmarc": (b"header.from",),
    b"dkim": (b"header.d", b"header.i"),
    b"spf": (b"smtp.mailfrom",),
}
# A hop within our own server: Postfix's sendmail, or Dovecot's LMTP. Neither has a sender's words.
_LOCAL_HOP = re.compile(rb"by |from \S+\s+by \S+ with LMTP\b")
# iCloud writes a header for each check, under names such as dkim-verifier.icloud.com.
_CHECKS_OWN_LABEL = re.compile(rb"^(?:spf|dkim|dmarc|arc|bimi)[\w-]*\.")


def name_and_domain(mailbox: bytes, charset: str | None, decoder: Decoder) -> tuple[str, str]:
    """Split `Pat <pat@example.org>`. An address in the name or in a comment is only text."""
    text, comments = split_comments(mailbox)
    masked = _OPAQUE.sub(lambda match: b"x" * len(match[0]), text)
    if first := _FIRST_OF_SEVERAL.match(masked):
        text, masked = text[: first.end()], first[0]
    addresses = list(_IN_BRACKETS.finditer(masked))[-1:] or list(_BARE.finditer(masked))[:1]
    if not addresses:
        return header_text(text.strip() or comments, charset, decoder), ""
    [address] = addresses
    name = (text[: address.start()] + text[address.end() :]).strip() or comments
    domain = decoder(text[address.start(1) : address.end(1)], charset)
    return header_text(name, charset, decoder), canonical_host(domain)


def addresses_in(value: bytes) -> list[str]:
    """Return every address of a header that is outside its quotes and comments, in lower case."""
    text = _OPAQUE.sub(b'""', split_comments(value[:MAX_MAILBOXES])[0])
    addresses = []
    for mailbox in text.split(b","):
        for match in list(_IN_BRACKETS.finditer(mailbox)) or _BARE.finditer(mailbox):
            user = match[0].rpartition(b"@")[0].strip(b"< \t").decode(errors="replace").lower()
            addresses.append(f"{user}@{canonical_host(match[1].decode(errors='replace'))}")
    return addresses


def authenticated_domains(headers: Headers) -> list[str]:
    """Return the domains that our own server has found to be behind a message.

    Its results must stand above the `Received` by which the message came in. If our server has
    written none, a forged one would stand below that.
    """
    hops = iter(headers.all("received"))
    for name in headers.names:
        if name == "authentication-results":
            break
        if name == "received" and not _LOCAL_HOP.match(next(hops)):
            return []
    clauses = list(chain.from_iterable(_own_results(headers)))
    if _results_of(clauses).get("dmarc") == "fail":  # the domain's owner disowns the message
        return []
    return list(filter(None, map(_passed_domain, clauses)))


def _passed_domain(clause: bytes) -> str | None:
    result = RESULT.match(clause)
    if result is None or result[2].lower() != b"pass":
        return None
    for name, value in _PROPERTY.findall(clause):  # in turn, so that none is found within another
        if name.lower() in _IDENTITIES.get(result[1].lower(), ()):
            return canonical_host(value.rpartition(b"@")[2].strip(b'"').decode("latin-1"))
    return None


def authentication_results(headers: Headers) -> dict[str, str]:
    """Return the results that the topmost server has recorded. The sender may forge any other."""
    results: dict[str, str] = {}
    for clauses in _own_results(headers):
        recorded = _results_of(clauses)
        results = recorded | results
        if recorded.get("dkim") == "pass" and _CHECKS_OWN_LABEL.match(clauses[0].strip().lower()):
            results["dkim"] = "pass"
    if "received-spf" in headers.values and _is_spf_our_own(headers):
        results = _results_of([b"spf=" + headers.first("received-spf")]) | results
    return {method: results[method] for method in AUTHENTICATIONS if method in results}


def _own_results(headers: Headers) -> Iterator[list[bytes]]:
    """Yield the clauses of each header that the topmost server has written."""
    own_server = None
    for header in _in_one_hop(headers):
        clauses = split_at_semicolons(header)
        server = _CHECKS_OWN_LABEL.sub(b"*.", clauses[0].strip().lower())
        if own_server not in (None, server):
            return
        own_server = server
        yield clauses


def _in_one_hop(headers: Headers) -> list[bytes]:
    """Return the topmost `Authentication-Results`, down to the next `Received`."""
    values = headers.all("authentication-results")
    if not values:
        return []
    names = [*headers.names[headers.names.index("authentication-results") :], "received"]
    return values[: names[: names.index("received")].count("authentication-results")]


def _results_of(clauses: list[bytes]) -> dict[str, str]:
    """Of a message's several signatures, one that holds is enough."""
    results: dict[str, str] = {}
    for match in filter(None, map(RESULT.match, clauses)):
        method, result = (part.decode().lower() for part in match.groups())
        if method not in results or (method, result) == ("dkim", "pass"):
            results[method] = result
    return results


def _is_spf_our_own(headers: Headers) -> bool:
    """What stands above a header of our server cannot be the sender's."""
    names = headers.names
    ours = [names.index(name) for name in ("received", "authentication-results") if name in names]
    return names.index("received-spf") < max(ours, default=0)
