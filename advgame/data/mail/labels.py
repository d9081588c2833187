"""Labels a message by the names of the mailboxes that hold it, or by those that Gmail gave it."""

import re
from dataclasses import dataclass

from advgame.data.classes import class_named, name_words, plain
from advgame.data.mail import folders, status
from advgame.data.mail.folders import Place, class_of_mailbox, spellings
from advgame.data.mail.stores import MAILDIR_FOLDERS, StoredMessage
from advgame.data.options import DataOptions, listed
from advgame.errors import InputError

MAX_WORDS_OF_SORTED_EXPORT = 3  # as in "missed spam.mbox". Takeout's name for everything is longer
ALL_MAIL = "all mail"  # Gmail's folder with a copy of everything
_HINT_OF_SPAM = re.compile("spam|junk|phish", re.IGNORECASE)


@dataclass(frozen=True)
class Label:
    """A message's class. `origin` is the name that decided it, as the user is shown it."""

    origin: str
    is_positive: bool


class LabelRules:
    """Applies `data.positive`, `data.negative` and `data.drop`, and then the usual names."""

    def __init__(self, options: DataOptions) -> None:
        self._given_classes = {plain(name): True for name in listed(options.positive)}
        self._given_classes |= {plain(name): False for name in listed(options.negative)}
        self._dropped = {plain(name) for name in listed(options.drop)}

    def drops(self, names: list[str]) -> bool:
        """Whether the user has asked to leave out any of these folders, files or labels."""
        return any(plain(one) in self._dropped for name in names for one in spellings(name))

    def unwanted_because(self, stored: StoredMessage, place: Place) -> str | None:
        """Say why a message is not to be learnt from, if it is not."""
        gmail_labels = status.gmail_labels(stored) or []
        if self.drops([*gmail_labels, *place.mailboxes, *listed(place.file_name)]):
            return "named in data.drop"
        for name in (*gmail_labels, *place.mailboxes):
            reason = folders.unwanted_because(name)
            if place.in_store and not gmail_labels and plain(spellings(name)[1]) == ALL_MAIL:
                reason = "in All Mail, which repeats the other folders"
            if reason is not None and self._given(name) is None:
                return reason
        if "Chat" in gmail_labels:
            return "a chat"
        return status.unwanted_because(stored)

    def label(self, stored: StoredMessage, place: Place) -> Label:
        """Return the label of the innermost name that gives one."""
        gmail_labels = status.gmail_labels(stored)
        if gmail_labels is not None:
            return self._gmail_label(gmail_labels, place)
        for name in place.mailboxes:
            label = self._given(name) or _usual(name)
            if label is not None:
                return label
        if place.file_name is not None:
            label = self._given(place.file_name)
            if label is not None:
                return label
            is_positive = class_named(place.file_name)
            if is_positive is not None:  # counted together, since there can be thousands
                return Label("by their file names", is_positive)

        names = [name for name in place.mailboxes if name not in (*MAILDIR_FOLDERS, "mbox")]
        if place.in_store and not any(map(_HINT_OF_SPAM.search, names)):
            return Label(names[0] if names else "the inbox", is_positive=False)
        container = names[0] if names else stored.file.parent.name
        raise InputError(
            f"the names in {stored.file} say neither spam nor ham: list {container!r} in "
            "data.positive, data.negative or data.drop, or give data.labels"
        )

    def _gmail_label(self, gmail_labels: list[str], place: Place) -> Label:
        """Spam if a label says so, or the name of a file that the user has sorted it into."""
        sorted_into = [
            name for name in place.mailboxes if len(name_words(name)) <= MAX_WORDS_OF_SORTED_EXPORT
        ]
        names = gmail_labels + sorted_into[:1]
        given = [label for label in map(self._given, names) if label is not None]
        positive = [label for label in map(_usual, names) if label and label.is_positive]
        return [*given, *positive, Label("Gmail's other labels", is_positive=False)][0]

    def _given(self, name: str) -> Label | None:
        for spelling in spellings(name):
            if plain(spelling) in self._given_classes:
                return Label(spelling, self._given_classes[plain(spelling)])
        return None


def _usual(name: str) -> Label | None:
    is_positive = class_of_mailbox(name)
    return None if is_positive is None else Label(name, is_positive)
