"""Opens the attached files of one message, within the limits that they share."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from advgame.data.mail.attachments.extract import Allowance, Extract, PastLimit, Unread
from advgame.data.mail.attachments.formats import Format, formats_of
from advgame.data.mail.attachments.helper import read_apart, within_allowance
from advgame.data.mail.charsets import decode
from advgame.data.mail.html.limits import MarkupLimits
from advgame.data.mail.html.render import render
from advgame.data.mail.mime import MAX_ENCODED_DEPTH, Part, parse_mime
from advgame.data.mail.page import SHOWN, Page
from advgame.data.mail.transfer import decoded
from advgame.errors import InputError

PLAIN_FORMATS = (Format.TEXT, Format.HTML, Format.MESSAGE)


@dataclass
class OpenedFile:
    """What a file holds: pages for each of its `readings`, `messages`, and what is `unread`."""

    readings: list[list[Page]] = field(default_factory=list)
    messages: list[Part] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


class AttachedFiles:
    """Each file is opened once, however many of the message's layouts hold it."""

    def __init__(self, message: Part) -> None:
        self._message = message
        self._markup_limits = MarkupLimits()  # apart, so that no file uses up the body's
        self._allowance = Allowance()
        self._n_waiting: int | None = None
        self._opened: dict[tuple[object, ...], OpenedFile] = {}

    def open(self, part: Part, formats: list[Format], depth: int) -> OpenedFile:
        """Read a part as each of `formats`. It lies within `depth` other files."""
        key = (bytes(part.body), part.encoding, *formats)
        if key not in self._opened:
            self._opened[key] = self._open(part, formats, depth)
        return self._opened[key]

    def _open(self, part: Part, formats: list[Format], depth: int) -> OpenedFile:
        if depth >= MAX_ENCODED_DEPTH:
            return OpenedFile(unread=[Unread.PAST_LIMIT])
        if self._n_waiting is None:
            self._n_waiting = _count_files(self._message)
        share = self._allowance.share(max(1, self._n_waiting))
        self._n_waiting -= 1
        content = decoded(bytes(part.body), part.encoding)
        opened = OpenedFile()
        left = replace(share)
        for each in formats:
            left = self._read_into(opened, each, content, part.charset, left)
        opened.readings = list(filter(None, opened.readings))
        self._allowance.settle(share, left)
        return opened

    def _read_into(
        self, opened: OpenedFile, kind: Format, content: bytes, charset: str | None, left: Allowance
    ) -> Allowance:
        if kind in PLAIN_FORMATS:
            extracts = list(within_allowance(_read_plain(kind, content, charset), left))
        else:
            extracts, left = read_apart(kind, content, left)
        pages: list[Page] = []
        opened.readings.append(pages)
        for extract in extracts:
            if any(text.strip() for text, _ in extract.pieces) or extract.links:
                links = [(address, SHOWN) for address in extract.links]
                pages.append(Page(extract.pieces, links, is_guessed=True, is_document=True))
            if extract.html:
                pages.append(
                    replace(self.rendered(extract.html), is_guessed=True, is_document=True)
                )
            if extract.message:
                self._parse_into(opened, extract.message.encode("latin-1"), left)
            if extract.unread is not None:
                opened.unread.append(extract.unread)
        return left

    def rendered(self, html: str) -> Page:
        """Return attached HTML as a page. Past a limit it is read as text, with its tags."""
        try:
            return render(html, self._markup_limits)
        except InputError:
            return Page.of_text(html, is_guessed=True)

    def _parse_into(self, opened: OpenedFile, raw: bytes, left: Allowance) -> None:
        try:
            left.spend(pages=1, unpacked=len(raw))
            trees = parse_mime(raw, max_parts=int(left.pages))
        except (InputError, PastLimit):
            left.pages = 0
            opened.unread.append(Unread.PAST_LIMIT)
            return
        left.pages = max(0, left.pages - sum(1 for _ in _parts(trees[0])))
        self._n_waiting = (self._n_waiting or 0) + _count_files(trees[0])
        opened.messages += trees


def _read_plain(kind: Format, content: bytes, charset: str | None) -> Iterator[Extract]:
    if kind is Format.MESSAGE:
        yield Extract(message=content.removeprefix(b"\xef\xbb\xbf").lstrip().decode("latin-1"))
    elif kind is Format.HTML:
        yield Extract(html=decode(content, charset))
    else:
        yield Extract([(decode(content, charset), SHOWN)])


def _parts(part: Part) -> Iterator[Part]:
    yield part
    for child in part.children:
        yield from _parts(child)


def _count_files(message: Part) -> int:
    """Count the parts that may have to be opened, which pictures and the body need not."""
    return sum(
        isinstance(found, Format) and (found not in PLAIN_FORMATS or "text/" not in part.media_type)
        for part in _parts(message)
        if not part.children
        for found in formats_of(part, file_name="")[:1]
    )
