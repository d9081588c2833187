"""S/MIME: a message within its signature, which is not verified."""

from collections.abc import Iterator

from asn1crypto import pem
from asn1crypto.cms import ContentInfo

from advgame.data.mail.attachments.extract import Allowance, Extract, Unread
from advgame.data.mail.attachments.formats import HEAD
from advgame.data.sources import looks_like_mail

SEQUENCE = 0x30  # how the binary form begins


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield the message that has been signed. A signature beside its message holds none."""
    envelope = ContentInfo.load(pem.unarmor(content)[2] if content[0] != SEQUENCE else content)
    if envelope["content_type"].native != "signed_data":
        yield Extract(unread=Unread.ENCRYPTED)
        return
    message = envelope["content"]["encap_content_info"]["content"].native
    if message:
        if not looks_like_mail(message[:HEAD]):  # a signed file, such as invoice.pdf.p7m
            message = b"Content-Type: application/octet-stream\n\n" + message
        yield Extract(message=message.decode("latin-1"))
