"""Keeps the HTML parser's work in proportion to the size of a message.

The standard's algorithm searches the open elements at many a tag, and reopens unclosed formatting
in every block. Both take quadratic time, so a rough count of the tags comes before the parser.
"""

import re
from collections import defaultdict

from advgame.data.mail.html.elements import (
    BLOCKS,
    FORMATTING,
    IMPLIED_ENDS,
    RAW_TEXT,
    SCOPES,
    TABLE_PARTS,
    VOID,
)
from advgame.errors import LimitError

MAX_DEPTH = 2000
MAX_SAME_NAME = 100  # a bare tag within so many of its own name changes nothing, and is dropped
MAX_ATTRIBUTES = 500
FREE_REOPENINGS = 200_000  # in a message, and then some for each tag
REOPENINGS_PER_TAG = 10
BYTES_PER_ELEMENT = 200
MAX_INLINE_SKIPPED = 12  # in the search for an element that a start tag ends
SHAPES = ("circle", "ellipse", "line", "path", "polygon", "polyline", "rect", "stop", "use")
MAX_EQUAL_REOPENED = 3  # the standard forgets further equal tags

_ATTRIBUTE = r"""[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?"""
_ATTRIBUTES = rf"(?:[\s/]++|{_ATTRIBUTE})*+"
_TAG = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))|<(?:[!?]|/(?![a-z]))[^>]*+"  # comments, and what passes for one
    rf"|<(?P<raw>{'|'.join(sorted(RAW_TEXT))})(?=[\s/>]){_ATTRIBUTES}>?"
    r"(?P<text>.*?)(?=</(?P=raw)[\s/>]|\Z)"
    rf"|<(?P<end>/?)(?P<name>[a-z][^\s/>]*+)(?P<attributes>{_ATTRIBUTES})>?",
    re.DOTALL | re.ASCII | re.IGNORECASE,
)
_BARRIERS = BLOCKS | SCOPES
_ONE_ATTRIBUTE = re.compile(_ATTRIBUTE, re.ASCII)


class MarkupLimits:
    """What is left of one message's allowance. `Conventions` explains `follows_browsers`."""

    def __init__(self, follows_browsers: bool = True) -> None:
        self.follows_browsers = follows_browsers
        self.reopenings_left = FREE_REOPENINGS

    def checked(self, html: str) -> str:
        """Return `html` without tags that nest to no effect, or refuse it."""
        return _TAG.sub(_OpenElements(self).visit, html)


class _OpenElements:
    """An estimate of the parser's stack."""

    def __init__(self, limits: MarkupLimits) -> None:
        self.limits = limits
        self.stack: list[str] = []
        self.counts: defaultdict[str, int] = defaultdict(int)  # a `Counter` is slow on missing keys
        self.n_dropped: defaultdict[str, int] = defaultdict(int)
        self.formatting: dict[str, list[str]] = {name: [] for name in FORMATTING}
        self.equal_formatting: defaultdict[str, int] = defaultdict(int)
        self.n_reopened = 0

    def visit(self, tag: re.Match[str]) -> str:
        """Follow one tag, and return what takes its place."""
        raw, is_end, name, attributes = tag.group("raw", "end", "name", "attributes")
        if raw is not None:
            return self._raw_text(tag)
        if name is None:  # a comment
            return tag[0]
        name = name.lower()
        if len(attributes) > 2 * MAX_ATTRIBUTES:
            _check_attributes(attributes)
        self._charge(name)
        if name in FORMATTING and not is_end and self._is_piled_up(name, attributes):
            self._close_innermost(name)  # as old mailers leave each line's <font> open
            self._open(name, attributes)
            return f"</{name}>{tag[0]}"
        is_kept = self._close(name) if is_end else self._open(name, attributes)
        if is_kept:
            return tag[0]
        return "<br>" if name in BLOCKS else ""

    def _is_piled_up(self, name: str, attributes: str) -> bool:
        is_one_of_many = len(self.formatting[name]) >= MAX_SAME_NAME and name != "a"
        return is_one_of_many and bool(attributes.strip()) and self.limits.follows_browsers

    def _raw_text(self, element: re.Match[str]) -> str:
        """Within SVG a `<style>` or a `<title>` may hold real tags, which would go uncounted."""
        start_tag = element.string[element.start() : element.start("text")]
        _check_attributes(start_tag)
        if self.counts["svg"] or self.counts["math"] or self.counts["select"]:
            return start_tag + element["text"].replace("<", "&lt;")
        return element[0]

    def _charge(self, name: str) -> None:
        self.limits.reopenings_left += REOPENINGS_PER_TAG
        if name in BLOCKS:
            self.limits.reopenings_left -= self.n_reopened
            if self.limits.reopenings_left < 0:
                raise LimitError(
                    "the message's HTML is beyond the limit on unclosed formatting",
                    "HTML formatting",
                )

    def _open(self, name: str, attributes: str) -> bool:
        is_foreign = self.counts["svg"] or self.counts["math"]
        if name in VOID or (is_foreign and attributes.endswith("/") and name in SHAPES):
            return True
        if name == "a":
            self._close(name)
        if name in IMPLIED_ENDS:
            self._close_implied(IMPLIED_ENDS[name])
        if self.counts[name] >= MAX_SAME_NAME and not attributes.strip():
            self.n_dropped[name] += 1
            return False
        if len(self.stack) >= MAX_DEPTH:
            raise LimitError(
                f"the message's HTML is nested beyond the limit of {MAX_DEPTH:,}", "HTML depth"
            )
        self.stack.append(name)
        self.counts[name] += 1
        if name in FORMATTING:
            self._open_formatting(name, attributes)
        return True

    def _close(self, name: str) -> bool:
        if self.n_dropped[name]:
            self.n_dropped[name] -= 1
            return False
        return self._close_innermost(name)

    def _close_innermost(self, name: str) -> bool:
        if name in FORMATTING and self.formatting[name]:
            self._close_formatting(name)
        if not self.counts[name]:
            return True
        if self.stack[-1] == name:
            self._pop()
            return True
        position = len(self.stack) - 1 - self.stack[::-1].index(name)
        scopes = SCOPES.intersection(self.stack[position + 1 :])
        if scopes and not (name in TABLE_PARTS and scopes <= TABLE_PARTS - {"table"}):
            return True  # the parser ignores this tag
        if name in BLOCKS:
            self._pop_to(position)
        else:  # an inline end tag closes nothing but its own element
            del self.stack[position]
            self.counts[name] -= 1
        return True

    def _close_implied(self, ended: frozenset[str]) -> None:
        position = len(self.stack) - 1
        while position >= max(0, len(self.stack) - MAX_INLINE_SKIPPED):
            if self.stack[position] in ended:
                self._pop_to(position)
            elif self.stack[position] in _BARRIERS:
                return
            position -= 1

    def _pop_to(self, position: int) -> None:
        """A table's cell ends its formatting too, which other blocks pass on."""
        ends_formatting = self.stack[position] in TABLE_PARTS
        while len(self.stack) > position:
            name = self._pop()
            if ends_formatting and self.formatting.get(name):
                self._close_formatting(name)

    def _pop(self) -> str:
        name = self.stack.pop()
        self.counts[name] -= 1
        return name

    def _open_formatting(self, name: str, attributes: str) -> None:
        tag = name + attributes
        self.formatting[name].append(tag)
        self.equal_formatting[tag] += 1
        if self.equal_formatting[tag] <= MAX_EQUAL_REOPENED:
            self.n_reopened += _weight(tag)
        if len(self.formatting[name]) > MAX_DEPTH and self.n_reopened > MAX_DEPTH:
            raise LimitError(
                "the message's HTML is beyond the limit on unclosed formatting", "HTML formatting"
            )

    def _close_formatting(self, name: str) -> None:
        tag = self.formatting[name].pop()
        if self.equal_formatting[tag] <= MAX_EQUAL_REOPENED:
            self.n_reopened -= _weight(tag)
        self.equal_formatting[tag] -= 1


def _weight(tag: str) -> int:
    """Each reopening copies the attributes."""
    return 1 + len(tag) // BYTES_PER_ELEMENT


def _check_attributes(attributes: str) -> None:
    if len(_ONE_ATTRIBUTE.findall(attributes)) > MAX_ATTRIBUTES:
        raise LimitError(
            f"an HTML tag has more than the limit of {MAX_ATTRIBUTES} attributes", "HTML attributes"
        )
