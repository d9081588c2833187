"""The senders whose mail an administrator lets through or flags, whatever it says."""

import re
from dataclasses import dataclass
from pathlib import Path

from advgame.data.mail.headers import Headers, end_of_headers
from advgame.data.mail.message import from_first_header, without_wrapping
from advgame.data.mail.senders import addresses_in, authenticated_domains
from advgame.data.text.links import canonical_host, owners_domain
from advgame.errors import InputError

ALLOWED = "allowed"
BLOCKED = "blocked"
MAX_HEADERS = 2**20  # bytes

_ENTRY = re.compile(
    r"(?:\*?@|\*?\.|(?P<user>[^\s@<>,*]+)@)?(?P<domain>[^\s@<>,;/:*]+\.[^\s@<>,;/:*]+)"
)


@dataclass(frozen=True)
class SenderLists:
    """Each list has addresses, and domains that stand for all addresses at or below them."""

    allowed: frozenset[str] = frozenset()
    blocked: frozenset[str] = frozenset()

    @classmethod
    def read(cls, allow: Path | None, block: Path | None) -> "SenderLists":
        return cls(_entries(allow), _entries(block))

    def listing(self, raw: bytes) -> str | None:
        """Return `BLOCKED`, `ALLOWED` or None. Anyone can write a `From`, so that is not enough."""
        if not (self.allowed or self.blocked):
            return None
        message = from_first_header(without_wrapping(raw))[:MAX_HEADERS]
        headers = Headers.parse(message[: end_of_headers(message, 0, len(message))])
        senders = [each for value in headers.all("from") for each in addresses_in(value)]
        if any(_is_among(sender, self.blocked) for sender in senders):
            return BLOCKED
        if len(senders) != 1 or not _is_among(senders[0], self.allowed):
            return None
        proven = set(map(owners_domain, authenticated_domains(headers)))
        return ALLOWED if owners_domain(senders[0].rpartition("@")[2]) in proven else None


def _is_among(address: str, entries: frozenset[str]) -> bool:
    labels = address.rpartition("@")[2].split(".")
    domains = (".".join(labels[start:]) for start in range(len(labels)))
    return not entries.isdisjoint([address, *domains])


def _entries(file: Path | None) -> frozenset[str]:
    if file is None:
        return frozenset()
    entries = set()
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        text = line.partition("#")[0].strip()
        if not text:
            continue
        entry = _ENTRY.fullmatch(text.rpartition("<")[2].removesuffix(">"))
        domain = "" if entry is None else canonical_host(entry["domain"])
        if entry is None or not domain:
            raise InputError(f"{file}, line {number}: {text[:80]!r} is no address and no domain")
        entries.add(f"{entry['user'].lower()}@{domain}" if entry["user"] else domain)
    return frozenset(entries)
