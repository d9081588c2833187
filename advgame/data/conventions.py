"""The points on which versions of the reader differ. The defaults are those of the latest."""

from collections.abc import Callable
from dataclasses import dataclass

from webencodings import Encoding

from advgame.data.mail import charsets, senders
from advgame.data.mail.headers import Headers
from advgame.data.text import folding, links


@dataclass(frozen=True)
class Conventions:
    """Each function is explained where its default is defined.

    Attributes:
        opens_files: Attachments are read whatever their declared type.
        follows_browsers: HTML has a base, links in forms, and any amount of unclosed formatting.
    """

    cleaned: Callable[[str], str] = folding.cleaned
    links_in: Callable[[folding.Folded], list[str]] = links.links_in
    link_features: Callable[[str], tuple[str, ...]] = links.link_features
    domain_features: Callable[[str, str], tuple[str, ...]] = links.domain_features
    name_and_domain: Callable[..., tuple[str, str]] = senders.name_and_domain
    authentication_results: Callable[[Headers], dict[str, str]] = senders.authentication_results
    encoding_of: Callable[[str], Encoding | None] = charsets.encoding_of
    opens_files: bool = True
    follows_browsers: bool = True

    def decode(self, raw: bytes, charset: str | None = None) -> str:
        return charsets.decode(raw, charset, self.encoding_of)

    def decode_literally(self, raw: bytes, charset: str | None = None) -> str:
        return charsets.decode_literally(raw, charset, self.encoding_of)


LATEST = Conventions()
