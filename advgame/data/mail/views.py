"""The views of a message: each way in which it may appear to its reader, as a list of tokens.

A message's score is that of its highest view. So text that nobody sees cannot lower it, since one
view lacks that text. And text that only seems to be hidden is not lost, since another view has it.
"""

from functools import reduce
from operator import or_

from advgame.data.mail.evidence import header_features
from advgame.data.mail.html.limits import MarkupLimits
from advgame.data.mail.layout import Layout
from advgame.data.mail.marks import wrapped_original
from advgame.data.mail.mime import Part
from advgame.data.mail.page import FAINT, SHOWN, Page
from advgame.data.text.links import link_features
from advgame.data.text.tokens import tokenise

MAX_EXTRAS = 50  # views of their own. Any further extras share one


def message_views(trees: list[Part]) -> list[list[str]]:
    """Return the distinct views of a message's trees. The first is the likeliest one."""
    limits = MarkupLimits()
    views = []
    for tree in trees:
        original = wrapped_original(tree)
        if original is not None:
            views += _views(original, Layout(original, None, limits))
        # Anyone can imitate a filter's report, so it is scored too.
        views += _views(tree, Layout(tree, original, limits))
    if len(views) == 1:
        return views
    return [list(view) for view in dict.fromkeys(map(tuple, views))]


def _views(message: Part, layout: Layout) -> list[list[str]]:
    head = header_features(message.headers, layout.charset) + tokenise(layout.subject)
    extras = layout.extras[:MAX_EXTRAS]
    if len(layout.extras) > MAX_EXTRAS:
        extras.append([page for extra in layout.extras[MAX_EXTRAS:] for page in extra])

    reader = _PageReader()
    bodies = reader.readings(layout.body.rich)
    if layout.body.has_two_forms:
        bodies += reader.readings(layout.body.plain)
    shown = bodies[0]
    opened = [reading for extra in extras for reading in reader.readings(extra)]
    likeliest = next((reading for reading in bodies + opened if reading), shown)
    views = [layout.attachments + head + likeliest]
    # Without attachments, that very reading has its view already.
    views += [head + one for one in bodies + opened if layout.attachments or one is not likeliest]
    if extras:  # some clients show attachments below the body
        everything = {id(page): page for pages in (layout.body.rich, *extras) for page in pages}
        readings = reader.readings(list(everything.values()))
        views += [layout.attachments + head + reading for reading in readings]
    return views


class _PageReader:
    """Tokenises pages, and each distinct text only once."""

    def __init__(self) -> None:
        self._tokens: dict[str, list[str]] = {}

    def readings(self, pages: list[Page]) -> list[list[str]]:
        """Return the pages' tokens for each choice of the concealments that fail, none first."""
        in_use = reduce(or_, (one for page in pages for one in page.concealments()), SHOWN)
        has_gaps = any(page.has_gap_within_a_word() for page in pages)
        readings = []
        for revealed in range(in_use + 1):
            if revealed & ~in_use:
                continue
            readings.append(self._read(pages, revealed, faint_as=" "))
            if has_gaps or in_use & ~revealed & FAINT:
                readings.append(self._read(pages, revealed, faint_as=""))
        return readings

    def _read(self, pages: list[Page], revealed: int, faint_as: str) -> list[str]:
        tokens = []
        for page in pages:
            text = page.text(revealed, faint_as)
            if text not in self._tokens:
                self._tokens[text] = tokenise(text)
            tokens += self._tokens[text]
            for address in dict.fromkeys(page.addresses(revealed)):
                tokens += link_features(address)
        return tokens
