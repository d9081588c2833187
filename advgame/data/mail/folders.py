"""The names of the mailboxes that a message lies in, and what the usual ones mean."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from advgame.data.classes import class_named, name_words
from advgame.data.mail.mbox import starts_with_postmark
from advgame.data.mail.stores import (
    HEAD_BYTES,
    MAILDIR_FOLDERS,
    StoredMessage,
    has_index,
    is_in_maildir,
    is_maildir,
)
from advgame.data.sources import PACKED_SUFFIXES, suffix

# As mail programs name them in English, German, French, Spanish, Italian, Portuguese, Dutch and
# Russian. These hold no mail that was received and kept, or hold it a second time.
UNWANTED_NAMES = {
    "deleted": (
        *("trash", "bin", "deleted", "deleted items", "deleted messages", "papierkorb"),
        *("gelöscht", "gelöschte elemente", "gelöschte objekte", "corbeille", "éléments supprimés"),
        *("papelera", "elementos eliminados", "cestino", "lixeira", "prullenbak", "корзина"),
        *("itens excluídos", "posta eliminata", "verwijderde items", "удаленные", "удалённые"),
    ),
    "sent": (
        *("sent", "sent items", "sent mail", "sent messages", "outbox", "unsent messages"),
        *("gesendet", "gesendete elemente", "gesendete objekte", "envoyés", "messages envoyés"),
        *("éléments envoyés", "enviados", "elementos enviados", "inviata", "posta inviata"),
        *("inviati", "itens enviados", "verzonden", "verzonden items", "отправленные"),
    ),
    "a draft": (
        *("draft", "drafts", "templates", "entwürfe", "entwurf", "brouillons", "brouillon"),
        *("borradores", "bozze", "rascunhos", "concepten", "черновики"),
    ),
}
JUNK_NAMES = (
    *("bulk", "bulk mail", "quarantine", "unerwünscht", "spamverdacht", "indésirables"),
    *("courrier indésirable", "pourriel", "correo no deseado", "posta indesiderata"),
    *("lixo eletrônico", "ongewenste e mail", "спам", "нежелательная почта"),
)
ONLY_IN_STORES = ("bin", "templates")  # elsewhere these are ordinary words
MAILBOX_SUFFIXES = (*PACKED_SUFFIXES, ".mbox", ".mbx", ".sbd")

_IMAP_UTF7 = re.compile(r"&([A-Za-z0-9+,]+)-")  # "Entw&APw-rfe" is "Entwürfe"
_JUNK_WORD = re.compile(r"\b(?:spam|junk)\b")
# Apple Mail's accounts and stores, such as "1BAD-07", and Thunderbird's servers.
_RANDOM_NAME = re.compile(r"[0-9A-F]+(?:-[0-9A-F]+)+")
_SERVER_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*\.(?!sbd$|mbox$)[a-z]{2,}(?:-\d)?")
_NUMBERED_TWIN = re.compile(r"-\d$")  # Thunderbird's "Sent-1"


@dataclass(frozen=True)
class Place:
    """Where a message lies.

    Attributes:
        mailboxes: The names of its mbox file and its folders, the innermost first.
        file_name: The name of a file that holds this message alone.
        in_store: It is in a mail program's own store, where all but a few folders hold kept mail.
        relative_id: Its name within the path that the user gave.
    """

    mailboxes: list[str]
    file_name: str | None
    in_store: bool
    relative_id: str


class Places:
    """Finds the places of the messages under `root`.

    The one folder that holds everything, such as `spam_corpus`, labels no message, unless it is a
    mailbox itself.
    """

    def __init__(self, root: Path, is_only_root: bool) -> None:
        self._root = root
        self._outer_names = _outer_names(root.resolve(), is_only_root)
        self._store_folders: dict[Path, bool] = {}

    def of(self, stored: StoredMessage) -> Place:
        file = stored.file
        is_mailbox = _is_mailbox(stored)
        in_store = has_index(file) or self._in_store_folder(file)
        folders = self._folders(file, is_mailbox)
        if in_store:  # those names are no choice of the user's, and may spell "bad" or "spam"
            folders = [name for name in folders if not _is_technical(name)]
        mailboxes = [name for folder in reversed(folders) for name in _nested_names(folder)]
        relative_id = os.path.relpath(stored.id, file.parent if file == self._root else self._root)
        if is_mailbox:
            return Place([file.name, *mailboxes], None, in_store, relative_id)
        return Place(mailboxes, None if in_store else file.name, in_store, relative_id)

    def inner_mailboxes(self, place: Place) -> list[str]:
        """Return those of a place's mailboxes that lie within the root."""
        outer = {name for folder in self._outer_names for name in _nested_names(folder)}
        return [name for name in place.mailboxes if name not in outer]

    def _folders(self, file: Path, is_mailbox: bool) -> list[str]:
        if file == self._root:
            parent = file.resolve().parent
            return _outer_names(parent, is_only_root=is_mailbox)
        return [*self._outer_names, *file.relative_to(self._root).parent.parts]

    def _in_store_folder(self, file: Path) -> bool:
        if file.parent not in self._store_folders:
            self._store_folders[file.parent] = _is_store_folder(file.resolve())
        return self._store_folders[file.parent]


def unwanted_kind(name: str, in_store: bool) -> str | None:
    """Say why a mailbox or a label of this name is not learnt from, if it is not."""
    words = " ".join(name_words(_bare(name)))
    if words == "all mail" and in_store:
        return "in All Mail, which repeats the other folders"
    if words in ONLY_IN_STORES and not in_store:
        return None
    return next((reason for reason, names in UNWANTED_NAMES.items() if words in names), None)


def class_of_mailbox(name: str, in_store: bool) -> bool | None:
    """Return True if a mailbox's name says spam, False if ham, and None if neither.

    In a store, "Fraud team" and "Bad Homburg" are folders like any other.
    """
    named = class_named(name)
    if not in_store:
        return named
    words = " ".join(name_words(_bare(name)))
    if words in JUNK_NAMES:
        return True
    is_phrase = " " in words and not _JUNK_WORD.search(words)
    return None if named and is_phrase else named


def spellings(name: str) -> list[str]:
    """Return the ways to type a name, so that `Junk` means `.Junk` and `Junk.mbox`."""
    if name.startswith("."):
        return [name, name.removeprefix(".")]
    return [name, _bare(name), name.partition(".")[0]]


def _bare(name: str) -> str:
    for ending in MAILBOX_SUFFIXES:
        name = name.removesuffix(ending)
    return _NUMBERED_TWIN.sub("", name)


def _is_mailbox(stored: StoredMessage) -> bool:
    file = stored.file
    if stored.in_mbox or suffix(file) == ".mbox" or has_index(file):
        return True
    is_plain_name = file.name.isalpha() and not is_in_maildir(file)  # such as "Sent"
    return is_plain_name and starts_with_postmark(stored.raw[:HEAD_BYTES])


def _is_store_folder(file: Path) -> bool:
    """Whether a file is in Apple's export, in Thunderbird's folders, or in a tree of Maildirs."""
    if any(folder.suffix in (".mbox", ".sbd") for folder in file.parents):
        return True
    if (file.parent / ".imap").is_dir():  # Dovecot's indexes of mbox files
        return True
    if not is_in_maildir(file):
        return False
    maildir = file.parent.parent
    if maildir.name.lower() == "maildir" or has_index(maildir) or is_maildir(maildir.parent):
        return True
    if is_maildir(maildir.parent / "INBOX"):
        return True
    return maildir.name.startswith(".") or any(map(is_maildir, maildir.iterdir()))


def _is_technical(name: str) -> bool:
    return bool(_RANDOM_NAME.fullmatch(name) or _SERVER_NAME.fullmatch(name))


def _outer_names(folder: Path, is_only_root: bool) -> list[str]:
    """Return the names of `folder` and of those above it that are mailboxes, outermost first."""
    if folder.name in MAILDIR_FOLDERS and is_maildir(folder.parent):
        return [*_outer_names(folder.parent, is_only_root), folder.name]
    above = [parent.name for parent in folder.parents if parent.suffix in (".mbox", ".sbd")]
    is_mailbox = is_maildir(folder) or folder.suffix in (".mbox", ".sbd")
    return above[::-1] + ([folder.name] if is_mailbox or above or not is_only_root else [])


def _nested_names(folder: str) -> list[str]:
    """Return a folder's name, and for Maildir++'s `.INBOX.Junk` then `Junk` and `INBOX`."""
    folder = _IMAP_UTF7.sub(_from_imap_utf7, folder)
    levels = folder.split(".")[1:] if folder.startswith(".") else []
    return [folder, *reversed(levels)] if len(levels) > 1 else [folder]


def _from_imap_utf7(match: re.Match[str]) -> str:
    return f"+{match[1].replace(',', '/')}-".encode().decode("utf-7", errors="replace")
