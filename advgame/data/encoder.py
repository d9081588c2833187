"""From records to the matrix that the players see."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.dataset import Records
from advgame.data.move import UNLIMITED, Move
from advgame.data.number import NumberColumn
from advgame.data.number_features import NumberFeatures
from advgame.data.privacy import shared_levels, shared_words, without_copies
from advgame.data.text.lexicon import Lexicon
from advgame.data.text.tokens import is_marker
from advgame.data.views import FeatureViews, entry_rows
from advgame.data.words import Words, in_order
from advgame.errors import InputError
from advgame.rounding import digit_exponent, round_up

RARE = "(rare)"  # the level that stands for all those that a model does not hold
NO_LEVEL = -1
MAX_DENSE_LEVELS = 100
SCALE_DIGITS = 2
GAP_MARGIN = 1e-9  # sets the feature of a gap apart from that of any value


@dataclass(frozen=True)
class Encoder:
    """The features in their order: words, numbers, the numbers' gaps, and categories' levels.

    Numbered sparse features count as words. `word_scales` divide those that are not just 0 and 1.

    Attributes:
        moves: How the attacker may change each column that it may change at all.
        is_scaled: If not, as for trees, a number is its own feature, and a gap is NaN.
    """

    vocabulary: list[str]
    word_scales: np.ndarray
    numbers: list[NumberColumn]
    categories: dict[str, list[str]]
    moves: dict[str, Move] = field(default_factory=dict)
    is_scaled: bool = True

    @classmethod
    def fit(cls, records: Records, may_compress: bool = True) -> "Encoder":
        """Choose the features from training rows, so that they give no single row away."""
        distinct = without_copies(records)
        scales = _word_scales(distinct)
        vocabulary = in_order(set(scales), like=records.words)
        encoder = cls(
            vocabulary=vocabulary,
            word_scales=np.array([scales[word] for word in vocabulary], float),
            numbers=[
                NumberColumn.fit(
                    name,
                    records.share.whole(values),
                    distinct.share.whole(distinct.numbers[name]),
                    may_compress,
                )
                for name, values in records.numbers.items()
            ],
            categories={name: _levels(distinct, name) for name in records.categories},
        )
        if not encoder.feature_names:
            raise InputError("no word occurs in two training rows, so there is nothing to learn")
        return encoder

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached, which is larger than the rest."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def with_suspicious_gaps(self, slopes: np.ndarray) -> "Encoder":
        """Return the encoder under which leaving a number out gains an attacker nothing.

        Where training has seen no gap, a gap scores as the end of the range that scores higher.
        """
        numbers = []
        for number in self.numbers:
            move = self.moves.get(number.name)
            if self.is_scaled and move is not None and move.may_blank and not number.gaps:
                rises = slopes[self.column_features[number.name].start] > 0
                end = float(number.feature(move.high if rises else move.low))
                number = replace(number, gap_feature=end + (GAP_MARGIN if rises else -GAP_MARGIN))
            numbers.append(number)
        return self if numbers == self.numbers else replace(self, numbers=numbers)

    def clips_within_reach(self, records: Records) -> bool:
        """Whether a value lies beyond its range, from whose end an attack would overshoot."""
        for number in self._scaled_numbers:
            move = self.moves.get(number.name)
            if move is not None and max(move.down, move.up) < UNLIMITED:
                values = records.numbers[number.name]
                if ((values < move.low) | (values > move.high)).any():
                    return True
        return False

    @cached_property
    def feature_names(self) -> list[str]:
        return [
            *self.vocabulary,
            *(number.name for number in self.numbers),
            *(f"{number.name} is missing" for number in self._numbers_with_gap_feature),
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
        start += len(self._numbers_with_gap_feature)
        for name, levels in self.categories.items():
            features[name] = range(start, start + len(levels))
            start += len(levels)
        return features

    @cached_property
    def number_features(self) -> NumberFeatures:
        return NumberFeatures.of(self.numbers, self.moves)

    @property
    def _scaled_numbers(self) -> list[NumberColumn]:
        return self.numbers if self.is_scaled else []

    @property
    def _numbers_with_gap_feature(self) -> list[NumberColumn]:
        return [number for number in self._scaled_numbers if number.gaps]

    @cached_property
    def centres(self) -> np.ndarray:
        """One for each feature x: the user's value is centre + scale × `uncompressed`(x)."""
        centres = np.zeros(self.n_features)
        for number in self._scaled_numbers:
            centres[self.column_features[number.name]] = number.centre
        return centres

    @cached_property
    def scales(self) -> np.ndarray:
        """One for each feature, to go with `centres`."""
        scales = np.ones(self.n_features)
        scales[: len(self.vocabulary)] = self.word_scales
        for number in self._scaled_numbers:
            scales[self.column_features[number.name]] = number.scale
        return scales

    @cached_property
    def is_compressed(self) -> np.ndarray:
        """A mask of the features."""
        mask = np.zeros(self.n_features, bool)
        for number in self._scaled_numbers:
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
        if not self.vocabulary:
            words = Words.none(len(records)).presence
        elif records.words.views is None:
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
        levels = self._level_places(records)[rows]
        n_rows, n_numbers = numbers.shape
        width = self.n_features - len(self.vocabulary)
        if not self.vocabulary and width - n_numbers <= MAX_DENSE_LEVELS:
            x = np.zeros((n_rows, width))
            x[:, :n_numbers] = numbers
            rows_with_level, categories = np.nonzero(levels != NO_LEVEL)
            x[rows_with_level, n_numbers + levels[rows_with_level, categories]] = 1
            return x
        values = np.hstack([numbers, levels != NO_LEVEL])
        number_places = np.broadcast_to(np.arange(n_numbers), numbers.shape)
        places = np.hstack([number_places, n_numbers + levels]).astype(np.int32)
        is_stored = values != 0
        offsets = np.concatenate([[0], is_stored.sum(axis=1).cumsum()]).astype(np.int32)
        x = sparse.csr_array((values[is_stored], places[is_stored], offsets), (n_rows, width))
        return sparse.hstack([words, x], format="csr") if self.vocabulary else x

    def _numbers_and_gaps(self, records: Records) -> np.ndarray:
        columns = [records.numbers[number.name] for number in self.numbers]
        values = np.array(columns, float).reshape(len(columns), len(records)).T
        if not self.is_scaled:
            return values
        is_gap = np.isnan(values[:, self.number_features.gaps])
        return np.hstack([self.number_features.features(values), is_gap])

    def is_unseen(self, category: str, records: Records) -> np.ndarray:
        """Return for each row whether its level has no feature of its own."""
        known = self._places_by_level[category]
        return np.array([level not in known for level in records.categories[category]])

    def _level_places(self, records: Records) -> np.ndarray:
        """Return each row's place among all levels, for each category.

        A level that training has not seen counts as rare, or as none if none was rare.
        """
        places = np.empty((len(records), len(self.categories)), np.int32)
        for category, (name, by_level) in enumerate(self._places_by_level.items()):
            unseen = by_level.get(RARE, NO_LEVEL)
            places[:, category] = [
                by_level.get(level, unseen) for level in records.categories[name]
            ]
        return places

    @cached_property
    def _places_by_level(self) -> dict[str, dict[str, int]]:
        places = {}
        start = 0
        for name, levels in self.categories.items():
            exact = {level: place for place, level in enumerate(levels, start)}
            # pandas reads the code 01234 as 1234.
            unpadded = {
                code.lstrip("0"): exact[code] for code in levels if code.strip("0").isdigit()
            }
            places[name] = unpadded | exact
            start += len(levels)
        return places


def _word_scales(distinct: Records) -> dict[str, float]:
    """Return the words that a model may hold, each with its largest absolute value, rounded up."""
    words = distinct.words
    kept = np.flatnonzero(shared_words(distinct) & (words.counts() > 0))
    largest = np.ones(len(words.vocabulary))
    if (words.presence.data != 1).any():
        largest[:] = 0
        np.maximum.at(largest, words.presence.indices, np.abs(words.presence.data))
    scales: dict[str, float] = {}
    for names, values in distinct.share.team.gathered((words.vocabulary[kept], largest[kept])):
        for word, scale in zip(names.tolist(), _rounded_up(values).tolist(), strict=True):
            if not is_marker(word):
                scales[word] = max(scale, scales.get(word, 0.0))
    return scales


def _rounded_up(largest: np.ndarray) -> np.ndarray:
    values, inverse = np.unique(largest, return_inverse=True)
    rounded = [round_up(value, digit_exponent(value, SCALE_DIGITS)) for value in values]
    return np.array(rounded, float)[inverse]


def _levels(distinct: Records, name: str) -> list[str]:
    levels = [level for level in shared_levels(distinct, name) if level != RARE]
    if len(levels) < len(set(distinct.share.whole(distinct.categories[name]))):
        levels.append(RARE)
    return levels
