"""Rows as they were read, before they are turned into features."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from advgame.data.text.evidence import is_evidence
from advgame.data.text.tokens import is_marker
from advgame.data.words import Words
from advgame.errors import InputError

LATEST_TOKENISER = 2


@dataclass(frozen=True)
class Schema:
    """Where a model's inputs come from. `kind` is "mail", "table" or "svmlight".

    Columns go by their names in the training data. What training has resolved about its files
    holds for new ones too, and is None where it had no occasion to.

    Attributes:
        unseen_label: The class of a label that is in neither `positive` nor `negative`.
        unnamed: The number of columns of a table without a header.
        gaps, decimal, day_first, encoding, sheet: As the `data.*` keys.
        first_index: Where an svmlight file starts to count.
        last_index: Its highest column, but only if `first_index` is a guess.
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
    gaps: list[str] = field(default_factory=list)
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    first_index: int = 0
    last_index: int | None = None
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


@dataclass(frozen=True)
class Records:
    """What a filter may look at: words, numbers with NaN for gaps, and categories."""

    words: Words
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    categories: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.words.presence.shape[0]

    def rows(self, index: np.ndarray) -> "Records":
        """Keep the rows that a mask or an index array names."""
        return Records(
            self.words.rows(index), _rows(self.numbers, index), _rows(self.categories, index)
        )

    @cached_property
    def text_groups(self) -> np.ndarray:
        """For each row, the first row with the same words, as a random projection tells them.

        A text that is sent again, under another name or with another link, is still the same.
        """
        projection = np.random.default_rng(0).random(len(self.words.vocabulary))
        projection[self.words.marks(lambda word: is_evidence(word) or is_marker(word))] = 0
        return _first_equal(self.words.presence @ projection)

    @cached_property
    def groups(self) -> np.ndarray:
        """For each row, the first row with the same content."""
        groups = self.text_groups
        levels = (column.astype(str) for column in self.categories.values())
        for column in (*self.numbers.values(), *levels):
            groups = _first_equal(groups * len(self) + _first_equal(column))
        return groups


@dataclass(frozen=True)
class Dataset:
    """Labelled records. `labels` is True for the class that adapts, and `dates` may hold NaT.

    `extras` has whichever of "size", "learner_cost" and "adversary_cost" the data gives.
    `sources` has the positive rows' raw messages or texts, if they were read for a trained model.
    For another library's model it has all messages, and `cells` has a table as a data frame.
    """

    schema: Schema
    records: Records
    labels: np.ndarray
    dates: np.ndarray
    ids: np.ndarray
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    sources: np.ndarray | None = None
    cells: Any = None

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

    def spread_positives(self, count: int) -> np.ndarray:
        """Return the index of up to `count` positive rows, evenly spaced."""
        positives = np.flatnonzero(self.labels)
        return positives[np.unique(np.linspace(0, len(positives) - 1, count).astype(int))]

    @property
    def days(self) -> np.ndarray:
        """The days of the rows that have a date."""
        return self.dates[~np.isnat(self.dates)].astype("datetime64[D]")

    def describe(self) -> str:
        """Return the rows per class and the range of dates."""
        text = f"{self.labels.sum():,} positive and {(~self.labels).sum():,} negative rows"
        days = self.days
        return f"{text}, from {days.min()} to {days.max()}" if len(days) else text

    def digest(self) -> str:
        """Return a hash of all that training can see. The rows' ids are no part of that."""
        records = self.records
        words = records.words.presence
        names = [records.words.vocabulary.tolist(), *records.numbers, *records.categories]
        levels = [column.tolist() for column in records.categories.values()]
        digest = hashlib.sha256(json.dumps([names, levels, *self.extras]).encode())
        arrays = [words.indptr, words.indices, words.data, self.labels, self.dates.view(np.int64)]
        if records.words.views is not None:
            arrays += vars(records.words.views).values()
        for array in (*arrays, *records.numbers.values(), *self.extras.values()):
            digest.update(np.asarray(array, np.float64).tobytes())
        return digest.hexdigest()


def undated(n: int) -> np.ndarray:
    """Return the dates of n rows that have none."""
    return np.full(n, np.datetime64("NaT", "s"))


def _first_equal(values: np.ndarray) -> np.ndarray:
    """Return for each value the index of its first occurrence."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


def _rows(columns: dict[str, Any], index: np.ndarray) -> dict[str, np.ndarray]:
    return {name: column[index] for name, column in columns.items()}
