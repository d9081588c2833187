"""Rows as they were read, before they are turned into features."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from advgame.data.preprocessing import LATEST_TOKENISER
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.system.process_group import EVERYTHING, Shard

MIN_DISTINCT_SHARE = 0.2  # in a table with fewer distinct rows, rows are equal by chance


@dataclass(frozen=True)
class Schema:
    """Where a model's inputs come from. `kind` is "mail", "table" or "svmlight".

    Columns go by their names in the training data. What training has resolved about its files
    holds for new ones too, and is None where it had no occasion to.

    Attributes:
        unseen_label: The class of a label that is in neither `positive` nor `negative`.
        unnamed: The number of columns of a table without a header.
        missing_values: The spellings in `data.gaps`.
        decimal, day_first, encoding, sheet: As the `data.*` keys.
        currencies: The unit of each column of amounts that had one.
        first_index: Where an svmlight file starts to count.
        last_index: Its highest column, but only if `first_index` is a guess.
        learner_cost: The column of the rows' costs, by which a report weighs recall.
        tokeniser: The version by which text and mail are read.
    """

    kind: str
    text: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    id: str | None = None
    date: str | None = None
    label: str | None = None
    positive: list[str] = field(default_factory=list)
    negative: list[str] = field(default_factory=list)
    unseen_label: bool | None = None
    unnamed: int = 0
    missing_values: list[str] = field(default_factory=list)
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    currencies: dict[str, str] = field(default_factory=dict)
    first_index: int = 0
    last_index: int | None = None
    learner_cost: str | None = None
    tokeniser: int = LATEST_TOKENISER

    @cached_property
    def columns(self) -> list[str]:
        """The columns that a table needs to be scored."""
        return [*self.text, *self.numbers, *self.categories]

    @property
    def is_text(self) -> bool:
        """Whether one text is all that a row needs."""
        return self.kind == "mail" or (bool(self.text) and self.text == self.columns)

    def check_takes(self, kind: str) -> None:
        """Refuse input of a kind that a model with this schema cannot score."""
        if kind != self.kind and not (self.is_text and kind != "svmlight"):
            raise InputError(f"the model was trained on {self.kind} data, and cannot score {kind}")


@dataclass(frozen=True, eq=False)
class NumberMatrix(Mapping[str, np.ndarray]):
    """The columns of a matrix by their `names`. An array for each would slow a single row down."""

    names: list[str]
    matrix: np.ndarray

    def __getitem__(self, name: str) -> np.ndarray:
        return self.matrix[:, self._places[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


@dataclass(frozen=True)
class Records:
    """What a filter may look at: words, numbers with NaN for missing values, and categories.

    Where ranks share the rows, these are one rank's `shard`. Lengths and `rows` speak of those, and
    the other methods of all rows.
    """

    words: Words
    numbers: Mapping[str, np.ndarray] = field(default_factory=dict)
    categories: dict[str, np.ndarray] = field(default_factory=dict)
    shard: Shard = EVERYTHING

    def __len__(self) -> int:
        return self.words.presence.shape[0]

    def rows(self, index: np.ndarray) -> "Records":
        """Keep the rows that a mask or an index array names."""
        return Records(
            self.words.rows(index), _rows(self.numbers, index), _rows(self.categories, index)
        )

    def part(self, index: np.ndarray) -> "Records":
        """Keep this rank's share of the rows that an index of all rows names."""
        own_index, shard = self.shard.part(index)
        return replace(self.rows(own_index), shard=shard)

    @cached_property
    def has_words(self) -> bool:
        return any(self.shard.ranks.gathered(len(self.words.vocabulary)))

    @cached_property
    def text_groups(self) -> np.ndarray:
        """For each of all rows, the first row with the same text."""
        return _first_equal(self.shard.whole(self.words.keys[:, 0]))

    @cached_property
    def groups(self) -> np.ndarray:
        """For each of all rows, the first row with the same content."""
        groups = self.text_groups.copy()
        for column in self.whole_columns():
            copies = np.flatnonzero(np.bincount(groups)[groups] > 1)  # as far as is known
            values = column[copies].astype(str) if column.dtype == object else column[copies]
            groups[copies] = copies[
                _first_equal(groups[copies] * len(groups) + _first_equal(values))
            ]
        return groups

    def number_matrix(self, names: list[str]) -> np.ndarray:
        """Return some numbers as rows × `names`."""
        if isinstance(self.numbers, NumberMatrix) and self.numbers.names == names:
            return self.numbers.matrix
        columns = [self.numbers[name] for name in names]
        return np.array(columns, float).reshape(len(columns), len(self)).T

    def whole_columns(self) -> Iterator[np.ndarray]:
        """Yield each number and category for all rows, one at a time."""
        return map(self.shard.whole, (*self.numbers.values(), *self.categories.values()))


@dataclass(frozen=True)
class Outline:
    """What a split needs to know of all rows. `groups` has the first row that each is a copy of."""

    labels: np.ndarray
    dates: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Dataset:
    """Labelled records. `labels` is True for the class that adapts, and `dates` may hold NaT.

    `extras` has whichever of "size", "learner_cost" and "adversary_cost" the data gives.
    `sources` has the positive rows' raw messages or texts, if they were read for a trained model.
    For another library's model it has all messages, and `cells` has a table as a data frame.
    Just after reading, `assumed_from` has the folder or label of each row whose class is a default.
    """

    schema: Schema
    records: Records
    labels: np.ndarray
    dates: np.ndarray
    ids: np.ndarray
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    sources: np.ndarray | None = None
    cells: Any = None
    assumed_from: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def rows(self, index: np.ndarray) -> "Dataset":
        """Keep the rows that a mask or an index array names."""
        return Dataset(
            schema=self.schema,
            records=self.records.rows(index),
            labels=self.labels[index],
            dates=self.dates[index],
            ids=self.ids[index],
            extras=_rows(self.extras, index),
            sources=None if self.sources is None else self.sources[index],
            cells=None if self.cells is None else self.cells.iloc[index],
        )

    @property
    def shard(self) -> Shard:
        return self.records.shard

    def part(self, index: np.ndarray) -> "Dataset":
        """Keep this rank's share of the rows that an index of all rows names."""
        own_index, shard = self.shard.part(index)
        kept = self.rows(own_index)
        return replace(kept, records=replace(kept.records, shard=shard))

    def gathered(self) -> "Dataset":
        """Return all rows in one process, without their cells."""
        shard = self.shard
        if shard.positions is None:
            return self
        records = self.records
        words = Words.joined(*shard.ranks.gathered(records.words.compacted()))

        def whole(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {name: shard.whole(column) for name, column in columns.items()}

        words = words.rows(np.argsort(shard.ranks.joined(shard.positions)))
        return Dataset(
            schema=self.schema,
            records=Records(words, whole(records.numbers), whole(records.categories)),
            labels=self.whole_labels,
            dates=self.whole_dates,
            ids=shard.whole(self.ids),
            extras=whole(self.extras),
            sources=None if self.sources is None else shard.whole(self.sources),
        )

    @cached_property
    def whole_labels(self) -> np.ndarray:
        return self.shard.whole(self.labels)

    @cached_property
    def whole_dates(self) -> np.ndarray:
        return self.shard.whole(self.dates)

    @cached_property
    def outline(self) -> Outline:
        groups = self.records.groups
        are_equal_by_chance = len(originals(groups)) < MIN_DISTINCT_SHARE * len(groups)
        if not self.records.has_words and are_equal_by_chance:
            groups = np.arange(len(groups))
        return Outline(self.whole_labels, self.whole_dates, groups)

    def spread_positives(self, count: int) -> np.ndarray:
        """Return the index of up to `count` positive rows, evenly spaced."""
        return evenly_spaced(np.flatnonzero(self.labels), count)

    @property
    def days(self) -> np.ndarray:
        """The days of all rows that have a date."""
        return _days(self.whole_dates)

    def describe(self) -> str:
        return described(self.whole_labels, self.whole_dates)

    def digest(self) -> str:
        """Return a hash of what training sees of all rows. Their ids are no part of that."""
        records = self.records
        names = [*records.numbers, *records.categories, *self.extras]
        digest = hashlib.sha256(json.dumps(names).encode())
        per_row = (records.words.keys[:, 1], self.labels, self.dates.view(np.int64))
        arrays = map(self.shard.whole, (*per_row, *self.extras.values()))
        for array in chain(arrays, records.whole_columns()):
            if array.dtype.kind in "OU":
                digest.update(json.dumps(array.tolist()).encode())
            else:
                digest.update(array.astype(float).tobytes())
        return digest.hexdigest()


def described(
    labels: np.ndarray, dates: np.ndarray, names: tuple[str, str] = ("positive", "negative")
) -> str:
    """Return the rows per class and the range of dates."""
    text = f"{labels.sum():,} {names[0]} and {(~labels).sum():,} {names[1]} rows"
    days = _days(dates)
    return f"{text}, from {days.min()} to {days.max()}" if len(days) else text


def _days(dates: np.ndarray) -> np.ndarray:
    return dates[~np.isnat(dates)].astype("datetime64[D]")


def undated(n: int) -> np.ndarray:
    """Return the dates of n rows that have none."""
    return np.full(n, np.datetime64("NaT", "s"))


def evenly_spaced(index: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` entries of an index."""
    return index[np.linspace(0, len(index) - 1, min(count, len(index))).round().astype(int)]


def originals(groups: np.ndarray) -> np.ndarray:
    """Return the rows that are the first of their groups."""
    return np.flatnonzero(groups == np.arange(len(groups)))


def _first_equal(values: np.ndarray) -> np.ndarray:
    """Return for each value the index of its first occurrence."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


def _rows(columns: Mapping[str, Any], index: np.ndarray) -> dict[str, np.ndarray]:
    return {name: column[index] for name, column in columns.items()}
