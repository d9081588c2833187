"""Labelled mail."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.dealing import Portion, Readers, file_size
from advgame.data.mail.folders import Places
from advgame.data.mail.groups import ReadGroup, in_groups, read_group
from advgame.data.mail.label_file import LabelFile
from advgame.data.mail.labels import Label, LabelRules
from advgame.data.mail.stores import StoredMessage, file_messages, is_maildir, stored_files
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.progress import progress

SECONDS_PER_BYTE = 3e-7  # roughly, to tell whether more processes are worth their start


@dataclass(frozen=True)
class _Metadata:
    """What is kept of a message beside its words. `key` orders the messages of all ranks."""

    key: int
    label: Label
    source: bytes | None


def read_mail(
    roots: Sequence[Path],
    options: DataOptions,
    notes: Notes,
    version: int,
    kept: Collection[bool],
    readers: Readers,
) -> Dataset:
    """Read messages by the tokeniser of that `version`, and label each.

    The raw bytes are kept for the classes in `kept`.
    """
    with readers.team.agreeing():
        labeller = _Labeller(roots, options, notes, version, kept)
        files = list(_files(roots, notes))
        portions = readers.portions([path for _, path in files])
        n_bytes = sum(file_size(files[number][1]) for number in portions)
        readers.workers.expect_(SECONDS_PER_BYTE * n_bytes)
        groups = in_groups(labeller.wanted_messages(files, portions, n_bytes))
        read_groups = list(readers.workers.map(read_group, ((group, version) for group in groups)))
        data, labels, keys = _readable(read_groups, labeller.messages, version, notes)
    share = readers.share(keys)
    readers.pool_(notes)
    if labeller.label_file is not None:
        labeller.label_file.note_unused(notes, readers.team)
    counts = sum(readers.team.gathered(Counter(labels)), Counter[Label]())
    if not counts:
        notes.sum_up()
        raise InputError(
            f"{', '.join(map(str, roots))} holds no message that can be read{_main_cause(notes)}"
        )
    _note_classes(counts, notes)
    positive = listed(options.positive)
    negative = listed(options.negative)
    return replace(
        data,
        schema=Schema("mail", positive=positive, negative=negative, tokeniser=version),
        records=replace(data.records, share=share),
        sources=data.sources if kept else None,
    )


class _Labeller:
    """Picks the messages to learn from, and lists their metadata in `messages`."""

    def __init__(
        self,
        roots: Sequence[Path],
        options: DataOptions,
        notes: Notes,
        version: int,
        kept: Collection[bool],
    ) -> None:
        self.places = {root: Places(root, is_only_root=len(roots) == 1) for root in roots}
        self.rules = LabelRules(options)
        self.label_file = None if options.labels is None else LabelFile(options, notes)
        self.notes = notes
        self.version = version
        self.kept = kept
        self.messages: list[_Metadata] = []

    def wanted_messages(
        self, files: list[tuple[Path, Path]], portions: dict[int, Portion], n_bytes: int
    ) -> Iterator[StoredMessage]:
        """Yield this rank's messages one at a time, so that none stays in memory."""
        with progress(None, "Reading", "bytes", n_bytes) as bar:
            for file_number, portion in portions.items():
                root, path = files[file_number]
                for number, stored in enumerate(file_messages(path, path == root, self.notes)):
                    bar.update(min(len(stored.raw), n_bytes - bar.n))
                    if portion.has(number) and self._note(
                        stored, self.places[root], portion.key(number)
                    ):
                        yield stored

    def _note(self, stored: StoredMessage, places: Places, key: Any) -> bool:
        """Record a message's metadata, or why it is left out. Return whether it is wanted."""
        place = places.of(stored)
        label = None
        if self.label_file is None:
            reason = self.rules.unwanted_because(stored, place)
        else:
            label = self.label_file.label(stored, place.relative_id)
            reason = "not in data.labels" if label is None else None
            if self.rules.drops([*place.mailboxes, stored.file.name]):
                reason = "named in data.drop"
        if reason is not None:
            self.notes.leave_out(reason, stored.id)
            return False
        try:
            label = label or self.rules.label(stored, place)
        except InputError:  # which counts only if the file is mail at all
            [problem] = read_group([stored], self.version).problems
            if not problem:
                raise
            self.notes.leave_out(problem, stored.id)
            return False
        is_kept = label.is_positive in self.kept
        self.messages.append(_Metadata(key, label, stored.raw if is_kept else None))
        return True


def _readable(
    groups: list[ReadGroup], messages: list[_Metadata], version: int, notes: Notes
) -> tuple[Dataset, list[Label], list[int]]:
    """Return the messages that could be read, with their labels and keys."""
    ids = np.array([each for group in groups for each in group.ids], object)
    problems = [problem for group in groups for problem in group.problems]
    for row in np.flatnonzero(list(map(bool, problems))):
        notes.leave_out(problems[row], ids[row])
    blocks = [group.words.rows(np.array(group.problems) == "") for group in groups]
    rows = np.flatnonzero([not problem for problem in problems])
    kept = [messages[row] for row in rows]
    labels = [message.label for message in kept]
    data = Dataset(
        schema=Schema("mail"),
        records=Records(Words.joined(TOKENISERS[version].read([]), *blocks)),
        labels=np.array([label.is_positive for label in labels], bool),
        dates=np.array([date for group in groups for date in group.dates], "datetime64[s]")[rows],
        ids=ids[rows],
        extras={"size": np.array([size for group in groups for size in group.sizes], int)[rows]},
        sources=np.array([message.source for message in kept], object),
    )
    return data, labels, [message.key for message in kept]


def _files(roots: Sequence[Path], notes: Notes) -> Iterator[tuple[Path, Path]]:
    """Yield each file with its root."""
    resolved_roots = {root.resolve() for root in roots}
    for root in roots:
        if resolved_roots.intersection(root.resolve().parents) and not _is_hidden(root):
            continue  # it is read with the folder above it
        yield from ((root, path) for path in stored_files(root, notes))


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") and not is_maildir(path)


def _main_cause(notes: Notes) -> str:
    if not notes.left_out:
        return ""
    return f" ({max(notes.left_out, key=lambda reason: len(notes.left_out[reason]))})"


def _note_classes(counts: Counter[Label], notes: Notes) -> None:
    """Say which folders and files make up each class, with their numbers of messages."""
    for title, is_positive in (("Positive", True), ("Negative", False)):
        origins = [
            f"{label.origin} ({count:,})"
            for label, count in counts.items()
            if label.is_positive == is_positive
        ]
        notes.say(f"{title}: {', '.join(origins) or 'none'}")
