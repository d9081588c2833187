"""A message as a tree of parts. Each byte is looked at a few times, however deep it lies."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property

from advgame.data.conventions import Conventions
from advgame.data.mail.charsets import Decoder
from advgame.data.mail.headers import Field, Headers, end_of_headers, header_text, parse_field
from advgame.data.mail.transfer import ENCODINGS, decoded
from advgame.errors import LimitError

MAX_DEPTH = 100
MAX_PARTS = 10_000
MAX_DASHED_LINES = 1_000_000  # each of which could be a boundary
MAX_ENCODED_DEPTH = 8  # messages within encoded messages, each of which is decoded in full
MESSAGE_TYPES = ("message/rfc822", "message/global", "message/news")
STRUCTURE_HEADERS = ("content-type", "content-transfer-encoding", "content-disposition", "subject")

_DASHED_LINE = re.compile(rb"\n--([^\r\n]*)")
_FIRST_PART = re.compile(rb"\n--([^\r\n]+)\r?\ncontent-t", re.IGNORECASE)
_FLOWED_BREAK = re.compile(r" \r?\n")


@dataclass
class Part:
    """A part with `children`, or with content of its own.

    Attributes:
        body: The content as it was sent, before `encoding` is undone.
        stray: The lines among the headers that are no headers.
        outside: What stands before or after the children.
        is_guessed: Where its lines or its headers end is a guess, which one more word could change.
    """

    headers: Headers
    content_type: Field
    disposition: Field
    encoding: str
    subject: bytes
    body: memoryview = field(default_factory=lambda: memoryview(b""))
    children: list["Part"] = field(default_factory=list)
    stray: bytes = b""
    outside: bytes = b""
    is_guessed: bool = False

    @property
    def media_type(self) -> str:
        return self.content_type.value

    @property
    def is_message(self) -> bool:
        """Whether it holds a whole message. SpamAssassin may attach the original as plain text."""
        return self.media_type in MESSAGE_TYPES or self.parameter("x-spam-type") == "original"

    @property
    def charset(self) -> str | None:
        return self.parameter("charset") or None

    def file_name(self, conventions: Conventions) -> str:
        """Return the name that a client shows. The form with a character set comes first."""
        forms = ("*", "") if conventions.opens_files else ("",)
        names = [self.disposition.parameters.get(f"filename{form}") for form in forms]
        names += [self.content_type.parameters.get(f"name{form}") for form in forms]
        return header_text(next(filter(None, names), b""), None, conventions.decode)

    def parameter(self, name: str) -> str:
        """Return a parameter of the `Content-Type`, in lower case."""
        return self.content_type.parameters.get(name, b"").decode("latin-1").lower()

    def text(self, decoder: Decoder) -> str:
        text = decoder(decoded(bytes(self.body), self.encoding), self.charset)
        if self.parameter("format") == "flowed" and self.parameter("delsp") == "yes":
            return _FLOWED_BREAK.sub("", text)
        return text


def parse_mime(raw: bytes, max_parts: int = MAX_PARTS) -> list[Part]:
    """Return a message's tree. If it repeats a header, clients differ, and there are two trees."""
    parser = _Parser(0, max_parts)
    trees = [parser.message(raw, depth=0)]
    if parser.has_seen_repeats:
        trees.append(_Parser(-1, max_parts).message(raw, depth=0))
    return trees


class _Source:
    """A message's bytes, with an index of the lines that may be boundaries."""

    def __init__(self, raw: bytes, encoded_depth: int) -> None:
        self.has_guessed_lines = b"\n" not in raw.rstrip() and b"\r" in raw.rstrip()
        self.raw = raw if b"\n" in raw.rstrip() else raw.replace(b"\r", b"\n")
        self.encoded_depth = encoded_depth

    @cached_property
    def _dashed_lines(self) -> dict[bytes, list[int]]:
        if self.raw.count(b"\n--") > MAX_DASHED_LINES:
            raise LimitError(
                f"the message has more than the limit of {MAX_DASHED_LINES:,} lines that begin "
                "with two dashes",
                "MIME parts",
            )
        line_breaks: dict[bytes, list[int]] = {}
        for line in _DASHED_LINE.finditer(self.raw):
            line_breaks.setdefault(line[1].rstrip(), []).append(line.start())
        return line_breaks

    def breaks_before(self, boundary: bytes, start: int, end: int) -> list[int]:
        """Return where a line break is followed by the line "--`boundary`", within a body."""
        breaks = self._dashed_lines.get(boundary, [])
        return breaks[bisect_left(breaks, start - 1) : bisect_left(breaks, end)]

    def next_line(self, line_break: int, end: int) -> int:
        """Return the start of the line after the one that follows `line_break`."""
        next_break = self.raw.find(b"\n", line_break + 1, end)
        return end if next_break < 0 else next_break + 1


class _Parser:
    """`repeated_header` is the index of the value that counts, if a header has several."""

    def __init__(self, repeated_header: int, max_parts: int) -> None:
        self.max_parts = max_parts
        self.repeated_header = repeated_header
        self.has_seen_repeats = False
        self.n_parts = 0

    def message(self, raw: bytes, depth: int, encoded_depth: int = 0) -> Part:
        if encoded_depth > MAX_ENCODED_DEPTH:
            raise LimitError(
                f"the message is encoded beyond the limit of {MAX_ENCODED_DEPTH} levels",
                "MIME depth",
            )
        return self._part(_Source(raw, encoded_depth), 0, len(raw), depth, "text/plain")

    def _part(self, source: _Source, start: int, end: int, depth: int, default_type: str) -> Part:
        self._count_part(depth)
        body_start = end_of_headers(source.raw, start, end)
        headers = Headers.parse(source.raw[start:body_start])
        is_guessed = bool(headers.stray) and (body_start == end or not headers.values)
        if not headers.values and headers.stray:  # the blank line in front is missing
            headers = Headers({}, b"")
            body_start = start
        part = self._described_part(headers, default_type)
        part.is_guessed = is_guessed or source.has_guessed_lines
        part.body = memoryview(source.raw)[body_start:end]
        if body_start == end:
            part.body = memoryview(headers.stray)
        else:
            part.stray = headers.stray

        if part.media_type.startswith("multipart/"):
            self._add_children(part, source, body_start, end, depth)
        elif part.is_message and part.encoding in ENCODINGS:
            inner = decoded(bytes(part.body), part.encoding)
            part.children = [self.message(inner, depth + 1, source.encoded_depth + 1)]
        elif part.is_message:
            part.children = [self._part(source, body_start, end, depth + 1, "text/plain")]
        return part

    def _count_part(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise LimitError(
                f"the message is nested beyond the limit of {MAX_DEPTH} levels", "MIME depth"
            )
        if self.n_parts > self.max_parts:
            raise LimitError(
                f"the message has more than the limit of {self.max_parts:,} parts", "MIME parts"
            )
        self.n_parts += 1

    def _described_part(self, headers: Headers, default_type: str) -> Part:
        chosen = {}
        for name in STRUCTURE_HEADERS:
            values = headers.all(name) or [b""]
            chosen[name] = values[self.repeated_header]
            if values[0] != values[-1]:
                self.has_seen_repeats = True
        content_type = parse_field(chosen["content-type"])
        if "/" not in content_type.value:
            content_type = Field(default_type, content_type.parameters)
        return Part(
            headers=headers,
            content_type=content_type,
            disposition=parse_field(chosen["content-disposition"]),
            encoding=parse_field(chosen["content-transfer-encoding"]).value,
            subject=chosen["subject"],
        )

    def _add_children(self, part: Part, source: _Source, start: int, end: int, depth: int) -> None:
        """A multipart whose boundary never appears gets no children, and is shown as plain text."""
        boundary = part.content_type.parameters.get("boundary", b"").rstrip()
        openings = source.breaks_before(boundary, start, end) if boundary else []
        if not openings and (first_part := _FIRST_PART.search(source.raw, start - 1, end)):
            boundary = first_part[1].rstrip()  # the header has misspelt it
            openings = source.breaks_before(boundary, start, end)
        if not openings:
            if part.encoding in ENCODINGS and boundary:  # which is forbidden, and yet is read
                inner = b"\n" + decoded(bytes(part.body), part.encoding)
                part.body = memoryview(inner)
                part.encoding = ""
                if source.encoded_depth < MAX_ENCODED_DEPTH:
                    inner_source = _Source(inner, source.encoded_depth + 1)
                    self._add_children(part, inner_source, 1, len(inner), depth)
            return
        closings = source.breaks_before(boundary + b"--", openings[0] + 1, end)
        closing = closings[0] if closings else end
        openings = openings[: bisect_left(openings, closing)]
        default_type = "message/rfc822" if part.media_type == "multipart/digest" else "text/plain"
        for opening, child_end in zip(openings, [*openings[1:], closing], strict=True):
            child_start = source.next_line(opening, child_end)
            part.children.append(
                self._part(source, child_start, child_end, depth + 1, default_type)
            )
        preamble = source.raw[start : openings[0]]
        epilogue = source.raw[source.next_line(closing, end) : end]
        part.outside = b"\n".join([preamble, epilogue]).strip()
