"""Labelled mail."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.mail.folders import Places
from advgame.data.mail.groups import ReadGroup, in_groups, read_group
from advgame.data.mail.label_file import LabelFile
from advgame.data.mail.labels import Label, LabelRules
from advgame.data.mail.stores import StoredMessage, file_messages, is_maildir, stored_files
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.sharding import Portion, Readers, file_size
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.system.progress import progress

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
    log: RunLog,
    version: int,
    kept: Collection[bool],
    readers: Readers,
) -> Dataset:
    """Read messages by the tokeniser of that `version`, and label each.

    The raw bytes are kept for the classes in `kept`.
    """
    with readers.ranks.sync_errors():
        labeller = _Labeller(roots, options, log, version, kept)
        files = list(_files(roots, log))
        portions = readers.portions([path for _, path in files])
        n_bytes = sum(file_size(files[number][1]) for number in portions)
        readers.workers.expect(SECONDS_PER_BYTE * n_bytes)
        groups = in_groups(labeller.wanted_messages(files, portions, n_bytes))
        read_groups = list(readers.workers.map(read_group, ((group, version) for group in groups)))
        data, labels, keys = _readable(read_groups, labeller.messages, version, log)
    shard = readers.shard(keys)
    readers.pool(log)
    if labeller.label_file is not None:
        labeller.label_file.note_unused(log, readers.ranks)
    counts = sum(readers.ranks.gathered(Counter(labels)), Counter[Label]())
    if not counts:
        log.sum_up()
        raise InputError(
            f"{', '.join(map(str, roots))} holds no message that can be read{_main_cause(log)}"
        )
    _note_classes(counts, log)
    positive = listed(options.positive)
    negative = listed(options.negative)
    return replace(
        data,
        schema=Schema("mail", positive=positive, negative=negative, tokeniser=version),
        records=replace(data.records, shard=shard),
        sources=data.sources if kept else None,
    )


class _Labeller:
    """Picks the messages to learn from, and lists their metadata in `messages`."""

    def __init__(
        self,
        roots: Sequence[Path],
        options: DataOptions,
        log: RunLog,
        version: int,
        kept: Collection[bool],
    ) -> None:
        self.places = {root: Places(root, is_only_root=len(roots) == 1) for root in roots}
        self.rules = LabelRules(options)
        self.label_file = None if options.labels is None else LabelFile(options, log)
        self.log = log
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
                for number, stored in enumerate(file_messages(path, path == root, self.log)):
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
            self.log.leave_out(reason, stored.id)
            return False
        try:
            label = label or self.rules.label(stored, place)
        except InputError:  # which counts only if the file is mail at all
            [problem] = read_group([stored], self.version).problems
            if not problem:
                raise
            self.log.leave_out(problem, stored.id)
            return False
        is_kept = label.is_positive in self.kept
        self.messages.append(_Metadata(key, label, stored.raw if is_kept else None))
        return True


def _readable(
    groups: list[ReadGroup], messages: list[_Metadata], version: int, log: RunLog
) -> tuple[Dataset, list[Label], list[int]]:
    """Return the messages that could be read, with their labels and keys."""
    ids = np.array([each for group in groups for each in group.ids], object)
    problems = [problem for group in groups for problem in group.problems]
    for row in np.flatnonzero(list(map(bool, problems))):
        log.leave_out(problems[row], ids[row])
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
        assumed_from=np.array([label.assumed_from for label in labels], object),
        sources=np.array([message.source for message in kept], object),
    )
    return data, labels, [message.key for message in kept]


def _files(roots: Sequence[Path], log: RunLog) -> Iterator[tuple[Path, Path]]:
    """Yield each file with its root."""
    resolved_roots = {root.resolve() for root in roots}
    for root in roots:
        if resolved_roots.intersection(root.resolve().parents) and not _is_hidden(root):
            continue  # it is read with the folder above it
        yield from ((root, path) for path in stored_files(root, log))


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") and not is_maildir(path)


def _main_cause(log: RunLog) -> str:
    if not log.left_out:
        return ""
    return f" ({max(log.left_out, key=lambda reason: len(log.left_out[reason]))})"


def _note_classes(counts: Counter[Label], log: RunLog) -> None:
    """Say which folders and files make up each class, with their numbers of messages."""
    for title, is_positive in (("Positive", True), ("Negative", False)):
        origins = [
            f"{label.origin} ({count:,})"
            for label, count in counts.items()
            if label.is_positive == is_positive
        ]
        log.say(f"{title}: {', '.join(origins) or 'none'}")
