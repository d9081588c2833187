"""SpamAssassin's spamd protocol, version 1.5: a request's head, and the replies."""

import io
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from advgame.serving.headers import split_headers, stamped
from advgame.serving.ruling import Ruling

PING = "PING"
SKIP = "SKIP"
TELL = "TELL"
REPORTS = ("REPORT", "REPORT_IFSPAM")
SCORING_COMMANDS = ("CHECK", "SYMBOLS", "PROCESS", "HEADERS", *REPORTS)
PONG = b"SPAMD/1.5 0 PONG\r\n"
# Before this version only a whole message has a length. Exim speaks 1.2, and fails on any other.
FIRST_VERSION_WITH_LENGTHS = 1.3
PACKED_BLOCK = 1024  # bytes, which unpack to a megabyte at most

_FIRST_LINE = re.compile(rb"([A-Z_]{1,20}) SPAMC/(\d\.\d{1,2})\r?\n")


class Code(IntEnum):
    """From sysexits.h."""

    EX_UNAVAILABLE = 69
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76


class Refusal(Exception):
    """A request gets no verdict. `reason` is logged, so it holds nothing that a client has sent."""

    def __init__(self, reason: str, code: Code = Code.EX_TEMPFAIL) -> None:
        super().__init__(reason)
        self.code = code

    def reply(self) -> bytes:
        """Return one line. After a blank one, spamc would take a refused TELL for a success."""
        return f"SPAMD/1.5 {self.code} {self.code.name}: {self}\r\n".encode()


@dataclass
class Request:
    """All but the message. Without a `length`, that ends with the client's side of the stream."""

    command: str
    version: float
    length: int | None = None
    is_compressed: bool = False
    told: dict[bytes, bytes] = field(default_factory=dict)  # the headers of a TELL

    @classmethod
    def starting_with(cls, line: bytes) -> "Request":
        match = _FIRST_LINE.fullmatch(line)
        if match is None:
            raise Refusal("the first line is no spamd request", Code.EX_PROTOCOL)
        command = match[1].decode()
        if command not in (PING, SKIP, TELL, *SCORING_COMMANDS):
            raise Refusal("an unknown command", Code.EX_PROTOCOL)
        return cls(command, float(match[2]))

    def read_header(self, line: bytes) -> None:
        name, colon, value = (part.strip().lower() for part in line.partition(b":"))
        if not colon:
            raise Refusal("a header without a colon", Code.EX_PROTOCOL)
        if name == b"content-length":
            if not re.fullmatch(rb"\d{1,18}", value):
                raise Refusal("Content-length is no number", Code.EX_PROTOCOL)
            self.length = int(value)
        elif name == b"compress":
            if value != b"zlib":
                raise Refusal("an unknown compression", Code.EX_PROTOCOL)
            self.is_compressed = True
        elif name in (b"message-class", b"set", b"remove"):
            self.told[name] = value

    def told_label(self) -> bool | None:
        """Return whether a TELL says spam or ham, or None if it asks to forget."""
        sets, removes = (b"local" in self.told.get(name, b"") for name in (b"set", b"remove"))
        label = self.told.get(b"message-class")
        if sets == removes or (sets and label not in (b"spam", b"ham")):
            raise Refusal("TELL must set spam or ham, or remove, locally", Code.EX_PROTOCOL)
        return label == b"spam" if sets else None

    def tell_reply(self, has_changed: bool) -> bytes:
        """Without the header, spamc says that the message was already learnt, or unknown."""
        header = "DidRemove" if self.told_label() is None else "DidSet"
        lines = ["SPAMD/1.1 0 EX_OK"]
        if has_changed:
            lines.append(f"{header}: local")
        return "\r\n".join([*lines, "", ""]).encode()

    def reply(self, message: bytes, ruling: Ruling) -> bytes:
        body = self._body(message, ruling)
        lines = ["SPAMD/1.1 0 EX_OK"]
        is_message = self.command in ("PROCESS", "HEADERS")
        has_length = self.command != "CHECK" and self.version >= FIRST_VERSION_WITH_LENGTHS
        if is_message or has_length:
            lines.append(f"Content-length: {len(body)}")
        score, threshold = ruling.figures(decimals=1)  # Haraka reads no others
        lines.append(f"Spam: {ruling.is_spam} ; {score} / {threshold}")
        return "\r\n".join([*lines, "", ""]).encode() + body

    def _body(self, message: bytes, ruling: Ruling) -> bytes:
        if self.command == "PROCESS":
            return stamped(message, ruling.headers())
        if self.command == "HEADERS":
            return stamped(split_headers(message)[0], ruling.headers())
        if self.command == "SYMBOLS":
            return ruling.symbols.encode()
        has_report = self.command == "REPORT" or (self.command in REPORTS and ruling.is_spam)
        return ruling.report() if has_report else b""


def decompressed(data: bytes, hold: Callable[[int], None]) -> bytes:
    """Return the message. `hold` is told its size as it grows, and may refuse that."""
    stream = zlib.decompressobj()
    message = io.BytesIO()
    try:
        for start in range(0, len(data), PACKED_BLOCK):
            message.write(stream.decompress(data[start : start + PACKED_BLOCK]))
            hold(message.tell())
            if stream.unused_data.strip():
                raise Refusal("data follows the compressed message", Code.EX_PROTOCOL)
    except zlib.error as error:
        raise Refusal("the message cannot be decompressed", Code.EX_PROTOCOL) from error
    if not stream.eof:
        raise Refusal("the compressed message is cut short", Code.EX_PROTOCOL)
    return message.getvalue()
