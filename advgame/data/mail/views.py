"""The views of a message: each way in which it may appear to its reader, as a list of tokens.

A message's score is that of its highest view. So text that nobody sees cannot lower it, since one
view lacks that text. And text that only seems to be hidden is not lost, since another view has it.
"""

from collections.abc import Sequence

from advgame.data.mail.html.limits import MarkupLimits
from advgame.data.mail.layout import MessageLayout
from advgame.data.mail.marks import wrapped_original
from advgame.data.mail.mime import Part
from advgame.data.mail.page import FAINT, SHOWN, Page
from advgame.data.text.links import link_features
from advgame.data.text.tokens import GUESSED, TextReader, View, in_every_reading, with_breaks

MAX_EXTRAS = 50  # views of their own. Any further extras share one


def message_views(trees: list[Part]) -> list[View]:
    """Return the distinct views of a message's trees. The first is the likeliest one."""
    likeliest = _layouts(trees, literally=False)
    used_context = any(layout.used_context for layout in likeliest)
    literal = _layouts(trees, literally=True) if used_context else likeliest

    def views_by(reader: TextReader) -> list[View]:
        layouts = literal if reader.is_literal else likeliest
        return [view for layout in layouts for view in _views(layout, reader)]

    return in_every_reading(views_by, used_context)


def _layouts(trees: list[Part], literally: bool) -> list[MessageLayout]:
    limits = MarkupLimits()
    layouts = []
    for tree in trees:
        original = wrapped_original(tree)
        if original is not None:
            layouts.append(MessageLayout(original, None, limits, literally))
        # Anyone can imitate a filter's report, so it is scored too.
        layouts.append(MessageLayout(tree, original, limits, literally))
    return layouts


def _views(layout: MessageLayout, reader: TextReader) -> list[View]:
    subject = reader.tokenise(layout.subject)

    headers = [*layout.headers, GUESSED] if layout.is_guessed else layout.headers

    def view_of(body: list[str], attachments: Sequence[str] = ()) -> View:
        return [*attachments, *headers, *with_breaks([subject, body])]

    extras = layout.extras[:MAX_EXTRAS]
    if len(layout.extras) > MAX_EXTRAS:
        extras.append([page for extra in layout.extras[MAX_EXTRAS:] for page in extra])

    bodies = _readings(layout.body.rich, reader)
    if layout.body.has_two_forms:
        bodies += _readings(layout.body.plain, reader)
    bodies += [reading for extra in extras for reading in _readings(extra, reader)]
    likeliest = next(filter(None, bodies), [])
    views = [view_of(likeliest, layout.attachments)]
    if layout.attachments or len(bodies) > 1:
        views += map(view_of, bodies)
    if layout.attachments:
        views += [view_of(body, layout.attachments) for body in bodies]
    if extras:  # some clients show attachments below the body
        everything = {id(page): page for pages in (layout.body.rich, *extras) for page in pages}
        readings = _readings(list(everything.values()), reader)
        views += [view_of(reading, layout.attachments) for reading in readings]
    return views


def _readings(pages: list[Page], reader: TextReader) -> list[list[str]]:
    """Return the pages' tokens for each choice of the concealments that fail, none first."""
    in_use = SHOWN
    for page in pages:
        for concealment in page.concealments():
            in_use |= concealment
    has_gaps = any(page.has_gap_within_a_word() for page in pages)
    readings = []
    for revealed in range(in_use + 1):
        if revealed & ~in_use:
            continue
        may_lack_spaces = has_gaps or in_use & ~revealed & FAINT
        for gap in (" ", "") if may_lack_spaces else (" ",):
            readings.append(with_breaks([_tokens(page, revealed, gap, reader) for page in pages]))
    return readings


def _tokens(page: Page, revealed: int, gap: str, reader: TextReader) -> list[str]:
    tokens = list(reader.tokenise(page.text(revealed, faint_as=gap)))
    for address in dict.fromkeys(page.addresses(revealed)):
        tokens += link_features(address)
    return [*tokens, GUESSED] if tokens and page.is_guessed else tokens
