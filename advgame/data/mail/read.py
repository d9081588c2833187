"""Labelled mail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.mail.labels import Label, LabelRules, candidate_names
from advgame.data.mail.stores import StoredMessage, stored_messages
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.progress import progress


@dataclass(frozen=True)
class _Metadata:
    """What is kept of a message beside its words."""

    id: str
    label: Label
    date: datetime | None
    size: int


def read_mail(roots: Sequence[Path], options: DataOptions, notes: Notes) -> Dataset:
    """Read messages, and label each by the name of its folder or file."""
    rules = LabelRules(options)
    messages: list[_Metadata] = []

    def texts() -> Iterator[str]:
        """Yield one text at a time, so that none stays in memory, and fill `messages`."""
        for stored, names in progress(_named_messages(roots, notes), "Reading", "messages"):
            if rules.drops(names):
                notes.leave_out("named in data.drop", stored.id)
                continue
            try:
                message = stored.parse()
            except InputError as error:
                notes.leave_out(str(error), stored.id)
                continue
            label = rules.label(stored, names)
            messages.append(
                _Metadata(id=stored.id, label=label, date=message.date, size=message.size)
            )
            yield message.text

    words = Words.from_texts(texts())
    if not messages:
        notes.sum_up()
        raise InputError(f"{', '.join(map(str, roots))} holds no message that can be read")
    _note_classes([message.label for message in messages], notes)
    return Dataset(
        schema=Schema("mail", positive=listed(options.positive), negative=listed(options.negative)),
        records=Records(words),
        labels=np.array([message.label.is_positive for message in messages]),
        dates=np.array([message.date for message in messages], dtype="datetime64[s]"),
        ids=np.array([message.id for message in messages], dtype=object),
        extras={"size": np.array([message.size for message in messages])},
    )


def _named_messages(
    roots: Sequence[Path], notes: Notes
) -> Iterator[tuple[StoredMessage, list[str]]]:
    """Yield each message with the names that may label it."""
    for root in roots:
        for stored in stored_messages(root, notes):
            yield stored, candidate_names(stored, root, is_only_root=len(roots) == 1)


def _note_classes(labels: list[Label], notes: Notes) -> None:
    """Say which folders and files make up each class, with their numbers of messages."""
    counts = Counter(labels)
    for title, is_positive in (("Positive", True), ("Negative", False)):
        origins = [
            f"{label.origin} ({count:,})"
            for label, count in counts.items()
            if label.is_positive == is_positive
        ]
        notes.say(f"{title}: {', '.join(origins) or 'none'}")
