"""From records to the matrix that the players see."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.dataset import Records
from advgame.errors import InputError

MIN_ROWS = 2  # a word or a category of one row alone could give that row away
RARE = "(rare)"
DENSE_LEVELS = 100


@dataclass(frozen=True)
class Number:
    """A column of numbers, whose feature is (value − centre) / scale, or 0 in a gap.

    `low`, `high`, `whole` and `gaps` describe the training rows. A flag is left as 0 and 1.
    """

    name: str
    centre: float
    scale: float
    low: float
    high: float
    whole: bool
    gaps: bool

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> "Number":
        seen = values[~np.isnan(values)]
        gaps, seen = len(seen) < len(values), seen if len(seen) else np.zeros(1)
        low, high, whole = float(seen.min()), float(seen.max()), bool((seen % 1 == 0).all())
        if whole and low >= 0 and high <= 1:
            return cls(name, 0.0, 1.0, 0.0, 1.0, True, gaps)
        scale = float(seen.std()) if low < high else 1.0
        return cls(name, float(seen.mean()), scale or 1.0, low, high, whole, gaps)

    @property
    def is_flag(self) -> bool:
        return self.whole and (self.low, self.high) == (0, 1)


@dataclass(frozen=True)
class Encoder:
    """The features in their order: words, numbers, the numbers' gaps, and categories' levels.

    `word_scales` divide sparse features that are not just 0 and 1.
    """

    vocabulary: list[str]
    word_scales: np.ndarray
    numbers: list[Number]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, records: Records) -> "Encoder":
        """Choose the features from training rows. Copies of a row count as one."""
        distinct = records.rows(np.unique(records.groups))
        words = distinct.words.keep(distinct.words.counts() >= MIN_ROWS)
        scales = np.zeros(len(words.vocabulary))
        np.maximum.at(scales, words.presence.indices, np.abs(words.presence.data))
        categories = {}
        for name, values in records.categories.items():
            counts = Counter(values)
            common = sorted(level for level, n in counts.items() if n >= MIN_ROWS and level != RARE)
            categories[name] = common + [RARE] * (len(common) < len(counts))
        numbers = [Number.fit(name, values) for name, values in records.numbers.items()]
        encoder = cls(words.vocabulary.tolist(), scales, numbers, categories)
        if not encoder.feature_names:
            raise InputError("no word occurs in two training rows, so there is nothing to learn")
        return encoder

    @cached_property
    def feature_names(self) -> list[str]:
        return [
            *self.vocabulary,
            *(number.name for number in self.numbers),
            *(f"{number.name} is missing" for number in self.numbers if number.gaps),
            *(f"{name}={level}" for name, levels in self.categories.items() for level in levels),
        ]

    @cached_property
    def places(self) -> dict[str, range]:
        """The features of each number and category."""
        start = len(self.vocabulary)
        places = {n.name: range(start + j, start + j + 1) for j, n in enumerate(self.numbers)}
        start += len(self.numbers) + sum(number.gaps for number in self.numbers)
        for name, levels in self.categories.items():
            places[name], start = range(start, start + len(levels)), start + len(levels)
        return places

    @cached_property
    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the scale of every feature: the user's value is centre + scale × x."""
        centres, scales = np.zeros(len(self.feature_names)), np.ones(len(self.feature_names))
        scales[: len(self.vocabulary)] = self.word_scales
        for number in self.numbers:
            centres[self.places[number.name]] = number.centre
            scales[self.places[number.name]] = number.scale
        return centres, scales

    def transform(self, records: Records) -> Any:
        """Return the features: a CSR array, or a dense one for a table with few zeros."""
        words = records.words.within(self.index)
        words.data = words.data / self.word_scales[words.indices]
        if not (self.numbers or self.categories):
            return words
        scaled = [(records.numbers[n.name] - n.centre) / n.scale for n in self.numbers]
        gaps = [np.isnan(values) for values, n in zip(scaled, self.numbers, strict=True) if n.gaps]
        table = np.nan_to_num(
            np.array(scaled + gaps, float).reshape(len(scaled + gaps), len(records)).T
        )
        levels = [
            _indicators(records.categories[name], own) for name, own in self.categories.items()
        ]
        if self.vocabulary or sum(block.shape[1] for block in levels) > DENSE_LEVELS:
            return sparse.hstack([words, sparse.csr_array(table), *levels], format="csr")
        return np.hstack([table, *(block.toarray() for block in levels)])

    @cached_property
    def index(self) -> dict[str, int]:
        """The feature of each word."""
        return {word: j for j, word in enumerate(self.vocabulary)}


def _indicators(values: np.ndarray, levels: list[str]) -> sparse.csr_array:
    """A level that training has not seen counts as rare, or as none if none was rare."""
    index = {level: j for j, level in enumerate(levels)}
    columns = np.array([index.get(value, index.get(RARE, -1)) for value in values], dtype=np.int32)
    rows = np.flatnonzero(columns >= 0).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns[rows])), (len(values), len(levels)))
