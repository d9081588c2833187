"""The messages in a folder, a Maildir, an mbox or a single file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import IO

from advgame.data.mail.message import Message, parse_message
from advgame.data.options import Notes
from advgame.data.sources import MAX_RECORD, MIB, NOT_DATA_NAME, looks_like_mail, opened, suffix
from advgame.errors import InputError

MAILDIR_FOLDERS = ("cur", "new")  # where a Maildir keeps delivered mail, one message a file
HEAD_BYTES = 65_536  # read from the start of a file to tell what it holds
MAX_LINE_BYTES = 999  # mail's limit on a line; it bounds the search for a postmark
# The line that starts a message in an mbox, perhaps after a byte order mark: "From " and then
# a dash, or a time of day, or only a sender. Python's `mailbox` would also split at a body line
# such as "From Russia with love".
_POSTMARK = re.compile(rb"(?:\xef\xbb\xbf)?From (?:-\s|.*\d:\d\d|\S+\s*$)")
_HEADER_NAME = re.compile(rb"[!-9;-~]+:")  # printable ASCII up to the first colon
# Mail servers keep their own files among the messages.
_SERVER_FILE_PREFIXES = ("dovecot", "courier", "maildirfolder", "subscriptions")
_TEXT_SUFFIXES = ("", ".txt", ".eml")  # with these, a text without headers is a message too


@dataclass(frozen=True)
class StoredMessage:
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


def stored_messages(root: Path, notes: Notes) -> Iterator[StoredMessage]:
    """Yield every message under `root`, in the order of the file names."""
    for path in _walk(root, notes, ancestors=set()):
        try:
            with opened(path) as file:
                head = file.read(HEAD_BYTES)
                file.seek(0)
                is_named_by_user = path == root
                if not is_named_by_user and not _is_message(path, head):
                    notes.leave_out("not a mail message", str(path))
                elif _may_be_mbox(path, head):
                    yield from _split_mbox(path, file)
                else:
                    yield StoredMessage(id=str(path), file=path, raw=read_message_bytes(file))
        except (InputError, OSError) as error:
            # `strerror` leaves out the path, so that files with the same problem are grouped.
            problem = getattr(error, "strerror", None) or str(error)
            yield StoredMessage(id=str(path), file=path, problem=problem)


def read_message_bytes(file: IO[bytes]) -> bytes:
    """Read one message, and of one that is too large just enough to have it refused."""
    return file.read(MAX_RECORD + 1)


def _walk(path: Path, notes: Notes, ancestors: set[Path]) -> Iterator[Path]:
    """Yield the files at or under `path`. Links to `ancestors` would loop, and are left out."""
    if not path.is_dir():
        yield path
        return
    ancestors = ancestors | {path.resolve()}
    for name in sorted(child.name for child in path.iterdir()):
        child = path / name
        if name == "tmp" and _is_maildir(path):
            notes.leave_out("still being delivered", *map(str, sorted(child.iterdir())))
        elif name.startswith(".") and not _is_maildir(child):  # Maildir++ has `.Junk`
            notes.leave_out("hidden", str(child))
        elif child.is_dir() and child.resolve() in ancestors:
            notes.leave_out("a link to a folder above it", str(child))
        else:
            yield from _walk(child, notes, ancestors)


def _is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir()


def _is_single_message_path(path: Path) -> bool:
    """Whether a file holds exactly one message, by its extension or its place in a Maildir."""
    return suffix(path) == ".eml" or path.parent.name in MAILDIR_FOLDERS


def _may_be_mbox(path: Path, head: bytes) -> bool:
    """Whether a file starts with a postmark, and may have another."""
    may_have_second_postmark = len(head) == HEAD_BYTES or b"\nFrom " in head
    if not may_have_second_postmark:
        return False
    starts_with_postmark = _POSTMARK.match(head.lstrip()[:MAX_LINE_BYTES]) is not None
    return starts_with_postmark and not _is_single_message_path(path)


def _is_message(path: Path, head: bytes) -> bool:
    """Whether a file that was found in a folder is mail."""
    if looks_like_mail(head) or _is_single_message_path(path):
        return True
    if NOT_DATA_NAME.search(path.name) or path.name.startswith(_SERVER_FILE_PREFIXES):
        return False
    if not head:
        return True
    return suffix(path) in _TEXT_SUFFIXES and b"\0" not in head


def _split_mbox(path: Path, file: IO[bytes]) -> Iterator[StoredMessage]:
    """Yield the messages of an mbox. Each starts at a postmark that a header follows."""
    message = bytearray()
    number = 1

    def numbered_message() -> StoredMessage:
        return StoredMessage(id=f"{path}#{number}", file=path, raw=bytes(message), in_mbox=True)

    lines = iter(lambda: file.readline(MIB), b"")  # an endless line comes in pieces
    for line, next_line in pairwise(chain(lines, [b""])):
        if (
            line.startswith(b"From ")  # spares nearly every line the regular expressions
            and _POSTMARK.match(line[:MAX_LINE_BYTES])
            and _HEADER_NAME.match(next_line)
        ):
            if message.strip():
                yield numbered_message()
                number += 1
            message.clear()
        if len(message) <= MAX_RECORD:  # beyond this, it is refused whatever follows
            message += line
    if number > 1:
        yield numbered_message()
    else:  # a single message after all
        yield StoredMessage(id=str(path), file=path, raw=bytes(message))
