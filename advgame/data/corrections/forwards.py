"""Finds the spam within a report that a user has forwarded."""

from advgame.data.mail.message import check_size, from_first_header, without_wrapping
from advgame.data.mail.mime import Part, parse_mime
from advgame.data.mail.transfer import decoded
from advgame.data.sources import MIB, looks_like_mail


def reported_messages(raw: bytes) -> list[bytes]:
    """Return the messages that are attached to one, or else that one itself.

    The forwarder's own words and address must not be learnt as spam.
    """
    check_size(raw)
    message = from_first_header(without_wrapping(raw))
    if not looks_like_mail(message[:MIB]):
        return [raw]
    return _attached_to(parse_mime(message)[0]) or [raw]


def _attached_to(part: Part) -> list[bytes]:
    if part.media_type == "multipart/report":  # a bounce, which returns the user's own message
        return []
    if part.media_type.startswith("multipart/"):
        return [each for child in part.children for each in _attached_to(child)]
    names = (part.disposition.parameters.get("filename"), part.content_type.parameters.get("name"))
    if not (part.is_message or any(name and name.lower().endswith(b".eml") for name in names)):
        return []
    content = decoded(bytes(part.body), part.encoding)
    return [content] if looks_like_mail(content[:MIB]) else []
