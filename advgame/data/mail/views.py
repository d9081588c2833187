"""The views of a message: each way in which it may appear to its reader, as a list of tokens.

A message's score is that of its highest view. So text that nobody sees cannot lower it, since one
view lacks that text. And text that only seems to be hidden is not lost, since another view has it.
"""

from collections.abc import Iterator, Sequence

from advgame.data.conventions import Conventions
from advgame.data.mail.attachments.extract import Unread
from advgame.data.mail.layout import MessageLayout, Reading
from advgame.data.mail.marks import wrapped_original
from advgame.data.mail.mime import Part
from advgame.data.mail.page import FAINT, SHOWN, Page
from advgame.data.text.evidence import LITTLE_ELSE, UNREAD_GROUP, feature
from advgame.data.text.tokens import (
    DOCUMENT,
    GUESSED,
    TextReader,
    View,
    in_every_reading,
    with_breaks,
)

MAX_EXTRAS = 50  # views of their own. Any further extras share one
FEW_TOKENS = 20


def message_views(trees: list[Part], conventions: Conventions) -> list[View]:
    """Return the distinct views of a message's trees. The first is the likeliest one."""
    reading = Reading(trees[0], conventions)
    likeliest = _layouts(trees, reading, literally=False)
    used_context = any(layout.used_context for layout in likeliest)
    literal = _layouts(trees, reading, literally=True) if used_context else likeliest

    def views_by(reader: TextReader) -> list[View]:
        layouts = literal if reader.is_literal else likeliest
        return [view for layout in layouts for view in _views(layout, reader)]

    return in_every_reading(views_by, conventions, used_context)


def _layouts(trees: list[Part], reading: Reading, literally: bool) -> list[MessageLayout]:
    layouts = []
    for tree in trees:
        original = wrapped_original(tree)
        if original is not None:
            layouts.append(MessageLayout(original, None, reading, literally))
        # Anyone can imitate a filter's report, so it is scored too.
        layouts.append(MessageLayout(tree, original, reading, literally))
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
    if reader.conventions.opens_files:
        views[:0] = [view_of(*each) for each in _with_files(layout, reader, shown=bodies[0])]
    if layout.attachments or len(bodies) > 1:
        views += map(view_of, bodies)
    if layout.attachments:
        views += [view_of(body, layout.attachments) for body in bodies]
    if extras:  # some clients show attachments below the body
        everything = {id(page): page for pages in (layout.body.rich, *extras) for page in pages}
        pages = list(everything.values())
        readings = _readings(pages, reader)
        if layout.documents:  # a view with those is doubted, so one must lack them
            readings += _readings([page for page in pages if not page.is_document], reader)
        views += [view_of(reading, layout.attachments) for reading in readings]
    return views


def _with_files(
    layout: MessageLayout, reader: TextReader, shown: list[str]
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the bodies and the evidence of the views that files add, with the likeliest first.

    That one has the documents' text too, so that training learns from it.
    """
    unread = layout.unread
    is_short = len(shown) < FEW_TOKENS
    if is_short and any(page.has_images for page in layout.body.rich):
        unread = [*unread, Unread.IMAGE]
    if not (unread or layout.documents):
        return
    whole = shown
    if layout.documents:
        whole = _readings([*layout.body.rich, *layout.documents], reader)[0]
    evidence = [*layout.attachments, *(feature(UNREAD_GROUP, each) for each in unread), GUESSED]
    has_little_else = unread and len(whole) < FEW_TOKENS
    yield whole, [*evidence, LITTLE_ELSE] if has_little_else else evidence
    if unread and is_short:  # which no further file can take away
        yield shown, [LITTLE_ELSE, GUESSED]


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
        tokens += reader.conventions.link_features(address)
    if tokens and page.is_guessed:
        tokens.append(GUESSED)
    if tokens and page.is_document:
        tokens.append(DOCUMENT)
    return tokens
