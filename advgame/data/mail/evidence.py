"""What a message's headers and attachments say, as groups of features."""

import re

from advgame.data.mail.headers import Headers, header_text, split_at_semicolons
from advgame.data.mail.mime import Part
from advgame.data.text.evidence import domain_features, feature, word_features

MAX_READ = 2000  # bytes of a header
MAX_WORDS = 8  # of a name
MAX_VALUE_LENGTH = 80
AUTHENTICATIONS = ("spf", "dkim", "dmarc")

_ADDRESS = re.compile(r"""[^\s<>()",;@]*@([^\s<>()",;@]+)""")
_RESULT = re.compile(rb"\s*(\w+)(?:/\d+)?\s*=\s*(\w{1,20})")  # such as "dkim=pass"
_EXTENSION = re.compile(r"\.(\w{1,10})\s*$")


def header_features(headers: Headers, charset: str | None) -> list[str]:
    """Return the features of the groups "sender", "reply-to", "mailer" and "auth"."""

    def text(name: str) -> str:
        return header_text(headers.first(name)[:MAX_READ], charset)

    sender_name, sender_domain = _name_and_domain(text("from"))
    _, reply_domain = _name_and_domain(text("reply-to"))
    features = list(word_features("sender", sender_name, MAX_WORDS))
    features += domain_features("sender", sender_domain)
    if reply_domain:
        relation = "(the sender's domain)" if reply_domain == sender_domain else "(another domain)"
        features += [feature("reply-to", relation), *domain_features("reply-to", reply_domain)]
    features += word_features("mailer", text("x-mailer") or text("user-agent"), MAX_WORDS)
    results = _authentication_results(headers)
    return features + [feature("auth", f"{method}={result}") for method, result in results.items()]


def attachment_features(part: Part) -> list[str]:
    """Return the features of the group "attachment": the type, the extension and the name."""
    name = part.file_name[-MAX_READ:]
    features = [feature("attachment", part.media_type[:MAX_VALUE_LENGTH])]
    extension = _EXTENSION.search(name)
    if extension is not None:
        features.append(feature("attachment", f".{extension[1].lower()}"))
        name = name[: extension.start()]
    return [*features, *word_features("attachment", name, MAX_WORDS)]


def _name_and_domain(mailbox: str) -> tuple[str, str]:
    """Split `Pat <pat@example.org>`. The last address counts, since a name may show another."""
    addresses = list(_ADDRESS.finditer(mailbox))
    if not addresses:
        return mailbox, ""
    address = addresses[-1]
    return mailbox[: address.start()] + mailbox[address.end() :], address[1].lower()


def _authentication_results(headers: Headers) -> dict[str, str]:
    """Return the topmost result of each check. Those of servers further out may be forged."""
    results: dict[str, str] = {}
    own_server = None
    for header in headers.all("authentication-results"):
        clauses = split_at_semicolons(header)
        server = clauses[0].strip().lower()
        if own_server not in (None, server):
            break
        own_server = server
        for match in filter(None, map(_RESULT.match, clauses)):
            results.setdefault(match[1].decode().lower(), match[2].decode().lower())
    received_spf = _RESULT.match(b"spf=" + headers.first("received-spf"))
    if received_spf is not None:
        results.setdefault("spf", received_spf[2].decode().lower())
    return {method: results[method] for method in AUTHENTICATIONS if method in results}
