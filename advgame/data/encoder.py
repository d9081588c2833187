"""From records to the matrix that the players see."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from advgame.data.actions.action import Columns
from advgame.data.actions.description import Actions
from advgame.data.actions.expression import Kind
from advgame.data.actions.groups import NOT_TAKEN
from advgame.data.classes import plain
from advgame.data.dataset import Records
from advgame.data.levels import Levels
from advgame.data.move import UNLIMITED, Move
from advgame.data.number import NumberColumn
from advgame.data.number_features import NumberFeatures
from advgame.data.preprocessing import Preprocessing
from advgame.data.privacy import shared_levels, without_copies
from advgame.data.secrets import identifiers
from advgame.data.text.lexicon import Lexicon
from advgame.data.views import FeatureViews, dense, entry_rows
from advgame.data.vocabulary import choose_words
from advgame.data.words import Words, in_order
from advgame.errors import InputError

RARE = "(rare)"  # the level that stands for all those that a model does not hold
NO_LEVEL = -1
MAX_DENSE_LEVELS = 100
SHOWN_DECIMALS = 9  # which hides the rounding error of scaling a number and back
MISSING_MARGIN = 1e-9  # sets the feature of a missing value apart from that of any value


@dataclass(frozen=True, eq=False)
class Encoder:
    """The features in their order: words, numbers, their "is missing", and categories' levels.

    Numbered sparse features count as words. `word_scales` divide those that are not just 0 and 1.

    Attributes:
        moves: How the attacker may change each column that it may change at all.
        described_actions: What else it may do, as `adversary.actions` has it.
        missing_numbers: Those in `data.gaps`. An action that leads to one leaves a missing value.
        is_scaled: If not, as for trees, a number is its own feature, and a missing value is NaN.
    """

    vocabulary: list[str]
    word_scales: np.ndarray
    numbers: list[NumberColumn]
    categories: dict[str, list[str]]
    moves: dict[str, Move] = field(default_factory=dict)
    is_scaled: bool = True
    described_actions: dict[str, Any] = field(default_factory=dict)
    missing_numbers: list[float] = field(default_factory=list)

    @classmethod
    def fit(
        cls, records: Records, rules: Preprocessing | None = None, listed: Collection[str] = ()
    ) -> "Encoder":
        """Choose the features from training rows, so that they give no single row away.

        The user has `listed` some categories by name, and those may hold identifiers.
        """
        rules = rules or Preprocessing()
        distinct = without_copies(records)
        is_text = records.words.views is not None  # and no numbered features
        scales = choose_words(distinct, rules, is_text)
        vocabulary = in_order(set(scales), like=records.words)
        encoder = cls(
            vocabulary=vocabulary,
            word_scales=np.array([scales[word] for word in vocabulary], float),
            numbers=[
                NumberColumn.fit(
                    name,
                    records.shard.whole(values),
                    distinct.shard.whole(distinct.numbers[name]),
                    rules.bounds_numbers,
                )
                for name, values in records.numbers.items()
            ],
            categories={
                name: _levels(distinct, name, rules.drops_secrets and name not in listed)
                for name in records.categories
            },
        )
        if not encoder.feature_names:
            raise InputError("no word occurs in two training rows, so there is nothing to learn")
        return encoder

    def export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the plain values and the arrays that a model file holds."""
        description = {
            "numbers": [asdict(number) for number in self.numbers],
            "categories": self.categories,
            "moves": {name: asdict(move) for name, move in self.moves.items()},
            "is_scaled": self.is_scaled,
            "actions": self.described_actions,
            "missing_numbers": self.missing_numbers,
        }
        words = np.frombuffer("\n".join(self.vocabulary).encode(), np.uint8)
        return description, {"vocabulary": words, "word_scales": self.word_scales}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Undo `export`."""
        words = arrays["vocabulary"].tobytes().decode()
        return cls(
            vocabulary=words.split("\n") if words else [],
            word_scales=arrays["word_scales"],
            numbers=[NumberColumn(**number) for number in description["numbers"]],
            categories=description["categories"],
            moves={name: Move(**move) for name, move in description["moves"].items()},
            is_scaled=description["is_scaled"],
            described_actions=description["actions"],
            missing_numbers=description.get("missing_numbers", []),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached, which is larger than the rest."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def has_actions(self) -> bool:
        return bool(self.described_actions)

    @cached_property
    def actions(self) -> Actions:
        kinds = {number.name: Kind.NUMBER for number in self.numbers}
        kinds |= dict.fromkeys(self.categories, Kind.LEVEL)
        return Actions.parse(self.described_actions, kinds)

    def with_actions(self, description: dict[str, Any]) -> Self:
        """Return the encoder that knows some actions, with a feature for each level they name."""
        if not description:
            return self
        encoder = replace(self, described_actions=description)
        categories = dict(self.categories)
        for name, named in encoder.actions.named_levels.items():
            levels = self.categories[name]
            places = {level: self._levels[name].place(level) for level in sorted(map(plain, named))}
            for level, place in places.items():
                if place is not None and levels[place] != level:
                    raise InputError(
                        f"adversary.actions: write {level!r} as {levels[place]!r}, as the column "
                        f"{name!r} has it"
                    )
            categories[name] = [level for level in places if places[level] is None] + levels
        return replace(encoder, categories=categories)

    def with_suspicious_missing(self, slopes: np.ndarray) -> "Encoder":
        """Return the encoder under which leaving a number out gains an attacker nothing.

        Where training has seen none, a missing value scores as the higher-scoring end of the range.
        """
        numbers = []
        for number in self.numbers:
            move = self.moves.get(number.name)
            if self.is_scaled and move is not None and move.may_blank and not number.has_missing:
                rises = slopes[self.column_features[number.name].start] > 0
                end = float(number.feature(move.high if rises else move.low))
                number = replace(
                    number, missing_feature=end + (MISSING_MARGIN if rises else -MISSING_MARGIN)
                )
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
            *(f"{number.name} is missing" for number in self._numbers_with_missing),
            *(f"{name}={level}" for name, levels in self.categories.items() for level in levels),
        ]

    @property
    def n_features(self) -> int:
        return len(self.feature_names)

    @cached_property
    def is_word(self) -> np.ndarray:
        """A mask of the features."""
        return np.arange(self.n_features) < len(self.vocabulary)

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
        start += len(self._numbers_with_missing)
        for name, levels in self.categories.items():
            features[name] = range(start, start + len(levels))
            start += len(levels)
        return features

    @cached_property
    def number_features(self) -> NumberFeatures:
        return NumberFeatures.of(self.numbers, self.moves)

    @cached_property
    def _number_names(self) -> list[str]:
        return [number.name for number in self.numbers]

    @property
    def _scaled_numbers(self) -> list[NumberColumn]:
        return self.numbers if self.is_scaled else []

    @property
    def _numbers_with_missing(self) -> list[NumberColumn]:
        return [number for number in self._scaled_numbers if number.has_missing]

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

    def describe_changes(self, before: Any, after: Any) -> list[list[str]]:
        """Say for each row of features what has changed, in the user's units."""
        first_number = len(self.vocabulary)
        numbers = range(first_number, first_number + len(self.numbers))
        old, new = self._in_users_units(before), self._in_users_units(after)
        changes = self.actions_between(before, after)
        for row, j in np.argwhere(~np.isclose(old, new, rtol=0, atol=0, equal_nan=True)):
            name = self.feature_names[j]
            if j in numbers or {old[row, j], new[row, j]} != {0, 1}:
                changes[row].append(f"{name}: {_shown(old[row, j])} → {_shown(new[row, j])}")
            else:
                changes[row].append(f"+{name}" if new[row, j] else f"−{name}")
        return changes

    def actions_between(self, before: Any, after: Any) -> list[list[str]]:
        """Name for each row the cheapest actions that lead to its changes."""
        names: list[list[str]] = [[] for _ in range(before.shape[0])]
        for group in self.actions.groups if self.has_actions else []:
            old, new = (self.columns_of(x, group.uses) for x in (before, after))
            for row, ways in group.taken_between(old, new, self._as_read).items():
                pairs = zip(group.actions, ways.tolist(), strict=True)
                names[row] += [action.describe(way) for action, way in pairs if way != NOT_TAKEN]
        return names

    def columns_of(self, x: Any, names: Collection[str]) -> Columns:
        """Return some columns of the rows `x`, in the user's units. An unseen level is `RARE`."""
        first = len(self.vocabulary)
        values = dense(x[:, first : first + len(self.numbers)])
        if self.is_scaled:
            values = self.number_features.values(values).round(SHOWN_DECIMALS)
            flags = dense(x[:, first + len(self.numbers) :][:, : len(self._numbers_with_missing)])
            values[:, self.number_features.has_missing] += np.where(flags, np.nan, 0)
        columns = {}
        for name in names:
            features = self.column_features[name]
            if name in self.categories:
                places = x[:, features.start : features.stop] @ np.arange(1, len(features) + 1)
                columns[name] = np.array([RARE, *self.categories[name]], object)[places.astype(int)]
            else:
                columns[name] = values[:, features.start - first]
        return columns

    def with_columns(self, x: Any, columns: Columns) -> Any:
        """Return a copy of the rows `x` that has other values in some columns."""
        numbers = [number for number in self.numbers if number.name in columns]
        categories = {name: each for name, each in self.categories.items() if name in columns}
        own = Encoder([], np.zeros(0), numbers, categories, self.moves, self.is_scaled)
        columns = {name: self._as_read(values) for name, values in columns.items()}
        features = own.transform(Records(Words.none(x.shape[0]), columns, columns))
        places = np.array([self._feature_places[name] for name in own.feature_names], int)
        if not sparse.issparse(x):
            changed = x.copy()
            changed[:, places] = dense(features)
            return changed
        order = np.arange(self.n_features)
        order[places] = self.n_features + np.arange(len(places))
        return sparse.hstack([x, sparse.csr_array(features)], format="csr")[:, order]

    def _as_read(self, values: np.ndarray) -> np.ndarray:
        """Return a column as scoring would read it."""
        if values.dtype == object or not self.missing_numbers:
            return values
        return np.where(np.isin(values, self.missing_numbers), np.nan, values)

    @cached_property
    def _feature_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.feature_names)}

    def _in_users_units(self, x: Any) -> np.ndarray:
        linear = self.uncompressed(dense(x))
        return (self.centres + self.scales * linear).round(SHOWN_DECIMALS)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.word_features)

    def transform_views(self, records: Records) -> FeatureViews:
        """Return the features of all the rows' views, which is what a filter scores."""
        words = records.words
        if words.views is None:
            views = FeatureViews.one_each(self.transform(records))
            if not self.vocabulary or self.vocabulary[-1].isdigit():  # numbered features
                return views
            return replace(views, spellings=words.unordered_spellings())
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
        numbers = self._numbers_and_flags(records)[rows]
        if not (self.vocabulary or self.categories):
            return np.ascontiguousarray(numbers)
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

    def _numbers_and_flags(self, records: Records) -> np.ndarray:
        values = records.number_matrix(self._number_names)
        if not self.is_scaled:
            return values
        is_missing = np.isnan(values[:, self.number_features.has_missing])
        return np.hstack([self.number_features.features(values), is_missing])

    def is_unseen(self, category: str, records: Records) -> np.ndarray:
        """Return for each row whether its level has no feature of its own."""
        levels = self._levels[category]
        return np.array([levels.place(value) is None for value in records.categories[category]])

    def _level_places(self, records: Records) -> np.ndarray:
        """Return each row's place among all levels, for each category.

        A level that training has not seen counts as rare, or as none if none was rare.
        """
        places = np.empty((len(records), len(self.categories)), np.int32)
        start = 0
        for category, (name, levels) in enumerate(self._levels.items()):
            values = records.categories[name]
            rare = levels.place(RARE)
            by_value = {value: levels.place(value) for value in set(values)}
            by_value = {value: rare if at is None else at for value, at in by_value.items()}
            shifted = {
                value: NO_LEVEL if at is None else start + at for value, at in by_value.items()
            }
            places[:, category] = list(map(shifted.__getitem__, values))
            start += len(self.categories[name])
        return places

    @cached_property
    def _levels(self) -> dict[str, Levels]:
        return {name: Levels(name, levels) for name, levels in self.categories.items()}


def _shown(value: float) -> str:
    return "missing" if np.isnan(value) else f"{value:g}"


def _levels(distinct: Records, name: str, drops_secrets: bool) -> list[str]:
    shared = shared_levels(distinct, name)
    left_out = {RARE, *identifiers(name, shared)} if drops_secrets else {RARE}
    levels = [level for level in shared if level not in left_out]
    if len(levels) < len(set(distinct.shard.whole(distinct.categories[name]))):
        levels.append(RARE)
    return levels


class EncodedRows:
    """Rows with their features, which each encoder makes once, however many members share it."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self._views: dict[Encoder, FeatureViews] = {}

    def views(self, encoder: Encoder) -> FeatureViews:
        if encoder not in self._views:
            self._views[encoder] = encoder.transform_views(self.records)
        return self._views[encoder]
