"""Walks a parsed HTML document, and writes down its text and its links."""

import re
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from advgame.data.mail.html.attributes import (
    LINK_COLOUR,
    Attributes,
    implied_declarations,
    legacy_colour,
)
from advgame.data.mail.html.computed_style import BoxStyle, ComputedStyle, styled
from advgame.data.mail.html.declarations import inline_declarations
from advgame.data.mail.html.elements import (
    BLOCKS,
    CELLS,
    FALLBACKS,
    LINE_BREAKS,
    NEVER_TEXT,
    SOMETIMES_SHOWN,
)
from advgame.data.mail.html.limits import MarkupLimits
from advgame.data.mail.html.stylesheet import Matches, Stylesheet, element_keys
from advgame.data.mail.page import FAINT, GAP, POSSIBLY_HIDDEN, PROBABLY_HIDDEN, SHOWN, Page
from advgame.data.text.characters import END_OF_DIRECTION, RIGHT_TO_LEFT
from advgame.data.text.links import resolved
from advgame.errors import LimitError

NO_MATCHES = Matches()
MAX_FLOATED_JUNK = 3  # characters. Floating a few aside is a way to break up a word
PIXEL_SIZES = ("0", "1", "0px", "1px")
MAX_BASE = 2000  # characters, which every link repeats
_OTHER_LINKS = {"form": "action", "a": "xlink:href"}

_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,]\s*url\s*=\s*['"]?([^'"]+)""", re.IGNORECASE)
# Outlook shows what other clients take for a comment.
_FOR_OUTLOOK = re.compile(r"<!--\[if (?!!)[^\]]*\]>(.*)", re.DOTALL)


@dataclass(slots=True)
class _OpenElement:
    """An element whose children are being walked. `ending` is written after them."""

    node: LexborNode
    next_child: LexborNode | None
    look: ComputedStyle
    link: str | None = None
    ending: str = ""
    keys: Set[str] = frozenset()
    is_folded: bool = False
    is_row: bool = False
    has_gaps: bool = False


def render(html: str, limits: MarkupLimits) -> Page:
    """Return the text and the links of an HTML document."""
    try:
        return _Renderer(_parse(html, limits), limits).page
    except RecursionError as error:  # only the styles are parsed recursively
        raise LimitError(
            "the message's styles are nested beyond the limit", "HTML styles"
        ) from error


def _parse(html: str, limits: MarkupLimits) -> LexborHTMLParser:
    source = limits.checked(html).encode(errors="replace")
    return LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)


class _Renderer:
    def __init__(self, document: LexborHTMLParser, limits: MarkupLimits) -> None:
        self.page = Page()
        self._limits = limits
        self._sheet = Stylesheet()
        for style in document.tags("style"):
            self._sheet.add(style.text(), is_certain="media" not in style.attributes)
        self._ancestor_keys: Counter[str] = Counter()
        self._link_colour = LINK_COLOUR
        if document.root is not None:
            self._walk(document.root.parent or document.root)
        if limits.follows_browsers:
            self._resolve_links(document)

    def _resolve_links(self, document: LexborHTMLParser) -> None:
        """Add where the page sends its reader by itself, and apply its base."""
        links = self.page.links
        for meta in document.tags("meta"):
            if refresh := _REFRESH.match(meta.attributes.get("content") or ""):
                links.append((refresh[1], POSSIBLY_HIDDEN))
        bases = (base.attributes.get("href") for base in document.tags("base"))
        if base := next(filter(None, bases), None):
            base = base[:MAX_BASE]
            links[:] = [(resolved(address, base), shown) for address, shown in dict.fromkeys(links)]

    def _walk(self, root: LexborNode) -> None:
        stack = [_OpenElement(root, next_child=root.first_child, look=ComputedStyle())]
        while stack:
            parent = stack[-1]
            node = parent.next_child
            if node is None:
                self._leave(stack.pop())
                continue
            parent.next_child = node.next
            tag = node.tag or ""
            look = parent.look
            if parent.is_folded and tag != "summary":
                look = look.within(PROBABLY_HIDDEN)
            if tag == "-text":
                self._write(node.text_content or "", look.concealment, parent.link)
            elif tag == "-comment":
                self._write_comment(node, look)
            elif (
                node.is_element_node
                and tag not in NEVER_TEXT
                and not (tag == "title" and parent.node.tag == "head")
            ):
                stack.append(self._enter(node, tag.lower(), look, parent))

    def _enter(
        self, node: LexborNode, tag: str, around: ComputedStyle, parent: _OpenElement
    ) -> _OpenElement:
        link = parent.link
        attributes = node.attributes
        if tag == "body" and attributes.get("link"):
            self._link_colour = legacy_colour(str(attributes["link"]))
        keys = element_keys(tag, attributes) if self._sheet else frozenset()
        box = self._box(tag, attributes, keys, around)
        look = box.look
        if tag in FALLBACKS or (box.is_floated and _is_short(node)):
            look = look.within(PROBABLY_HIDDEN)
        elif tag in SOMETIMES_SHOWN:
            look = look.within(POSSIBLY_HIDDEN)
        if tag in ("a", "area"):
            link = attributes.get("href") or link
        if tag in _OTHER_LINKS and self._limits.follows_browsers:
            link = attributes.get(_OTHER_LINKS[tag]) or link
        element = _OpenElement(node, node.first_child, look, link, keys=keys)
        element.is_folded = tag == "details" and "open" not in attributes

        is_block = tag in BLOCKS if box.is_block is None else box.is_block
        element.is_row = box.is_row
        if tag in CELLS or parent.is_row or (not is_block and (box.is_spaced or tag == "img")):
            element.has_gaps = True
            self._write_gap(look)
        elif is_block or tag in LINE_BREAKS:
            element.ending = "\n"
            self._write_break("\n", look)
        if box.is_reversed:
            element.ending = END_OF_DIRECTION + element.ending
            self._write_break(RIGHT_TO_LEFT, look)
        if tag in ("img", "input", "area"):
            self._write_image(attributes, look, link)
        for key in keys:
            self._ancestor_keys[key] += 1
        return element

    def _leave(self, element: _OpenElement) -> None:
        if element.ending:
            self._write_break(element.ending, element.look)
        if element.has_gaps:
            self._write_gap(element.look)
        for key in element.keys:
            self._ancestor_keys[key] -= 1

    def _box(
        self, tag: str, attributes: Attributes, keys: Set[str], around: ComputedStyle
    ) -> BoxStyle:
        matches = self._sheet.matches(keys, self._ancestor_keys) if keys else NO_MATCHES
        declarations = implied_declarations(tag, attributes, self._link_colour) + matches.certain
        style = attributes.get("style")
        if style:
            declarations += inline_declarations(style)
        if not (declarations or matches.possible):
            return BoxStyle(around)
        return styled(around, declarations, matches.possible)

    def _write(self, text: str, concealment: int, link: str | None) -> None:
        if text.isspace():
            concealment &= ~FAINT  # a space has no colour
        elif link is not None:
            self.page.links.append((link, concealment))
        self.page.pieces.append((text.replace("\n", " "), concealment))

    def _write_gap(self, look: ComputedStyle) -> None:
        self.page.pieces.append(("", look.enclosure | GAP))

    def _write_break(self, text: str, look: ComputedStyle) -> None:
        """Even a block without a font's size or colour parts the words around it."""
        self.page.pieces.append((text, look.enclosure))

    def _write_image(self, attributes: Attributes, look: ComputedStyle, link: str | None) -> None:
        """An image shows its `alt` text while it is blocked, and a button its `value`."""
        is_pixel = attributes.get("width") in PIXEL_SIZES or attributes.get("height") in PIXEL_SIZES
        if is_pixel or attributes.get("type") == "hidden":
            return
        self.page.has_images |= "src" in attributes and look.enclosure == SHOWN
        label = attributes.get("alt") or attributes.get("value")
        if label:
            self._write(f" {label} ", look.concealment | POSSIBLY_HIDDEN, link=None)
        if link is not None:
            self.page.links.append((link, look.enclosure))

    def _write_comment(self, comment: LexborNode, look: ComputedStyle) -> None:
        for_outlook = _FOR_OUTLOOK.match(comment.html or "")
        if for_outlook is not None:
            inner = render(for_outlook[1].replace("<!--", "<!"), self._limits)
            doubt = look.concealment | PROBABLY_HIDDEN
            self.page.pieces += [(text, concealment | doubt) for text, concealment in inner.pieces]
            self.page.links += [
                (address, concealment | doubt) for address, concealment in inner.links
            ]


def _is_short(element: LexborNode) -> bool:
    child = element.first_child
    if child is None or child.next is not None or not child.is_text_node:
        return False
    return len((child.text_content or "").strip()) <= MAX_FLOATED_JUNK
