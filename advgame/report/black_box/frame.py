"""Rows as another library's model takes them, in the place of features."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from advgame.data.actions.action import Columns
from advgame.data.classes import plain
from advgame.data.dataset import Records
from advgame.data.encoder import Encoder
from advgame.data.views import FeatureViews


@dataclass(frozen=True, eq=False)
class Frame:
    """Rows as the user's model takes them, in the place of a matrix of features."""

    cells: pd.DataFrame

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape

    def __getitem__(self, index: np.ndarray) -> "Frame":
        return Frame(self.cells.iloc[index])


@dataclass(frozen=True, kw_only=True)
class FrameRecords(Records):
    """Records that also keep their `frame`."""

    frame: Frame

    def rows(self, index: np.ndarray) -> "FrameRecords":
        return FrameRecords(**vars(super().rows(index)), frame=self.frame[index])


@dataclass(frozen=True, eq=False)
class FrameEncoder(Encoder):
    """Describes the words and columns to an attacker, and leaves the rows as they are."""

    texts: list[str] = field(default_factory=list)
    spellings: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each category's levels

    @classmethod
    def of(cls, encoder: Encoder, frame: pd.DataFrame, texts: list[str]) -> "FrameEncoder":
        described = {each.name: getattr(encoder, each.name) for each in fields(encoder)}
        plain_encoder = cls(**described, texts=texts)
        spellings = {
            name: plain_encoder._spellings(frame[name], name) for name in encoder.categories
        }
        return replace(plain_encoder, spellings=spellings)

    def transform_views(self, records: Any) -> FeatureViews:
        return FeatureViews.one_each(records.frame)

    def describe_changes(self, before: Frame, after: Frame) -> list[list[str]]:
        pairs = zip(before.cells.iterrows(), after.cells.iterrows(), strict=True)
        changes = [self._changes(old, new) for (_, old), (_, new) in pairs]
        return list(map(add, self.actions_between(before, after), changes))

    def columns_of(self, x: Frame, names: Collection[str]) -> Columns:
        return {
            name: self._as_levels(x.cells[name], name)
            if name in self.categories
            else x.cells[name].to_numpy(float)
            for name in names
        }

    def with_columns(self, x: Frame, columns: Columns) -> Frame:
        cells = x.cells.copy()
        for name, values in columns.items():
            if name in self.categories:
                spelt = pd.Series(values, cells.index).map(self.spellings[name])
                is_changed = values != self._as_levels(cells[name], name)
                cells[name] = cells[name].astype(object).mask(is_changed, spelt).infer_objects()
            else:
                cells[name] = values
        return Frame(cells)

    def _changes(self, before: pd.Series, after: pd.Series) -> list[str]:
        changes = []
        for name in before.compare(after).index:
            if name in self.texts:
                old, new = (dict.fromkeys(row[name].split()) for row in (before, after))
                changes += [f"+{word}" for word in new if word not in old]
                changes += [f"−{word}" for word in old if word not in new]
            else:
                values = ("missing" if pd.isna(row[name]) else row[name] for row in (before, after))
                changes.append(f"{name}: {' → '.join(map(str, values))}")
        return changes

    def _as_levels(self, column: pd.Series, name: str) -> np.ndarray:
        """Return a category's values as the levels that a filter of ours would read them as."""
        codes, distinct = pd.factorize(column)
        values = [*map(plain, distinct), ""]
        places = map(self._levels[name].place, values)
        known = self.categories[name]
        levels = [v if at is None else known[at] for v, at in zip(values, places, strict=True)]
        return np.array(levels, object)[codes]

    def _spellings(self, column: pd.Series, name: str) -> dict[str, Any]:
        """Spell each level as the column does, or else as the actions do, in the column's type."""
        named = pd.Series([*self.actions.named_levels.get(name, ())] if self.has_actions else [])
        if pd.api.types.is_numeric_dtype(column):
            named = named.map(lambda level: pd.to_numeric(level, errors="coerce"))
        spellings: dict[str, Any] = {}
        for values in (named, pd.Series([np.nan]), column.drop_duplicates()):
            spellings |= zip(self._as_levels(values, name), values, strict=True)
        return spellings
