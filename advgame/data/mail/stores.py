"""The messages in a folder, a mail program's store, an mbox or a single file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from advgame.data.mail.mbox import split_mbox, starts_with_postmark
from advgame.data.mail.message import Message
from advgame.data.options import RunLog
from advgame.data.sources import (
    MAX_RECORD,
    OUTLOOK_REMEDY,
    OUTLOOK_SUFFIXES,
    is_outlook,
    lies_beside_data,
    looks_like_mail,
    opened,
    suffix,
)
from advgame.data.tokenisers import Tokeniser
from advgame.errors import InputError

MAILDIR_FOLDERS = ("cur", "new")  # where a Maildir keeps delivered mail, one message a file
HEAD_BYTES = 65_536  # read from the start of a file to tell what it holds
THUNDERBIRD_FOLDERS = ("Mail", "ImapMail")  # all else in a profile is settings
# Apple Mail's folders of attachments and of settings, which lie beside `Messages` or accounts.
APPLE_SIDE_FOLDERS = ("Attachments", "MailData")
# Mail programs keep their own files among the messages.
_OWN_FILE_PREFIXES = ("dovecot", "courier", "maildirfolder", "subscriptions", "table_of_contents")
_TEXT_SUFFIXES = ("", ".txt", ".eml")  # with these, a text without headers is a message too


@dataclass(frozen=True)
class StoredMessage:
    """The bytes of one message, or the `problem` that kept them from being read."""

    id: str
    file: Path
    raw: bytes = b""
    in_mbox: bool = False
    problem: str | None = None

    def parse(self, tokeniser: Tokeniser) -> Message:
        """Return the message, or raise the reason why there is none."""
        if self.problem:
            raise InputError(self.problem)
        try:
            return tokeniser.parse_message(self.raw)
        except InputError:
            raise
        except Exception as error:  # one odd message must not end a batch
            raise InputError(f"the message cannot be read: {error!r}") from error


def stored_messages(root: Path, log: RunLog) -> Iterator[StoredMessage]:
    """Yield every message under `root`, in the order of the file names."""
    for path in stored_files(root, log):
        yield from file_messages(path, path == root, log)


def stored_files(root: Path, log: RunLog) -> Iterator[Path]:
    """Yield the files at or under `root` that may hold mail, in the order of their names."""
    return _walk(root, log, ancestors=set())


def file_messages(path: Path, is_named_by_user: bool, log: RunLog) -> Iterator[StoredMessage]:
    """Yield the messages of one file."""
    try:
        with opened(path) as file:
            head = file.read(HEAD_BYTES)
            file.seek(0)
            if suffix(path) in OUTLOOK_SUFFIXES or (is_outlook(head) and suffix(path) == ".msg"):
                yield StoredMessage(id=str(path), file=path, problem=OUTLOOK_REMEDY)
            elif not head and (has_index(path) or suffix(path) == ".mbox"):
                log.leave_out("an empty mailbox", str(path))
            elif not is_named_by_user and not _is_message(path, head):
                log.leave_out("not a mail message", str(path))
            elif _may_be_mbox(path, head):
                yield from _mbox_messages(path, file)
            else:
                raw = head if len(head) < HEAD_BYTES else read_message_bytes(file)
                yield StoredMessage(id=str(path), file=path, raw=raw)
    except (InputError, OSError) as error:
        # `strerror` leaves out the path, so that files with the same problem are grouped.
        problem = getattr(error, "strerror", None) or str(error)
        yield StoredMessage(id=str(path), file=path, problem=problem)


def read_message_bytes(file: IO[bytes]) -> bytes:
    """Read one message, and of one that is too large just enough to have it refused."""
    return file.read(MAX_RECORD + 1)


def _walk(path: Path, log: RunLog, ancestors: set[Path]) -> Iterator[Path]:
    """Yield the files at or under `path`. Links to `ancestors` would loop, and are left out."""
    if not path.is_dir():
        yield path
        return
    ancestors = ancestors | {path.resolve()}
    is_profile = (path / "prefs.js").is_file()
    holds_profiles = (path / "profiles.ini").is_file()
    for name in sorted(child.name for child in path.iterdir()):
        child = path / name
        if name == "tmp" and is_maildir(path) and child.is_dir():
            log.leave_out("still being delivered", *map(str, sorted(child.iterdir())))
        elif name.startswith(".") and not is_maildir(child):  # Maildir++ has `.Junk`
            log.leave_out("hidden", str(child))
        elif _is_side_folder(child) or _is_thunderbirds_own(child, is_profile, holds_profiles):
            log.leave_out("not a mail message", str(child))
        elif child.is_dir() and child.resolve() in ancestors:
            log.leave_out("a link to a folder above it", str(child))
        else:
            yield from _walk(child, log, ancestors)


def is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir()


def is_in_maildir(path: Path) -> bool:
    """Whether a file lies in a Maildir, and not just in a folder that is called `new`."""
    if path.parent.name not in MAILDIR_FOLDERS or suffix(path) == ".mbox":
        return False
    return is_maildir(path.parent.parent) or (path.parent.parent / "tmp").is_dir()


def has_index(mailbox: Path) -> bool:
    """Whether a file or a folder is one of Thunderbird's mailboxes."""
    return Path(f"{mailbox}.msf").exists()


def _is_thunderbirds_own(path: Path, in_profile: bool, among_profiles: bool) -> bool:
    if among_profiles:
        return path.name != "Profiles" and not (path / "prefs.js").is_file()
    return in_profile and path.name not in THUNDERBIRD_FOLDERS


def _is_side_folder(path: Path) -> bool:
    if path.name not in APPLE_SIDE_FOLDERS:
        return False
    return path.name == "MailData" or (path.parent / "Messages").is_dir()


def _is_single_message_path(path: Path) -> bool:
    """Whether a file holds exactly one message, by its extension or its place in a Maildir."""
    return suffix(path) in (".eml", ".emlx") or is_in_maildir(path)


def _may_be_mbox(path: Path, head: bytes) -> bool:
    """Whether a file starts with a postmark, and may have another."""
    may_have_second_postmark = len(head) == HEAD_BYTES or b"\nFrom " in head
    if not may_have_second_postmark:
        return False
    return starts_with_postmark(head) and not _is_single_message_path(path)


def _is_message(path: Path, head: bytes) -> bool:
    """Whether a file that was found in a folder is mail."""
    if looks_like_mail(head) or _is_single_message_path(path):
        return True
    if lies_beside_data(path) or path.name.startswith(_OWN_FILE_PREFIXES):
        return False
    if not path.suffix and is_maildir(path.parent):  # such as `maildirsize`
        return False
    if not head:
        return True
    return suffix(path) in _TEXT_SUFFIXES and b"\0" not in head


def _mbox_messages(path: Path, file: IO[bytes]) -> Iterator[StoredMessage]:
    messages = split_mbox(file)
    first = next(messages)
    second = next(messages, None)
    if second is None:  # a single message after all
        yield StoredMessage(id=str(path), file=path, raw=first)
        return
    for number, raw in enumerate(chain([first, second], messages), 1):
        yield StoredMessage(id=f"{path}#{number}", file=path, raw=raw, in_mbox=True)
