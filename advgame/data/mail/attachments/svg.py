"""SVG drawings, which a browser opens as it does a page."""

import gzip
import io
import re
from collections.abc import Iterator

from advgame.data.mail.attachments.extract import Allowance, Extract, Unread
from advgame.data.mail.attachments.markup import MarkupReader
from advgame.data.mail.page import GAP, HIDDEN, POSSIBLY_HIDDEN, SHOWN

WITH_TEXT = ("text", "foreignObject", "textArea", "flowRoot")
NEVER_SHOWN = ("script", "style", "metadata", "desc", "title")
SHOWN_IF_USED = ("defs", "symbol", "clipPath", "mask", "pattern")
WITHIN_A_LINE = ("a", "b", "i", "em", "font", "span", "strong", "tspan", "u")
LINKS = {"a": "href", "form": "action", "iframe": "src"}
UNREAD = {"script": Unread.SCRIPT, "image": Unread.IMAGE}

_HIDING = re.compile(r"\bdisplay:none|visibility:hidden|\b(?:opacity|font-size):0(?![.\d])")


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield a drawing's text and links."""
    file = io.BytesIO(content.lstrip())
    is_packed = content.startswith(b"\x1f\x8b")
    return _Drawing().read(gzip.GzipFile(fileobj=file) if is_packed else file, allowance)


class _Drawing(MarkupReader):
    def __init__(self) -> None:
        super().__init__()
        # For each open element: whether its characters are drawn, and their concealment.
        self._looks = [(False, SHOWN)]

    def enter(self, name: str, attributes: dict[str, str]) -> None:
        is_drawn, concealment = self._looks[-1]
        styles = ";".join(f"{key}:{value}" for key, value in attributes.items())
        if _HIDING.search(styles.replace(" ", "")):
            concealment |= HIDDEN
        if name in SHOWN_IF_USED:
            concealment |= POSSIBLY_HIDDEN
        is_drawn = (is_drawn or name in WITH_TEXT) and name not in NEVER_SHOWN
        self._looks.append((is_drawn, concealment))
        if is_drawn and (name not in WITHIN_A_LINE or attributes.keys() & {"x", "y", "dx", "dy"}):
            self.write("", concealment | GAP)  # a new place may begin a word, or go on with one
        if address := attributes.get(LINKS.get(name, "")):
            self.extract.links.append(address)
        self.extract.unread = UNREAD.get(name, self.extract.unread)
        if "onload" in attributes:
            self.extract.unread = Unread.SCRIPT

    def leave(self, name: str) -> None:
        self._looks.pop()

    def text(self, text: str) -> None:
        is_drawn, concealment = self._looks[-1]
        if is_drawn:
            self.write(text, concealment)
