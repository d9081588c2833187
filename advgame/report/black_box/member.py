"""Another library's model as the member of a filter, which is attacked through its scores."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from advgame.attacks.attack import Attack
from advgame.attacks.columns import ChangeColumns
from advgame.data.dataset import Records
from advgame.data.encoder import Encoder
from advgame.data.views import FeatureViews
from advgame.filter.members.scorer import Scorer
from advgame.report.black_box.classifier import UsersModel, text_columns
from advgame.report.black_box.columns import ColumnSearch
from advgame.report.black_box.words import WordSearch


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

    def transform_views(self, records: Any) -> FeatureViews:
        return FeatureViews.one_each(records.frame)

    def describe_changes(self, before: Frame, after: Frame) -> list[list[str]]:
        pairs = zip(before.cells.iterrows(), after.cells.iterrows(), strict=True)
        return [self._changes(old, new) for (_, old), (_, new) in pairs]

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


@dataclass(eq=False, kw_only=True)
class BlackBox(Scorer):
    """Another library's model. It proves nothing, and no model file can hold it.

    Attributes:
        budgets: The sizes of the attack. A search goes through all of them in one pass.
        legitimate: Rows from which innocent words are taken.
        sign: −1 turns the scores round.
    """

    kind = "black box"

    model: UsersModel
    budgets: list[int]
    columns: ColumnSearch | None
    legitimate: pd.DataFrame
    sign: int = 1

    def __call__(self, x: Frame) -> np.ndarray:
        return self.sign * self.model(x.cells)

    def negated(self) -> Scorer:
        return self._negated

    def attacked(self, x: Frame, attack: Attack, budget: int) -> Frame:
        return self._searched(x, attack)[self.budgets.index(budget)]

    def scores_under(self, x: Frame, attack: Attack, budget: int) -> np.ndarray:
        """The attacker may spend less, where the search has done better with that."""
        within_budget = self._searched(x, attack)[: self.budgets.index(budget) + 1]
        return np.min(list(map(self, within_budget)), axis=0)

    @cached_property
    def _negated(self) -> Scorer:
        return replace(self, sign=-self.sign)

    @cached_property
    def _searches(self) -> dict[Frame, list[Frame]]:
        return {}

    def _searched(self, x: Frame, attack: Attack) -> list[Frame]:
        if x not in self._searches:
            self._searches[x] = list(map(Frame, self._search(x.cells, attack)))
        return self._searches[x]

    def _search(self, rows: pd.DataFrame, attack: Attack) -> list[pd.DataFrame]:
        """Return the rows at each budget."""
        parts = [each for budget in self.budgets for each in attack.parts_at(budget)]
        frames = [rows] * len(self.budgets)
        if self.columns is not None:
            counts = [count for part, count in parts if isinstance(part, ChangeColumns)]
            frames = self.columns.attacked(rows, counts, self.sign)
        sizes = [edits for part, budget in parts if (edits := part.word_edits(budget))]
        if not sizes:
            return frames
        names = text_columns(self.model.schema)
        longest = max(names, key=lambda name: rows[name].str.len().sum())
        words = WordSearch(self.model, rows, self.legitimate, longest)
        return [
            words.attacked(frame, edits.add, edits.remove)
            for frame, edits in zip(frames, sizes, strict=True)
        ]
