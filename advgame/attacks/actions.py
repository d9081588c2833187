"""Taking actions on a table's rows, and changing its other columns within their rules."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import MAX_BUDGET
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.knapsack import Menu, best_within, worth_their_price
from advgame.data.actions.action import Columns
from advgame.data.actions.groups import MAX_OPTIONS, Group, Options
from advgame.data.encoder import Encoder

Score = Callable[[Any], np.ndarray]


@dataclass(frozen=True)
class ActionResponse:
    """The actions that lower the `scores` of the rows `x` the most.

    Each group's options are scored by themselves. So this is exact for a single group, or for a
    score that is a sum over the groups.

    Attributes:
        options: Those of each group that are worth their price.
        menus: What those cost and gain. Their picks are places among them.
    """

    encoder: Encoder
    x: Any
    scores: np.ndarray
    options: list[Options]
    menus: list[Menu]

    @classmethod
    def of(cls, encoder: Encoder, groups: list[Group], x: Any, score: Score) -> "ActionResponse":
        scores = score(x)
        useful_options, menus = [], []
        for group in groups:
            parts, gains = [], []
            for options in group.options(encoder.columns_of(x, group.uses)):
                tried = score(encoder.with_columns(x[options.rows], options.columns))
                all_gains = np.nan_to_num(scores[options.rows] - tried)
                kept = worth_their_price(options.rows, options.prices, all_gains)
                parts.append(options[kept])
                gains.append(all_gains[kept])
            useful = Options.joined(parts)
            places = np.arange(len(useful.rows))[:, None]
            menus.append(Menu(useful.rows, useful.prices, np.concatenate(gains), places))
            useful_options.append(useful)
        return cls(encoder, x, scores, useful_options, menus)

    def acted(self, budget: int) -> Any:
        """Return the rows after their best actions within a budget."""
        return self.with_options(self.x, best_within(self.menus, budget).picks)

    def with_options(self, x: Any, picks: np.ndarray) -> Any:
        """Return the rows `x` with one of each group's options."""
        columns: Columns = {}
        for place, options in enumerate(self.options):
            columns |= options[picks[:, place]].columns
        return self.encoder.with_columns(x, columns)


@dataclass
class TakeActions(ChangeColumns):
    """Takes the encoder's actions and changes the columns that have `moves`, on one budget."""

    name = "actions"
    title = "the budget for actions"

    def describe(self, budget: int) -> str:
        return "any actions" if budget == MAX_BUDGET else f"actions worth {budget}"

    @property
    def groups(self) -> list[Group]:
        """The groups to try on a score that is no sum over them: one for all, if that can be."""
        whole = Group(self.encoder.actions.listed)
        return [whole] if whole.n_options <= MAX_OPTIONS else self.encoder.actions.groups

    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        by_rules = ChangeColumns(self.encoder, self.moves)

        def score(features: Any) -> np.ndarray:
            return features @ slopes

        def changed(own_budget: int) -> Any:
            return x + by_rules.best_changes(x, slopes, own_budget)

        response = ActionResponse.of(self.encoder, self.encoder.actions.groups, x, score)
        return sparse.csr_array(self.searched(response, score, changed, budget) - x)

    def searched(
        self, response: ActionResponse, score: Score, changed: Callable[[int], Any], budget: int
    ) -> Any:
        """Return the rows after a heuristic attack, which tries three ways to divide the budget.

        `changed` returns the rows after the rules' changes alone, within a budget.
        """
        if budget == 0:
            return response.x
        tried = [response.x, response.acted(budget)]
        if self.moves:
            half = changed(budget // 2)
            after_half = ActionResponse.of(self.encoder, self.groups, half, score)
            tried += [changed(budget), after_half.acted(budget - budget // 2)]
        best = np.argmin([np.nan_to_num(score(x), nan=np.inf) for x in tried], axis=0)
        names = [*self.encoder.actions.changes, *self.moves]
        tables = [self.encoder.columns_of(x, names) for x in tried]
        columns = {name: np.choose(best, [table[name] for table in tables]) for name in names}
        return self.encoder.with_columns(response.x, columns)
