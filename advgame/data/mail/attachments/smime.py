"""S/MIME: a message within its signature, which is not verified."""

from collections.abc import Iterator

from asn1crypto.cms import ContentInfo

from advgame.data.mail.attachments.extract import Allowance, Extract, Unread


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield the message that has been signed. A signature beside its message holds none."""
    envelope = ContentInfo.load(content)
    if envelope["content_type"].native != "signed_data":
        yield Extract(unread=Unread.ENCRYPTED)
        return
    message = envelope["content"]["encap_content_info"]["content"].native
    if message:
        yield Extract(message=message.decode("latin-1"))
