"""Which parts of a message are shown together, and which only on request or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from advgame.data.conventions import Conventions
from advgame.data.mail.attachments.extract import Unread
from advgame.data.mail.attachments.files import AttachedFiles
from advgame.data.mail.attachments.formats import Format, formats_of, starts_as_a_file
from advgame.data.mail.evidence import attachment_features, header_features
from advgame.data.mail.headers import header_text
from advgame.data.mail.html.limits import MarkupLimits
from advgame.data.mail.html.render import render
from advgame.data.mail.marks import plain_page, unmarked_subject, without_verdict_words
from advgame.data.mail.mime import Part
from advgame.data.mail.page import Page
from advgame.errors import LimitError

HTML_TYPES = ("text/html", "application/xhtml+xml", "text/enriched")
HTML_EXTENSIONS = (".htm", ".html", ".shtml", ".xhtml")
BODY_TYPES = ("text/plain", "text/html", "text/enriched")
DOCUMENT_TYPES = ("text/calendar", "text/x-vcalendar", "text/rtf")  # with readers of their own
USUAL_PREAMBLE = 300  # bytes of "This is a multi-part message", which says nothing
MAX_SUBJECT = 100_000  # characters


@dataclass
class Body:
    """The pages that a client shows if it prefers HTML, and if it prefers plain text."""

    rich: list[Page] = field(default_factory=list)
    plain: list[Page] = field(default_factory=list)
    has_html: bool = False

    @property
    def has_two_forms(self) -> bool:
        return list(map(id, self.rich)) != list(map(id, self.plain))


class Reading:
    """What all layouts of one message share: the reader's version, and the message's limits."""

    def __init__(self, message: Part, conventions: Conventions) -> None:
        self.conventions = conventions
        self.markup_limits = MarkupLimits(conventions.follows_browsers)
        self.files = AttachedFiles(message)


class MessageLayout:
    """A message's `subject` and `body`, its `extras`, and what `headers` and `attachments` say.

    Each extra is something that a reader may open, or that some client may show: an attached text
    or message, a further alternative, or text outside the parts.

    `documents` are the pages of those extras that had to be opened as files, and `unread` says
    what could not be.

    Read `literally`, no byte or word changes how another is read. `used_context` is whether that
    would make a difference.
    """

    def __init__(
        self, message: Part, left_out: Part | None, reading: Reading, literally: bool = False
    ) -> None:
        self._conventions = reading.conventions
        self._literally = literally
        self._attachment_depth = 0
        self.used_context = False
        self.headers = header_features(
            message.headers, _first_charset(message), reading.conventions
        )
        self.is_guessed = message.is_guessed
        self.subject = self._subject_of(message)
        self.attachments: list[str] = []
        self.extras: list[list[Page]] = []
        self._left_out = left_out
        self.documents: list[Page] = []
        self.unread: list[str] = []
        self._limits = reading.markup_limits
        self._files = reading.files
        self._added_files: set[int] = set()
        self._file_depth = 0  # of those attachments, the ones that had to be opened
        self.body = self._body_of(message, is_whole_message=True)

    def _body_of(self, part: Part, is_whole_message: bool = False) -> Body:
        if part.stray:
            self.extras.append([Page.of_text(self._decode(part.stray, None), is_guessed=True)])
        if len(part.outside) > USUAL_PREAMBLE:
            self.extras.append([Page.of_text(self._decode(part.outside, None), part.is_guessed)])
        if part.is_message:
            self._attach_message(part)
            return Body()
        if part.media_type == "multipart/alternative" and part.children:
            return self._choose_between([self._body_of(child) for child in part.children])
        if part.media_type == "multipart/related" and part.children:
            return self._root_of(part)
        if part.children:
            return _joined([self._body_of(child) for child in part.children])

        return self._leaf(part, is_whole_message)

    def _leaf(self, part: Part, is_whole_message: bool) -> Body:
        """Show a part as its type says, and also open it as whatever file it is."""
        name = part.file_name(self._conventions)
        opens_files = self._conventions.opens_files
        is_body_type = part.media_type in BODY_TYPES or part.media_type.startswith("multipart/")
        is_attached = part.disposition.value == "attachment" or bool(name)
        is_shown = is_body_type and (is_whole_message or not is_attached)
        is_html = _is_html(part, name)
        is_text = is_body_type or is_html or part.media_type.startswith(("text/", "message/"))
        if opens_files and part.media_type in DOCUMENT_TYPES and not is_html:
            is_text = False

        body = Body()
        if is_shown:
            body = self._text_of(part, is_html)
        else:
            self._note_attachment(part, name)
            if is_text:
                with self._within_attachment():
                    self._add_extra(self._text_of(part, is_html))
        if opens_files and (is_attached or not is_shown or starts_as_a_file(part)):
            is_read: dict[Format | Unread, bool] = {Format.TEXT: is_text, Format.HTML: is_html}
            other_formats = [each for each in formats_of(part, name) if not is_read.get(each)]
            signed = self._open(part, other_formats, is_whole_message and not is_shown)
            body = _joined([body, signed])
        return body

    def _text_of(self, part: Part, is_html: bool) -> Body:
        text = part.text(self._decode)
        if not is_html:
            page = plain_page(text)
        elif self._attachment_depth and self._conventions.opens_files:
            page = self._files.rendered(text)
        else:
            page = render(text, self._limits)
        page.is_guessed |= part.is_guessed or self._file_depth > 0
        return Body(rich=[page], plain=[page], has_html=is_html)

    def _note_attachment(self, part: Part, name: str) -> None:
        if self._file_depth == 0:  # one word in a file could take those within it away
            self.attachments += attachment_features(part.media_type, name)

    def _open(self, part: Part, found: list[Format | Unread], may_be_shown: bool) -> Body:
        """Add what a file holds as extras. Only a signed message is shown in its place."""
        formats = [each for each in found if isinstance(each, Format)]
        if not formats:
            self.unread += found
            return Body()
        opened = self._files.open(part, formats, self._file_depth)
        if id(opened) in self._added_files:  # a copy says nothing more, and has cost nothing
            return Body()
        self._added_files.add(id(opened))
        self.unread += opened.unread
        self.documents += next(iter(opened.readings), [])
        self.extras += opened.readings
        with self._within_attachment(is_file=True):
            if may_be_shown and Format.SMIME in formats:
                bodies = [self._body_of(each, is_whole_message=True) for each in opened.messages]
                return self._choose_between(bodies[::-1])
            for message in opened.messages:
                self._add_message(message)
        return Body()

    def _attach_message(self, part: Part) -> None:
        [message] = part.children
        if message is not self._left_out:
            self._note_attachment(part, part.file_name(self._conventions))
            with self._within_attachment():
                self._add_message(message)

    def _add_message(self, message: Part) -> None:
        subject = Page.of_text(
            self._subject_of(message), message.is_guessed or self._file_depth > 0
        )
        body = self._body_of(message, is_whole_message=True)
        self._add_extra(Body([subject, *body.rich], [subject, *body.plain], body.has_html))

    @contextmanager
    def _within_attachment(self, is_file: bool = False) -> Iterator[None]:
        self._attachment_depth += 1
        self._file_depth += is_file
        yield
        self._attachment_depth -= 1
        self._file_depth -= is_file

    def _choose_between(self, alternatives: list[Body]) -> Body:
        """Clients show the last alternative that suits them."""
        alternatives = [body for body in alternatives if body.rich]
        if not alternatives:
            return Body()
        rich = ([body for body in alternatives if body.has_html] or alternatives)[-1]
        plain = ([body for body in alternatives if not body.has_html] or alternatives)[-1]
        for body in alternatives:
            if body is not rich and body is not plain:
                self._add_extra(body)
        if rich is not plain and rich.has_two_forms:
            self.extras.append(rich.plain)
        return Body(rich.rich, plain.plain, rich.has_html)

    def _root_of(self, related: Part) -> Body:
        """Only one part is shown. The others are there for it to refer to."""
        start = related.content_type.parameters.get("start")
        named = [child for child in related.children if child.headers.first("content-id") == start]
        root = (named or related.children)[0]
        for child in related.children:
            if child is not root:
                self._add_extra(self._body_of(child))
        return self._body_of(root)

    def _add_extra(self, body: Body) -> None:
        if body.rich:
            self.extras.append(body.rich)
        if body.has_two_forms:
            self.extras.append(body.plain)

    def _subject_of(self, message: Part) -> str:
        """Return the subject as it is shown, and as it was before a filter marked it."""
        subject = header_text(message.subject, _first_charset(message), self._decode)
        is_refused = not (self._attachment_depth and self._conventions.opens_files)
        if len(subject) > MAX_SUBJECT and is_refused:
            raise LimitError(
                f"the subject is above the limit of {MAX_SUBJECT:,} characters", "subject"
            )
        return self._choose(unmarked_subject(subject), literal=without_verdict_words(subject))

    def _decode(self, raw: bytes, charset: str | None) -> str:
        return self._choose(
            self._conventions.decode(raw, charset),
            literal=self._conventions.decode_literally(raw, charset),
        )

    def _choose(self, likeliest: str, literal: str) -> str:
        self.used_context |= likeliest != literal
        return literal if self._literally else likeliest


def _joined(bodies: list[Body]) -> Body:
    return Body(
        rich=[page for body in bodies for page in body.rich],
        plain=[page for body in bodies for page in body.plain],
        has_html=any(body.has_html for body in bodies),
    )


def _is_html(part: Part, file_name: str) -> bool:
    if part.media_type in HTML_TYPES:
        return True
    return part.media_type != "text/plain" and file_name.lower().endswith(HTML_EXTENSIONS)


def _first_charset(part: Part) -> str | None:
    """Return the character set of the first text, which raw bytes in the headers share."""
    while part.charset is None and part.children:
        part = part.children[0]
    is_wide = (part.charset or "").startswith(("utf-16", "utf-32", "utf-7"))  # no header is
    return None if is_wide else part.charset
