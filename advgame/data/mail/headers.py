"""A block of headers, read as leniently as mail clients read it, and in linear time."""

import binascii
import re
from dataclasses import dataclass, field
from itertools import groupby
from urllib.parse import unquote_to_bytes

import webencodings

from advgame.data.mail.charsets import Decoder, decode
from advgame.data.mail.transfer import from_base64

MAX_SECTIONS = 1000  # of a parameter that is continued over several, as in `name*2=`

_BLANK_LINE = re.compile(rb"\n\r?\n")
_FOLD = re.compile(rb"(?:\r\n|\n)(?=[ \t])")
_HEADER = re.compile(rb"([!-9;-~]+)[ \t]*:")
_ENCODED_WORD = re.compile(rb"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*)\?=")
# The parts of a structured value: a quoted string, an escape, a bracket, a semicolon, other text.
_ATOM = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?|\\.?|[();]|[^"\\();]+', re.DOTALL)
_QUOTED = re.compile(rb'"((?:[^"\\]++|\\.?)*+)', re.DOTALL)
_ESCAPE = re.compile(rb"\\(.)")
_TOKEN = re.compile(rb"[\w.+-]++(?:\s*/\s*[\w.+-]+)?")  # such as "base64" or "text/html"
_PARAMETER_NAME = re.compile(r"([^*]+)(?:\*(\d{1,9}))?(\*)?")  # RFC 2231: name*section*


@dataclass(frozen=True)
class Field:
    """A header such as `Content-Type`: its first word in lower case, and its parameters."""

    value: str = ""
    parameters: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Headers:
    """`values` has each lower-case name's values from the top down. `stray` lines had no name.

    `names` has the name of every header, in their order.
    """

    values: dict[str, list[bytes]]
    stray: bytes
    names: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, block: bytes) -> "Headers":
        values: dict[str, list[bytes]] = {}
        stray = []
        names = []
        for line in _FOLD.sub(b"", block).split(b"\n"):
            name = _HEADER.match(line)
            if name is not None:
                names.append(name[1].decode().lower())
                values.setdefault(names[-1], []).append(line[name.end() :].strip())
            elif not line.startswith(b"From "):  # an mbox's postmark
                stray.append(line)
        return cls(values, b"\n".join(stray).strip(), names)

    def all(self, name: str) -> list[bytes]:
        return self.values.get(name, [])

    def first(self, name: str) -> bytes:
        return self.values.get(name, [b""])[0]


def end_of_headers(raw: bytes, start: int, end: int) -> int:
    """Return where the body of `raw[start:end]` begins, which is after the first blank line."""
    for line_break in (b"\n", b"\r\n"):
        if raw.startswith(line_break, start, end):
            return start + len(line_break)
    blank_line = _BLANK_LINE.search(raw, start, end)
    return end if blank_line is None else blank_line.end()


def header_text(value: bytes, charset: str | None = None, decoder: Decoder = decode) -> str:
    """Return a header as it is shown. Bytes outside encoded words are in the body's `charset`."""
    if value.isascii() and b"=?" not in value and b"\x1b" not in value:
        return value.decode()
    pieces: list[tuple[str | None, bytes]] = []
    position = 0
    for word in _ENCODED_WORD.finditer(value):
        between = value[position : word.start()]
        if between.strip():  # a space between two encoded words is not shown
            pieces.append((charset, between))
        is_base64 = word[2] in b"bB"
        content = from_base64(word[3]) if is_base64 else binascii.a2b_qp(word[3], header=True)
        label = word[1].decode("latin-1").partition("*")[0].lower()  # without the language
        pieces.append((label, content))
        position = word.end()
    pieces.append((charset, value[position:]))
    # One character may be spread over two encoded words.
    return "".join(
        decoder(b"".join(content for _, content in run), label)
        for label, run in groupby(pieces, key=lambda piece: piece[0])
    )


def parse_field(value: bytes) -> Field:
    """Read a value such as `text/plain (a comment); charset="utf-8"`."""
    if not value:
        return Field()
    first, *others = split_at_semicolons(value)
    token = _TOKEN.search(first)
    if token is None:
        return Field("", _parameters(others))
    after_token = first[token.end() :]  # a parameter, if its semicolon was forgotten
    return Field(b"".join(token[0].split()).decode().lower(), _parameters([after_token, *others]))


def split_at_semicolons(value: bytes) -> list[bytes]:
    """Cut a structured value into its clauses, and leave out its comments."""
    clauses = [bytearray()]
    comment_depth = 0
    for atom in _ATOM.findall(value):
        if atom == b"(":
            comment_depth += 1
        elif atom == b")" and comment_depth:
            comment_depth -= 1
        elif atom == b";" and not comment_depth:
            clauses.append(bytearray())
        elif not comment_depth:
            clauses[-1] += atom
    return [bytes(clause) for clause in clauses]


def split_comments(value: bytes) -> tuple[bytes, bytes]:
    """Return a structured value without its comments, and those. An unclosed one is none."""
    text = bytearray()
    comments = bytearray()
    depth = 0
    comment_start = 0
    for atom in _ATOM.findall(value):
        if atom == b"(" and not depth:
            comment_start = len(comments)
        depth += atom == b"("
        (comments if depth else text).extend(atom)
        depth -= atom == b")" and depth > 0
    if depth:
        return bytes(text + comments[comment_start:]), bytes(comments[:comment_start])
    return bytes(text), bytes(comments)


def _parameters(clauses: list[bytes]) -> dict[str, bytes]:
    sections: dict[str, dict[int, bytes]] = {}
    charsets: dict[str, str] = {}
    for clause in clauses:
        key, has_value, value = clause.partition(b"=")
        match = _PARAMETER_NAME.fullmatch(key.strip().lower().decode("latin-1"))
        if not has_value or match is None:
            continue
        name, number, is_escaped = match.groups()
        value = _unquoted(value.strip())
        if is_escaped:
            if value.count(b"'") >= 2:
                charset, _language, value = value.split(b"'", 2)
                charsets[name] = charset.decode("latin-1")
            value = unquote_to_bytes(value)
        sections.setdefault(name, {}).setdefault(int(number or 0), value)
        if is_escaped or number:  # also by itself, since clients prefer it to a plain one
            sections.setdefault(f"{name}*", {}).setdefault(int(number or 0), value)

    parameters = {}
    for name, by_number in sections.items():
        whole = b"".join(by_number[number] for number in sorted(by_number)[:MAX_SECTIONS])
        label = charsets.get(name.rstrip("*"))
        if label is not None and not whole.isascii():
            whole = decode(whole, label, webencodings.lookup).encode(errors="replace")
        parameters[name] = whole
    return parameters


def _unquoted(value: bytes) -> bytes:
    quoted = _QUOTED.match(value)
    return value if quoted is None else _ESCAPE.sub(rb"\1", quoted[1])
