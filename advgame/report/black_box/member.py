"""Another library's model as the member of a filter, which is attacked through its scores."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from advgame.attacks.actions import ActionResponse, TakeActions
from advgame.attacks.attack import Attack
from advgame.attacks.bound_kind import EXACT, HEURISTIC
from advgame.attacks.columns import ChangeColumns
from advgame.data.encoder import Encoder
from advgame.errors import InputError
from advgame.filter.members.scorer import Scorer
from advgame.report.black_box.classifier import UsersModel, text_columns
from advgame.report.black_box.columns import ColumnSearch
from advgame.report.black_box.frame import Frame
from advgame.report.black_box.words import WordSearch


@dataclass(eq=False, kw_only=True)
class BlackBox(Scorer):
    """Another library's model. It is attacked through its scores, and no model file can hold it.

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

    def bound_kind(self, x: Frame, attack: Attack, budget: int) -> str:
        tries_all = isinstance(attack, TakeActions) and len(attack.groups) == 1 and not attack.moves
        return EXACT if tries_all else HEURISTIC

    @cached_property
    def _negated(self) -> Scorer:
        return replace(self, sign=-self.sign)

    @cached_property
    def _searches(self) -> dict[tuple[Frame, Encoder], list[Frame]]:
        return {}

    def _searched(self, x: Frame, attack: Attack) -> list[Frame]:
        parts = (part for part, _ in attack.parts_at(0) if isinstance(part, ChangeColumns))
        key = (x, next((part.encoder for part in parts), self.encoder))  # which has the actions
        if key not in self._searches:
            self._searches[key] = list(map(Frame, self._search(x.cells, attack)))
        return self._searches[key]

    def _search(self, rows: pd.DataFrame, attack: Attack) -> list[pd.DataFrame]:
        """Return the rows at each budget."""
        parts = [each for budget in self.budgets for each in attack.parts_at(budget)]
        on_columns = [(part, count) for part, count in parts if isinstance(part, ChangeColumns)]
        frames = [rows] * len(self.budgets)
        if on_columns:
            frames = self._search_columns(
                rows, on_columns[0][0], [count for _, count in on_columns]
            )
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

    def _search_columns(
        self, rows: pd.DataFrame, attack: ChangeColumns, budgets: list[int]
    ) -> list[pd.DataFrame]:
        columns = self.columns
        assert columns is not None
        if not isinstance(attack, TakeActions):
            return columns.attacked(rows, budgets, self.sign)

        def changed(budget: int) -> Frame:
            return Frame(*columns.attacked(rows, [budget], self.sign))

        x = Frame(rows.reset_index(drop=True))
        try:
            response = ActionResponse.of(attack.encoder, attack.groups, x, self)
        except (ValueError, TypeError) as error:
            raise InputError(
                "your model refuses a row that adversary.actions leads to, such as one in which a "
                f"division by zero has left a value missing: {error}"
            ) from error
        return [attack.searched(response, self, changed, budget).cells for budget in budgets]
