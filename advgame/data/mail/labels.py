"""Labels a message by the names of the mailboxes that hold it, or by those that Gmail gave it."""

import re
from dataclasses import dataclass

from advgame.data.classes import class_named, name_words, plain
from advgame.data.mail import folders, status
from advgame.data.mail.folders import Place, class_of_mailbox, spellings
from advgame.data.mail.stores import MAILDIR_FOLDERS, StoredMessage
from advgame.data.options import DataOptions, listed
from advgame.errors import InputError

# Takeout's "All mail Including Spam and Trash.mbox", in any language, has more words than this.
MAX_WORDS_OF_OWN_NAME = 5
_HINT_OF_SPAM = re.compile("spam|junk|phish", re.IGNORECASE)


@dataclass(frozen=True)
class Label:
    """A message's class. `origin` is the name that decided it, as the user is shown it.

    Where the class is only a default, `assumed_from` has that name as the user would list it.
    """

    origin: str
    is_positive: bool
    assumed_from: str = ""


class LabelRules:
    """Applies `data.positive`, `data.negative` and `data.drop`, and then the usual names."""

    def __init__(self, options: DataOptions) -> None:
        self._given_classes = {plain(name): True for name in listed(options.positive)}
        self._given_classes |= {plain(name): False for name in listed(options.negative)}
        self._dropped = {plain(name) for name in listed(options.drop)}

    def drops(self, names: list[str]) -> bool:
        """Whether the user has asked to leave out any of these folders, files or labels."""
        return any(
            plain(spelling) in self._dropped for name in names for spelling in spellings(name)
        )

    def unwanted_because(self, stored: StoredMessage, place: Place) -> str | None:
        """Say why a message is not to be learnt from, if it is not."""
        gmail_labels = status.gmail_labels(stored) or []
        if self.drops([*gmail_labels, *place.mailboxes, *listed(place.file_name)]):
            return "named in data.drop"
        reasons = {name: folders.unwanted_kind(name, in_store=False) for name in gmail_labels}
        reasons |= {name: folders.unwanted_kind(name, place.in_store) for name in place.mailboxes}
        for name, reason in reasons.items():
            if reason is not None and self._given(name) is None:
                return reason
        if not gmail_labels and any(map(_is_whole_takeout, place.mailboxes)):
            return "without Gmail's labels"
        if "Chat" in gmail_labels:
            return "a chat"
        return status.deleted_or_draft(stored)

    def label(self, stored: StoredMessage, place: Place) -> Label:
        """Return the label of the innermost name that gives one, or else Gmail's."""
        gmail_labels = status.gmail_labels(stored)
        for name in gmail_labels or []:
            if label := self._given(name):
                return label
        for name in place.mailboxes:
            label = self._given(name) or _usual(name, place.in_store)
            if label is not None and not _is_whole_takeout(name):
                return label
        if gmail_labels is not None:
            labels = [_usual(name, in_store=True) for name in gmail_labels]
            positive = [label for label in labels if label is not None and label.is_positive]
            return positive[0] if positive else Label("Gmail's other labels", is_positive=False)
        if place.file_name is not None:
            label = self._given(place.file_name)
            if label is not None:
                return label
            is_positive = class_named(place.file_name)
            if is_positive is not None:  # counted together, since there can be thousands
                return Label("by their file names", is_positive)

        names = [name for name in place.mailboxes if name not in (*MAILDIR_FOLDERS, "mbox")]
        if place.in_store and not any(map(_HINT_OF_SPAM.search, names)):
            name = names[0] if names else ""
            return Label(name or "the inbox", is_positive=False, assumed_from=name)
        container = names[0] if names else stored.file.parent.name
        raise InputError(
            f"the names in {stored.file} say neither spam nor ham: list {container!r} in "
            "data.positive, data.negative or data.drop, or give data.labels"
        )

    def _given(self, name: str) -> Label | None:
        for spelling in spellings(name):
            if plain(spelling) in self._given_classes:
                return Label(spelling, self._given_classes[plain(spelling)])
        return None


def _usual(name: str, in_store: bool) -> Label | None:
    is_positive = class_of_mailbox(name, in_store)
    return None if is_positive is None else Label(name, is_positive)


def _is_whole_takeout(name: str) -> bool:
    words = name_words(name.removesuffix(".mbox"))
    is_everything = any(folders.unwanted_kind(word, in_store=False) for word in words)
    return is_everything and len(words) > MAX_WORDS_OF_OWN_NAME
