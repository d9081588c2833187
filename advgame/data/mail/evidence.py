"""What a message's headers and attachments say, as groups of features."""

import re

from advgame.data.conventions import Conventions
from advgame.data.mail.headers import Headers, header_text
from advgame.data.mail.senders import MAX_MAILBOXES
from advgame.data.text.evidence import feature, word_features

MAX_READ = 2000  # bytes of a name
MAX_WORDS = 8  # of a name
MAX_VALUE_LENGTH = 80

_EXTENSION = re.compile(r"\.(\w{1,10})\s*$")


def header_features(headers: Headers, charset: str | None, conventions: Conventions) -> list[str]:
    """Return the features of the groups "sender", "reply-to", "mailer" and "auth"."""

    def text(name: str) -> str:
        return header_text(headers.first(name)[:MAX_READ], charset, conventions.decode)

    def mailbox(name: str) -> tuple[str, str]:
        value = headers.first(name)[:MAX_MAILBOXES]
        return (
            conventions.name_and_domain(value, charset, conventions.decode) if value else ("", "")
        )

    sender_name, sender_domain = mailbox("from")
    _, reply_domain = mailbox("reply-to")
    features = list(word_features("sender", sender_name[:MAX_READ], MAX_WORDS))
    features += conventions.domain_features("sender", sender_domain)
    if reply_domain:
        relation = "(the sender's domain)" if reply_domain == sender_domain else "(another domain)"
        features.append(feature("reply-to", relation))
        features += conventions.domain_features("reply-to", reply_domain)
    features += word_features("mailer", text("x-mailer") or text("user-agent"), MAX_WORDS)
    results = conventions.authentication_results(headers)
    return features + [feature("auth", f"{method}={result}") for method, result in results.items()]


def attachment_features(media_type: str, file_name: str) -> list[str]:
    """Return the features of the group "attachment": the type, the extension and the name."""
    name = file_name[-MAX_READ:]
    features = [feature("attachment", media_type[:MAX_VALUE_LENGTH])]
    extension = _EXTENSION.search(name)
    if extension is not None:
        features.append(feature("attachment", f".{extension[1].lower()}"))
        name = name[: extension.start()]
    return [*features, *word_features("attachment", name, MAX_WORDS)]
