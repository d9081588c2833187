"""Labelled mail."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.mail.folders import Place, Places
from advgame.data.mail.label_file import LabelFile
from advgame.data.mail.labels import Label, LabelRules
from advgame.data.mail.stores import StoredMessage, is_maildir, stored_messages
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import InputError
from advgame.progress import progress


@dataclass(frozen=True)
class _Metadata:
    """What is kept of a message beside its words."""

    id: str
    label: Label
    date: datetime | None
    size: int
    source: bytes | None


def read_mail(
    roots: Sequence[Path], options: DataOptions, notes: Notes, version: int, kept: Collection[bool]
) -> Dataset:
    """Read messages by the tokeniser of that `version`, and label each."""
    tokeniser = TOKENISERS[version]
    rules = LabelRules(options)
    label_file = None if options.labels is None else LabelFile(options, notes)
    messages: list[_Metadata] = []

    def rows_views() -> Iterator[list[list[str]]]:
        """Yield one message at a time, so that none stays in memory, and fill `messages`."""
        for stored, place in progress(_placed_messages(roots, notes), "Reading", "messages"):
            label = None
            if label_file is None:
                reason = rules.unwanted_because(stored, place)
            else:
                label = label_file.label(stored, place.relative_id)
                reason = "not in data.labels" if label is None else None
                if rules.drops([*place.mailboxes, stored.file.name]):
                    reason = "named in data.drop"
            if reason is not None:
                notes.leave_out(reason, stored.id)
                continue
            try:
                message = stored.parse(tokeniser)
            except InputError as error:
                notes.leave_out(str(error), stored.id)
                continue
            label = label or rules.label(stored, place)
            source = stored.raw if label.is_positive in kept else None
            messages.append(_Metadata(stored.id, label, message.date, message.size, source))
            yield message.views

    words = tokeniser.index(rows_views())
    if label_file is not None:
        label_file.note_unused(notes)
    if not messages:
        notes.sum_up()
        raise InputError(
            f"{', '.join(map(str, roots))} holds no message that can be read{_main_cause(notes)}"
        )
    _note_classes([message.label for message in messages], notes)
    positive = listed(options.positive)
    negative = listed(options.negative)
    return Dataset(
        schema=Schema("mail", positive=positive, negative=negative, tokeniser=version),
        records=Records(words),
        labels=np.array([message.label.is_positive for message in messages]),
        dates=np.array([message.date for message in messages], dtype="datetime64[s]"),
        ids=np.array([message.id for message in messages], dtype=object),
        extras={"size": np.array([message.size for message in messages])},
        sources=np.array([message.source for message in messages], dtype=object) if kept else None,
    )


def _placed_messages(roots: Sequence[Path], notes: Notes) -> Iterator[tuple[StoredMessage, Place]]:
    resolved_roots = {root.resolve() for root in roots}
    for root in roots:
        if resolved_roots.intersection(root.resolve().parents) and not _is_hidden(root):
            continue  # it is read with the folder above it
        places = Places(root, is_only_root=len(roots) == 1)
        for stored in stored_messages(root, notes):
            yield stored, places.of(stored)


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") and not is_maildir(path)


def _main_cause(notes: Notes) -> str:
    if not notes.left_out:
        return ""
    return f" ({max(notes.left_out, key=lambda reason: len(notes.left_out[reason]))})"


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
