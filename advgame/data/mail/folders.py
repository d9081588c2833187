"""The names of the mailboxes that a message lies in, and what the usual ones mean."""

import re
from dataclasses import dataclass
from pathlib import Path

from advgame.data.classes import class_named, name_words
from advgame.data.mail.mbox import starts_with_postmark
from advgame.data.mail.stores import (
    HEAD_BYTES,
    MAILDIR_FOLDERS,
    THUNDERBIRD_FOLDERS,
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
    ),
    "sent": (
        *("sent", "sent items", "sent mail", "sent messages", "outbox", "unsent messages"),
        *("gesendet", "gesendete elemente", "gesendete objekte", "envoyés", "messages envoyés"),
        *("éléments envoyés", "enviados", "elementos enviados", "inviata", "posta inviata"),
        *("inviati", "verzonden", "verzonden items", "отправленные"),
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
MAILBOX_SUFFIXES = (*PACKED_SUFFIXES, ".mbox", ".mbx", ".sbd")

_IMAP_UTF7 = re.compile(r"&([A-Za-z0-9+,]+)-")  # "Entw&APw-rfe" is "Entwürfe"
_NUMBERED_TWIN = re.compile(r"-\d$")  # Thunderbird's "Sent-1"


@dataclass(frozen=True)
class Place:
    """Where a message lies.

    Attributes:
        mailboxes: The names of its mbox file and its folders, the innermost first.
        file_name: The name of a file that holds this message alone.
        in_store: It is in a mail program's own store, where all but a few folders hold kept mail.
    """

    mailboxes: list[str]
    file_name: str | None
    in_store: bool


class Places:
    """Finds the places of the messages under `root`.

    The one folder that holds everything, such as `spam_corpus`, labels no message, unless it is a
    mailbox itself.
    """

    def __init__(self, root: Path, is_only_root: bool) -> None:
        self._root = root
        self._root_name = root.resolve().name
        self._is_only_root = is_only_root
        self._store_folders: dict[Path, bool] = {}

    def of(self, stored: StoredMessage) -> Place:
        file = stored.file
        is_mailbox = _is_mailbox(stored)
        in_store = has_index(file) or suffix(file) == ".emlx" or self._in_store_folder(file)
        folders = self._folders(file, is_mailbox)
        if in_store:
            folders = _without_account_folders(folders)
        mailboxes = [name for folder in reversed(folders) for name in _nested_names(folder)]
        if is_mailbox:
            return Place([file.name, *mailboxes], None, in_store)
        return Place(mailboxes, None if in_store else file.name, in_store)

    def _folders(self, file: Path, is_mailbox: bool) -> list[str]:
        if file == self._root:
            return [] if is_mailbox else [file.resolve().parent.name]
        folders = list(file.relative_to(self._root).parent.parts)
        root_is_maildir = bool(folders) and folders[0] in MAILDIR_FOLDERS and is_in_maildir(file)
        if root_is_maildir or self._root_name.endswith(".mbox") or not self._is_only_root:
            folders.insert(0, self._root_name)
        return folders

    def _in_store_folder(self, file: Path) -> bool:
        if file.parent not in self._store_folders:
            self._store_folders[file.parent] = _is_store_folder(file.resolve())
        return self._store_folders[file.parent]


def unwanted_because(name: str) -> str | None:
    """Say why a mailbox or a label of this name is not learnt from, if it is not."""
    words = " ".join(name_words(_bare(name)))
    return next((reason for reason, names in UNWANTED_NAMES.items() if words in names), None)


def class_of_mailbox(name: str) -> bool | None:
    """Return True if a mailbox's name says spam, False if ham, and None if neither."""
    return True if " ".join(name_words(_bare(name))) in JUNK_NAMES else class_named(name)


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
    if file.parent.suffix in (".mbox", ".sbd"):
        return True
    if not is_in_maildir(file):
        return False
    maildir = file.parent.parent
    if maildir.name.lower() == "maildir" or has_index(maildir) or is_maildir(maildir.parent):
        return True
    return maildir.name.startswith(".") or any(map(is_maildir, maildir.iterdir()))


def _without_account_folders(folders: list[str]) -> list[str]:
    """Leave out the names of servers and the random ones of Apple Mail, which may spell "bad"."""
    mailboxes = [name for name in folders if name.endswith((".mbox", ".sbd"))]
    if any(name.endswith(".mbox") for name in mailboxes):
        return mailboxes
    for position, name in enumerate(folders):
        if name in THUNDERBIRD_FOLDERS:
            below_account = folders[position + 2 :]
            is_thunderbirds = not any(one in MAILDIR_FOLDERS for one in folders[: position + 3])
            return below_account if is_thunderbirds else folders
    return folders


def _nested_names(folder: str) -> list[str]:
    """Return a folder's name, and for Maildir++'s `.INBOX.Junk` then `Junk` and `INBOX`."""
    folder = _IMAP_UTF7.sub(_from_imap_utf7, folder)
    levels = folder.split(".")[1:] if folder.startswith(".") else []
    return [folder, *reversed(levels)] if len(levels) > 1 else [folder]


def _from_imap_utf7(match: re.Match[str]) -> str:
    return f"+{match[1].replace(',', '/')}-".encode().decode("utf-7", errors="replace")
