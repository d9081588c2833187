"""From records to the matrix that the players see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.dataset import Records
from advgame.data.number import NumberColumn
from advgame.data.privacy import shared_levels, shared_words, without_copies
from advgame.data.text.lexicon import Lexicon
from advgame.data.text.tokens import is_marker
from advgame.data.views import FeatureViews, entry_rows
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.rounding import digit_exponent, round_up

RARE = "(rare)"  # the level that stands for all those that a model does not hold
MAX_DENSE_LEVELS = 100
SCALE_DIGITS = 2


@dataclass(frozen=True)
class Encoder:
    """The features in their order: words, numbers, the numbers' gaps, and categories' levels.

    Numbered sparse features count as words. `word_scales` divide those that are not just 0 and 1.
    """

    vocabulary: list[str]
    word_scales: np.ndarray
    numbers: list[NumberColumn]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, records: Records, may_compress: bool = True) -> "Encoder":
        """Choose the features from training rows, so that they give no single row away."""
        distinct = without_copies(records)
        words = distinct.words.keep(shared_words(distinct) & ~distinct.words.marks(is_marker))
        encoder = cls(
            vocabulary=words.vocabulary.tolist(),
            word_scales=_largest_values(words),
            numbers=[
                NumberColumn.fit(name, values, distinct.numbers[name], may_compress)
                for name, values in records.numbers.items()
            ],
            categories={name: _levels(distinct, name) for name in records.categories},
        )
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

    @property
    def n_features(self) -> int:
        return len(self.feature_names)

    @property
    def has_word_presence(self) -> bool:
        """Whether there are words, and each is either present or absent."""
        return bool(self.vocabulary) and bool((self.word_scales == 1).all())

    @cached_property
    def word_features(self) -> dict[str, int]:
        """The feature of each word."""
        return {word: j for j, word in enumerate(self.vocabulary)}

    @cached_property
    def column_features(self) -> dict[str, range]:
        """The features of each number and category."""
        features = {}
        start = len(self.vocabulary)
        for number in self.numbers:
            features[number.name] = range(start, start + 1)
            start += 1
        start += sum(number.gaps for number in self.numbers)
        for name, levels in self.categories.items():
            features[name] = range(start, start + len(levels))
            start += len(levels)
        return features

    @cached_property
    def centres(self) -> np.ndarray:
        """One for each feature x: the user's value is centre + scale × `uncompressed`(x)."""
        centres = np.zeros(self.n_features)
        for number in self.numbers:
            centres[self.column_features[number.name]] = number.centre
        return centres

    @cached_property
    def scales(self) -> np.ndarray:
        """One for each feature, to go with `centres`."""
        scales = np.ones(self.n_features)
        scales[: len(self.vocabulary)] = self.word_scales
        for number in self.numbers:
            scales[self.column_features[number.name]] = number.scale
        return scales

    @cached_property
    def is_compressed(self) -> np.ndarray:
        """A mask of the features."""
        mask = np.zeros(self.n_features, bool)
        for number in self.numbers:
            mask[self.column_features[number.name]] = number.compressed
        return mask

    def uncompressed(self, x: Any) -> Any:
        """Return a copy of features in which each is linear in the user's value."""
        linear = x.copy()
        if sparse.issparse(x):
            entries = self.is_compressed[x.indices]
            linear.data[entries] = np.sinh(x.data[entries])
        else:
            linear[:, self.is_compressed] = np.sinh(x[:, self.is_compressed])
        return linear

    def compressed_changes(self, x: Any, changes: sparse.csr_array) -> sparse.csr_array:
        """Return the changes to `x` that stand for these changes to `uncompressed`(x)."""
        entries = self.is_compressed[changes.indices] & (changes.data != 0)
        if not entries.any():
            return changes
        before = x[entry_rows(changes.indptr)[entries], changes.indices[entries]]
        changes = changes.copy()
        changes.data[entries] = np.arcsinh(np.sinh(before) + changes.data[entries]) - before
        return changes

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.word_features)

    def transform_views(self, records: Records) -> FeatureViews:
        """Return the features of all the rows' views, which is what a filter scores."""
        words = records.words
        if words.views is None:
            return FeatureViews.one_each(self.transform(records))
        views = words.read_by(self.lexicon)
        return replace(views, x=self._beside_columns(views.x, records, views.view_rows))

    def transform(self, records: Records) -> Any:
        """Return the features of each row's likeliest view, which is what a learner is trained on.

        They are a CSR array, or a dense one for a table with few zeros.
        """
        if records.words.views is None:
            words = records.words.within(self.word_features)
            words.data = words.data / self.word_scales[words.indices]
        else:
            words = records.words.likeliest_read_by(self.lexicon)
        return self._beside_columns(words, records, rows=slice(None))

    def _beside_columns(self, words: sparse.csr_array, records: Records, rows: Any) -> Any:
        """Put the indexed rows' other features after their `words`."""
        if not self.column_features:
            return words
        numbers = self._numbers_and_gaps(records)[rows]
        indicators = [
            _indicators(records.categories[name][rows], levels)
            for name, levels in self.categories.items()
        ]
        if self.vocabulary or sum(map(len, self.categories.values())) > MAX_DENSE_LEVELS:
            return sparse.hstack([words, sparse.csr_array(numbers), *indicators], format="csr")
        return np.hstack([numbers, *(block.toarray() for block in indicators)])

    def _numbers_and_gaps(self, records: Records) -> np.ndarray:
        columns = [number.feature(records.numbers[number.name]) for number in self.numbers]
        columns += [
            np.isnan(records.numbers[number.name]) for number in self.numbers if number.gaps
        ]
        return np.nan_to_num(np.array(columns, float).reshape(len(columns), len(records)).T)


def _largest_values(words: Words) -> np.ndarray:
    """Return each word's largest absolute value, rounded up."""
    largest = np.zeros(len(words.vocabulary))
    np.maximum.at(largest, words.presence.indices, np.abs(words.presence.data))
    values, inverse = np.unique(largest, return_inverse=True)
    rounded = [round_up(value, digit_exponent(value, SCALE_DIGITS)) for value in values]
    return np.array(rounded, float)[inverse]


def _levels(distinct: Records, name: str) -> list[str]:
    levels = [level for level in shared_levels(distinct, name) if level != RARE]
    if len(levels) < len(set(distinct.categories[name])):
        levels.append(RARE)
    return levels


def _indicators(values: np.ndarray, levels: list[str]) -> sparse.csr_array:
    """A level that training has not seen counts as rare, or as none if none was rare."""
    # pandas reads the code 01234 as 1234.
    features = {
        level.lstrip("0"): j for j, level in enumerate(levels) if level.strip("0").isdigit()
    }
    features |= {level: j for j, level in enumerate(levels)}
    unseen = features.get(RARE, -1)
    columns = np.array([features.get(value, unseen) for value in values], dtype=np.int32)
    rows = np.flatnonzero(columns >= 0).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns[rows])), (len(values), len(levels)))
