"""Word, Excel and PowerPoint files, and LibreOffice's: each is a zip archive of XML parts."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import cast
from xml.parsers.expat import ExpatError

from advgame.data.mail.attachments.extract import Allowance, Extract, Unread
from advgame.data.mail.attachments.markup import MarkupReader
from advgame.data.mail.charsets import decode
from advgame.data.mail.page import HIDDEN, SHOWN

# The root elements of parts that show nothing. They may be far larger than the text.
SETTINGS = ("styles", "styleSheet", "theme", "settings", "numbering", "sldMaster", "sldLayout")
BREAKS = ("p", "h", "si", "c", "br", "cr", "tab", "s", "line-break")
FORMULAS = ("instrText", "f")
ENCRYPTED_FLAG = 1

_HYPERLINK = re.compile(r'HYPERLINK\W*?"([^"]+)"(?:\s*[,;]\s*"([^"]*)")?', re.IGNORECASE)


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield the text and the links of each part. Any other archive is not read."""
    has_text = False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if any(member.flag_bits & ENCRYPTED_FLAG for member in members):
            yield Extract(unread=Unread.ENCRYPTED)
            return
        if {"[content_types].xml", "content.xml"}.isdisjoint(m.filename.lower() for m in members):
            yield Extract(unread=Unread.OTHER)
            return
        # A part may have any name. The smallest come first, so that a huge sheet hides no text.
        for member in sorted(members, key=lambda each: each.file_size):
            if member.filename.lower().endswith((".htm", ".html")):  # which Word shows in place
                allowance.spend(unpacked=member.file_size)
                has_text = True
                yield Extract(html=decode(archive.read(member)))
                continue
            with suppress(ExpatError, zipfile.BadZipFile), archive.open(member) as file:
                for extract in _Part().read(cast(io.BufferedIOBase, file), allowance):
                    has_text |= any(text.strip() for text, _ in extract.pieces)
                    yield extract
    if not has_text:
        yield Extract(unread=Unread.IMAGE)


class _Part(MarkupReader):
    def __init__(self) -> None:
        super().__init__()
        self._concealment = SHOWN  # of the present run of text
        self._is_string_cell = False
        self._is_open_document = False
        self._formula: list[str] = []

    def enter(self, name: str, attributes: dict[str, str]) -> None:
        if len(self.path) == 1:
            self.is_done = name in SETTINGS
            self._is_open_document = name == "document-content"
        elif name == "r":
            self._concealment = SHOWN
        elif name == "vanish" and attributes.get("val") not in ("0", "false", "off"):
            self._concealment = HIDDEN
        elif name == "c":
            self._is_string_cell = attributes.get("t") == "str"
        elif name == "fldSimple":
            self._formula.append(attributes.get("instr", ""))
        elif name == "Relationship" and attributes.get("TargetMode") == "External":
            if not attributes.get("Type", "").endswith("/image"):
                self.extract.links.append(attributes.get("Target", ""))
        elif name == "a" and "href" in attributes:
            self.extract.links.append(attributes["href"])

    def leave(self, name: str) -> None:
        if name not in BREAKS:
            return
        if name in ("p", "c"):
            self._end_formula()
        if self.extract.pieces and self.extract.pieces[-1][0] != "\n":
            self.write("\n")

    def _end_formula(self) -> None:
        for address, label in _HYPERLINK.findall("".join(self._formula)):
            self.extract.links.append(address)
            self.write(f" {label}")
        self._formula.clear()

    def text(self, text: str) -> None:
        name = self.path[-1]
        if self.is_done:
            return
        if name == "t" or (name == "v" and self._is_string_cell) or self._is_open_document:
            self.write(text, self._concealment)
        elif name in FORMULAS:
            self._formula.append(text)
