"""Rows as they were read, before they are turned into features."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from advgame.data.words import Words
from advgame.errors import InputError


@dataclass(frozen=True)
class Schema:
    """Where a model's inputs come from. `kind` is "mail", "table" or "svmlight".

    Columns go by their names in the training data. `unnamed` is the number of columns of a table
    without a header, and `first_index` is where an svmlight file starts to count.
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
    unnamed: int = 0
    first_index: int = 0

    @property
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
        words = replace(self.words, presence=self.words.presence[index])
        return Records(words, _rows(self.numbers, index), _rows(self.categories, index))

    @cached_property
    def groups(self) -> np.ndarray:
        """One number a row, the same for rows with equal content, by a random projection."""
        rng = np.random.default_rng(0)
        keys = [self.words.presence @ rng.random(len(self.words.vocabulary))]
        keys += [*self.numbers.values(), *(c.astype(str) for c in self.categories.values())]
        groups = np.zeros(len(self), int)
        for key in keys:
            levels, codes = np.unique(key, return_inverse=True)
            groups = np.unique(groups * len(levels) + codes, return_inverse=True)[1]
        # Numbering by first appearance makes it independent of the order of the columns.
        return np.unique(groups, return_index=True)[1][groups]


@dataclass(frozen=True)
class Dataset:
    """Labelled records. `labels` is True for the class that adapts, and `dates` may hold NaT.

    `extras` has whichever of "size", "learner_cost" and "adversary_cost" the data gives.
    """

    schema: Schema
    records: Records
    labels: np.ndarray
    dates: np.ndarray
    ids: np.ndarray
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    def rows(self, index: np.ndarray) -> "Dataset":
        """Keep the rows that a mask or an index array names."""
        vectors = (self.labels[index], self.dates[index], self.ids[index])
        return Dataset(self.schema, self.records.rows(index), *vectors, _rows(self.extras, index))

    def describe(self) -> str:
        """Return the rows per class and the range of dates."""
        text = f"{self.labels.sum():,} positive and {(~self.labels).sum():,} negative rows"
        days = self.dates[~np.isnat(self.dates)].astype("datetime64[D]")
        return f"{text}, from {days.min()} to {days.max()}" if len(days) else text


def undated(n: int) -> np.ndarray:
    """Return the dates of n rows that have none."""
    return np.full(n, np.datetime64("NaT", "s"))


def _rows(columns: dict[str, Any], index: np.ndarray) -> dict[str, np.ndarray]:
    return {name: column[index] for name, column in columns.items()}
