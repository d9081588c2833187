"""The messages in a folder, a Maildir, an mbox or a single file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import IO

from advgame.data.mail.message import Message, parse_message
from advgame.data.options import Notes
from advgame.data.sources import MAX_RECORD, MIB, NOTICES, looks_like_mail, opened, suffix
from advgame.errors import InputError

# Python's `mailbox` would also split at a body line such as "From Russia with love".
_POSTMARK = re.compile(rb"(?:\xef\xbb\xbf)?From (?:-\s|.*\d:\d\d|\S+\s*$)")
_FIELD = re.compile(rb"[!-9;-~]+:")
HEAD = 65_536
_INDEXES = ("dovecot", "courier", "maildirfolder", "subscriptions")
_PLAIN = ("", ".txt", ".eml")  # with these, a text without headers is a message too


@dataclass(frozen=True)
class Stored:
    """The bytes of one message, or the `problem` that kept them from being read."""

    id: str
    file: Path
    raw: bytes = b""
    in_mbox: bool = False
    problem: str | None = None

    def parse(self) -> Message:
        """Return the message, or raise the reason why there is none."""
        if self.problem:
            raise InputError(self.problem)
        return parse_message(self.raw)


def stored_messages(root: Path, notes: Notes) -> Iterator[Stored]:
    """Yield every message under `root`, in the order of the file names."""
    for path in _files(root, notes, set()):
        try:
            with opened(path) as file:
                head = file.read(HEAD)
                file.seek(0)
                if path != root and not _is_message(path, head):
                    notes.leave_out("not a mail message", str(path))
                elif _may_be_mbox(path, head):
                    yield from _split_mbox(path, file)
                else:
                    yield Stored(str(path), path, file.read(MAX_RECORD + 1))
        except (InputError, OSError) as error:
            yield Stored(str(path), path, problem=getattr(error, "strerror", None) or str(error))


def _files(path: Path, notes: Notes, above: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    above = above | {path.resolve()}
    for name in sorted(child.name for child in path.iterdir()):
        child = path / name
        if name == "tmp" and (path / "cur").is_dir():
            notes.leave_out("still being delivered", *map(str, sorted(child.iterdir())))
        elif name.startswith(".") and not (child / "cur").is_dir():  # Maildir++ has `.Junk`
            notes.leave_out("hidden", str(child))
        elif child.is_dir() and child.resolve() in above:
            notes.leave_out("a link to a folder above it", str(child))
        else:
            yield from _files(child, notes, above)


def _holds_one(path: Path) -> bool:
    return suffix(path) == ".eml" or path.parent.name in ("cur", "new")


def _may_be_mbox(path: Path, head: bytes) -> bool:
    several = len(head) == HEAD or b"\nFrom " in head
    return several and bool(_POSTMARK.match(head.lstrip()[:999])) and not _holds_one(path)


def _is_message(path: Path, head: bytes) -> bool:
    if looks_like_mail(head) or _holds_one(path):
        return True
    if NOTICES.search(path.name) or path.name.startswith(_INDEXES):
        return False
    return not head or (suffix(path) in _PLAIN and b"\0" not in head)


def _split_mbox(path: Path, file: IO[bytes]) -> Iterator[Stored]:
    """A message starts at a postmark that a header follows."""
    message, count = bytearray(), 0
    for line, following in pairwise(chain(iter(lambda: file.readline(MIB), b""), [b""])):
        if line.startswith(b"From ") and _POSTMARK.match(line[:999]) and _FIELD.match(following):
            if message.strip():
                count += 1
                yield Stored(f"{path}#{count}", path, bytes(message), in_mbox=True)
            message.clear()
        if len(message) <= MAX_RECORD:  # enough to be refused
            message += line
    yield Stored(f"{path}#{count + 1}" if count else str(path), path, bytes(message), count > 0)
