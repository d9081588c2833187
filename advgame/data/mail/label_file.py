"""`data.labels`: a table of messages' names and their classes."""

import os
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.classes import class_named, name_words, plain
from advgame.data.mail.labels import Label
from advgame.data.mail.stores import StoredMessage
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.tables.chunks import table_chunks
from advgame.data.tables.columns import ColumnNames
from advgame.data.tables.frames import column_text, plain_values
from advgame.data.tables.labels import NO, YES, choose_classes
from advgame.data.tables.read import MISSING_LABELS
from advgame.errors import InputError
from advgame.system.process_group import ProcessGroup

MIN_CLASS_SHARE = 0.5  # of a column's cells must name a class, to make it the column of classes
NAME_WORDS = {"file", "filename", "path"}

_EXTENSION = re.compile(r"\.\w+(?:\.(?:gz|bz2|xz|zst))?$")


@dataclass(frozen=True)
class _Entry:
    name: str
    location: str
    label: Label


class LabelFile:
    """A name is a message's path, or as much of its end as tells it from the other messages."""

    def __init__(self, options: DataOptions, log: RunLog) -> None:
        self.path = Path(str(options.labels)).expanduser()
        self._entries: dict[str, _Entry] = {}
        self._matches: dict[str, str] = {}  # the message that each name has been taken for
        for entry in _entries(self.path, options, log):
            earlier = self._entries.setdefault(_key(entry.name), entry)
            if earlier.label.is_positive != entry.label.is_positive:
                raise InputError(
                    f"{entry.name!r} has two classes, in {earlier.location} and {entry.location}"
                )
        # Names that were written on another machine are longer than the paths here.
        self._keys_by_ending: dict[str, list[str]] = {}
        for key in self._entries:
            for ending in _endings(key):
                self._keys_by_ending.setdefault(ending, []).append(key)

    def label(self, stored: StoredMessage, relative_id: str) -> Label | None:
        """Return a message's label, or None if the file does not name it."""
        keys = _endings(_key(os.path.abspath(stored.id)))  # noqa: PTH100 (links keep their names)
        if not stored.in_mbox:
            stems = [_EXTENSION.sub("", key) for key in keys]
            keys += [*stems, *(f"{key}#1" for key in keys)]
        longer_keys = self._keys_by_ending.get(_key(relative_id), [])
        if len(longer_keys) == 1:
            keys += longer_keys
        for key in keys:
            if key in self._entries:
                entry = self._entries[key]
                self._match(self._matches, key, stored.id)
                return entry.label
        return None

    def note_unused(self, log: RunLog, ranks: ProcessGroup) -> None:
        """Note the entries that name no message. Refuse one that names a message on two ranks."""
        matches: dict[str, str] = {}
        for matches_of_rank in ranks.gathered(self._matches):
            for key, message_id in matches_of_rank.items():
                self._match(matches, key, message_id)
        unused = [entry.name for key, entry in self._entries.items() if key not in matches]
        log.leave_out("in data.labels, but not in data.path", *unused)

    def _match(self, matches: dict[str, str], key: str, message_id: str) -> None:
        entry = self._entries[key]
        if matches.setdefault(key, message_id) != message_id:
            raise InputError(
                f"{entry.location}: {entry.name!r} could be {matches[key]} or "
                f"{message_id}: give more of its path"
            )


def _key(name: str) -> str:
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").casefold().split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _endings(key: str) -> list[str]:
    parts = key.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _entries(path: Path, options: DataOptions, log: RunLog) -> list[_Entry]:
    cells = _cells(path, options, log)
    class_column = _class_column(cells, path, options)
    name_column = _name_column(cells.drop(columns=class_column), path, options)
    dropped = [plain(name) for name in listed(options.drop)]
    values = plain_values(cells[class_column])
    is_labelled = (
        ~np.isin(values, [*MISSING_LABELS, *dropped]) & (cells[name_column] != "").to_numpy()
    )
    log.leave_out("no label", *cells.index[~is_labelled])
    cells = cells[is_labelled]
    values = values[is_labelled]
    classes = choose_classes(values, class_column, options, RunLog(quiet=True))
    return [
        _Entry(name, location, Label(f"{value} in {path.name}", bool(is_positive), assumed))
        for name, location, value, is_positive, assumed in zip(
            cells[name_column],
            cells.index,
            values,
            classes.labels,
            classes.assumed_from,
            strict=True,
        )
    ]


def _cells(path: Path, options: DataOptions, log: RunLog) -> pd.DataFrame:
    chunks = list(table_chunks(path, replace(options, text=None), log))
    cells = pd.concat([chunk.cells for chunk in chunks]).apply(column_text)
    has_header = chunks[0].has_header
    if len(cells.columns) == 1:
        return _split_at_spaces(cells, has_header, options)
    if cells.iloc[:, 0].str.contains(r"\s.*:2$").any():  # cut at the comma of "spam 1.host:2,S"
        lines = cells.iloc[:, 0].str.cat(cells.iloc[:, 1], sep=",").str.rstrip(",")
        lines.name = ",".join(cells.columns)
        return _split_at_spaces(lines.to_frame(), has_header, options)
    for chunk in chunks:
        for location, problem in chunk.problems[chunk.problems != ""].items():
            raise InputError(f"{location} has {problem}")
    return cells


def _name_column(cells: pd.DataFrame, path: Path, options: DataOptions) -> str:
    """Other columns repeat, as a date does, or merely number the rows."""
    if options.id is not None:
        return ColumnNames(cells.columns).find(options.id, "data.id")
    variety = cells.nunique()
    candidates = list(variety.index[variety == variety.max()])
    named = [name for name in cells if NAME_WORDS & set(name_words(name))]
    not_numbers = [name for name in candidates if not cells[name].str.isdigit().all()]
    candidates = named or not_numbers or candidates
    if len(candidates) > 1:
        raise InputError(
            f"say with data.id which column of {path} names the messages: {', '.join(candidates)}"
        )
    return candidates[0]


def _split_at_spaces(cells: pd.DataFrame, has_header: bool, options: DataOptions) -> pd.DataFrame:
    """Read lines such as TREC's "spam ../data/1". The class is their first word or their last."""
    lines = cells.iloc[:, 0]
    if has_header:  # a single column has no header, unless its first line names no class
        lines = pd.concat([pd.Series({"the first line": lines.name}), lines])
    class_first = lines.str.extract(r"(?P<label>\S+)\s*(?P<name>.*)")
    class_last = lines.str.extract(r"(?:(?P<name>.*\S)\s+)?(?P<label>\S+)").fillna("")
    frame = max(
        class_first, class_last, key=lambda reading: _class_share(reading["label"], options)
    )
    is_header = has_header and _class_share(frame["label"][:1], options) == 0
    return frame[1:] if is_header else frame


def _class_column(cells: pd.DataFrame, path: Path, options: DataOptions) -> str:
    if options.label is not None:
        return ColumnNames(cells.columns).find(options.label, "data.label")
    candidates = [name for name in cells if _class_share(cells[name], options) > MIN_CLASS_SHARE]
    if len(candidates) != 1:
        raise InputError(
            f"{path} needs one column of names and one of classes, such as spam and ham. Of "
            f"{', '.join(cells.columns)}, name the latter with data.label, or its values with "
            "data.positive and data.negative"
        )
    return candidates[0]


def _class_share(column: pd.Series, options: DataOptions) -> float:
    """Return the share of the filled cells that are a class's name."""
    given = {plain(name) for name in listed(options.positive) + listed(options.negative)}
    counts = pd.Series(plain_values(column[column != ""])).value_counts()
    is_file_name = counts.index.astype(str).str.contains(r"[./\\]|\d\d")
    is_class = [
        value in given | YES | NO | {"-1"} or (class_named(value) is not None and not is_file)
        for value, is_file in zip(counts.index, is_file_name, strict=True)
    ]
    if given & set(counts.index) and len(counts) == 2:  # the other value is the other class
        return 1.0
    return float(counts[is_class].sum() / max(1, counts.sum()))
