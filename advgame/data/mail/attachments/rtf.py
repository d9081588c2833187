"""Rich Text files, which Word opens under its own extension too."""

import re
from collections.abc import Iterator

from striprtf.striprtf import rtf_to_text

from advgame.data.mail.attachments.extract import Allowance, Extract
from advgame.data.mail.page import SHOWN

_HYPERLINK = re.compile(r'HYPERLINK[\s{}]*"([^"]*)"')


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield a file's text and links."""
    source = content.decode("latin-1")
    text = rtf_to_text(_HYPERLINK.sub("", source), errors="replace")
    yield Extract([(text, SHOWN)], _HYPERLINK.findall(source))
