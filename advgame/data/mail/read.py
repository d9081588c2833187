"""Labelled mail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from advgame.data.classes import class_named, plain
from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.mail.stores import Stored, stored_messages
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.sources import suffix
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.progress import progress


def read_mail(roots: Sequence[Path], options: DataOptions, notes: Notes) -> Dataset:
    """Read messages, and label each by the name of its folder or file."""
    given = {plain(name): True for name in listed(options.positive)}
    given |= {plain(name): False for name in listed(options.negative)}
    dropped = set(map(plain, listed(options.drop)))
    rows, counts = [], Counter[tuple[str, bool]]()

    def texts() -> Iterator[set[str]]:
        found = ((root, stored) for root in roots for stored in stored_messages(root, notes))
        for root, stored in progress(found, "Reading", "messages"):
            names = _names(stored, root, with_root=len(roots) > 1)
            if dropped & {plain(spelling) for name in names for spelling in _spellings(name)}:
                notes.leave_out("named in data.drop", stored.id)
                continue
            try:
                message = stored.parse()
            except InputError as error:
                notes.leave_out(str(error), stored.id)
                continue
            name, label = _label(stored, names, given)
            counts[name, label] += 1
            rows.append((label, message.date, stored.id, message.size))
            yield message.words()

    words = Words.collect(texts())
    if not rows:
        notes.sum_up()
        raise InputError(f"{', '.join(map(str, roots))} holds no message that can be read")
    for label, title in ((True, "Positive"), (False, "Negative")):
        parts = [f"{name} ({count:,})" for (name, own), count in counts.items() if own == label]
        notes.say(f"{title}: {', '.join(parts) or 'none'}")
    labels, dates, ids, sizes = zip(*rows, strict=True)
    return Dataset(
        Schema("mail", positive=listed(options.positive), negative=listed(options.negative)),
        Records(words),
        np.array(labels),
        np.array(dates, dtype="datetime64[s]"),
        np.array(ids, dtype=object),
        {"size": np.array(sizes)},
    )


def _names(stored: Stored, root: Path, with_root: bool) -> list[str]:
    """Return the names that may give a message its label, the most telling first.

    The one folder that holds everything, such as `spam_corpus`, speaks for no message, unless it
    is a Maildir. The name of a single message may be its subject, so its folders come first.
    """
    *folders, file = stored.file.relative_to(root).parts or [root.name]
    if root.is_dir() and (with_root or folders[:1] in (["cur"], ["new"])):
        folders.insert(0, root.resolve().name)
    mailbox = stored.in_mbox or suffix(stored.file) == ".mbox"
    if not (root.is_dir() or mailbox):
        folders = [root.resolve().parent.name]
    return [file, *folders[::-1]] if mailbox else [*folders[::-1], file]


def _spellings(name: str) -> tuple[str, str]:
    return name, name.lstrip(".").partition(".")[0]


def _label(stored: Stored, names: list[str], given: dict[str, bool]) -> tuple[str, bool]:
    for name in names:
        for spelling in _spellings(name):
            if plain(spelling) in given:
                return spelling, given[plain(spelling)]
        if (label := class_named(name)) is not None:
            by_file = name == stored.file.name and not stored.in_mbox
            return "by their file names" if by_file else name, label
    place = stored.file if stored.in_mbox else stored.file.parent
    raise InputError(
        f"the names in {stored.file} say neither spam nor ham: list {place.name!r} in "
        "data.positive, data.negative or data.drop"
    )
