"""Labels a message by the names of the folders and the file that hold it."""

from dataclasses import dataclass
from pathlib import Path

from advgame.data.classes import class_named, plain
from advgame.data.mail.stores import MAILDIR_FOLDERS, StoredMessage
from advgame.data.options import DataOptions, listed
from advgame.data.sources import suffix
from advgame.errors import InputError


@dataclass(frozen=True)
class Label:
    """A message's class. `origin` is the name that decided it, as the user is shown it."""

    origin: str
    is_positive: bool


class LabelRules:
    """Applies `data.positive`, `data.negative` and `data.drop`, and then the usual class names."""

    def __init__(self, options: DataOptions) -> None:
        self._given_classes = {plain(name): True for name in listed(options.positive)}
        self._given_classes |= {plain(name): False for name in listed(options.negative)}
        self._dropped = {plain(name) for name in listed(options.drop)}

    def drops(self, names: list[str]) -> bool:
        """Whether the user has asked to leave out any of these folders or files."""
        return any(
            plain(spelling) in self._dropped for name in names for spelling in _spellings(name)
        )

    def label(self, stored: StoredMessage, names: list[str]) -> Label:
        """Return the label of the first of `names` that gives one."""
        for name in names:
            for spelling in _spellings(name):
                if plain(spelling) in self._given_classes:
                    return Label(origin=spelling, is_positive=self._given_classes[plain(spelling)])
            is_positive = class_named(name)
            if is_positive is not None:
                # Single files are counted together, since there can be thousands.
                is_single_file = name == stored.file.name and not stored.in_mbox
                origin = "by their file names" if is_single_file else name
                return Label(origin=origin, is_positive=is_positive)
        container = stored.file if stored.in_mbox else stored.file.parent
        raise InputError(
            f"the names in {stored.file} say neither spam nor ham: list {container.name!r} in "
            "data.positive, data.negative or data.drop"
        )


def candidate_names(stored: StoredMessage, root: Path, is_only_root: bool) -> list[str]:
    """Return the names that may give a message its label, the most reliable first.

    The one folder that holds everything, such as `spam_corpus`, labels no message, unless it
    is a Maildir. The name of a single message may be its subject, so its folders come first.
    """
    is_mailbox = stored.in_mbox or suffix(stored.file) == ".mbox"
    if root.is_dir():
        folders = list(stored.file.relative_to(root).parent.parts)
        root_is_maildir = bool(folders) and folders[0] in MAILDIR_FOLDERS
        if root_is_maildir or not is_only_root:
            folders.insert(0, root.resolve().name)
    elif is_mailbox:
        folders = []
    else:
        folders = [root.resolve().parent.name]
    innermost_first = folders[::-1]
    if is_mailbox:
        return [stored.file.name, *innermost_first]
    return [*innermost_first, stored.file.name]


def _spellings(name: str) -> list[str]:
    """Return a name as it is and as its stem, so that `Junk` means `.Junk` and `Junk.mbox`."""
    stem = name.lstrip(".").partition(".")[0]
    return [name, stem]
