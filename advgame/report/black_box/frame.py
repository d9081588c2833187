"""Rows as another library's model takes them, in the place of features."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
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
        spellings = {}
        for name in encoder.categories if encoder.has_actions else []:
            named = {plain(level): level for level in encoder.actions.named_levels.get(name, ())}
            seen = frame[name].drop_duplicates()
            spellings[name] = (
                named | {"": np.nan} | dict(zip(plain_levels(seen), seen, strict=True))
            )
        described = {each.name: getattr(encoder, each.name) for each in fields(encoder)}
        return cls(**described, texts=texts, spellings=spellings)

    def transform_views(self, records: Any) -> FeatureViews:
        return FeatureViews.one_each(records.frame)

    def describe_changes(self, before: Frame, after: Frame) -> list[list[str]]:
        pairs = zip(before.cells.iterrows(), after.cells.iterrows(), strict=True)
        changes = [self._changes(old, new) for (_, old), (_, new) in pairs]
        return list(map(add, self.actions_between(before, after), changes))

    def columns_of(self, x: Frame, names: Collection[str]) -> Columns:
        return {
            name: plain_levels(x.cells[name])
            if name in self.categories
            else x.cells[name].to_numpy(float)
            for name in names
        }

    def with_columns(self, x: Frame, columns: Columns) -> Frame:
        cells = x.cells.copy()
        for name, values in columns.items():
            if name in self.categories:
                spelt = pd.Series(values, cells.index).map(self.spellings[name])
                is_changed = values != plain_levels(cells[name])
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


def plain_levels(column: pd.Series) -> np.ndarray:
    """Return a category's values as a filter of ours would read them."""
    places, levels = pd.factorize(column)
    return np.array([*map(plain, levels), ""], object)[places]
