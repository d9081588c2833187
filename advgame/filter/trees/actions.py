"""The actions, and the changes within rules, that lower a forest's score the most."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.actions import ActionResponse, TakeActions
from advgame.attacks.knapsack import Menu, best_within
from advgame.filter.trees.attack import ForestAttack, Options
from advgame.filter.trees.grid import distinct_rows
from advgame.filter.trees.reach import groups_by_column, moves_by_column, reaches
from advgame.filter.trees.structure import is_additive
from advgame.filter.trees.values import column_features


def is_exact(by_rules: ForestAttack, attack: TakeActions) -> bool:
    """Whether the score is a sum over the groups, or all combinations can be tried."""
    has_one_group = len(attack.groups) == 1 and not (by_rules.moves or by_rules.harmless)
    return has_one_group or _is_sum_over_groups(by_rules, attack)


def _is_sum_over_groups(by_rules: ForestAttack, attack: TakeActions) -> bool:
    ruled = {column: column for column in moves_by_column(attack.encoder, attack.moves)}
    return is_additive(by_rules.forest, ruled | groups_by_column(attack.encoder))


@dataclass(frozen=True)
class ForestResponse:
    """The attack on the rows `x`, which have no words, at every budget."""

    by_rules: ForestAttack
    attack: TakeActions
    x: Any

    def lowest_scores(self, budget: int) -> np.ndarray:
        if not is_exact(self.by_rules, self.attack):
            return self._score(self.attacked(budget))
        return self._acting.scores - best_within(self.menus, budget).gains

    def attacked(self, budget: int) -> Any:
        """Return the rows after their best actions and changes."""
        if not is_exact(self.by_rules, self.attack):
            return self.attack.searched(self._acting, self._score, self._changed, budget)
        picks = best_within(self.menus, budget).picks
        counts = picks[:, len(self._acting.menus) :]
        is_made = np.zeros(self._changes.gains.shape, bool)
        for at_price, count in zip(self._columns_by_price.values(), counts.T, strict=True):
            ranks = (-self._changes.gains[:, at_price]).argsort(axis=1).argsort(axis=1)
            is_made[:, at_price] = ranks < count[:, None]
        cells = self.by_rules.changed(self.by_rules.grid.cells(self.x), self._changes, is_made)
        return self._acting.with_options(self._features(cells), picks)

    @cached_property
    def menus(self) -> list[Menu]:
        """Those of the actions and then those of the rules, for an attack that `is_exact`."""
        return self._acting.menus + [
            Menu.of_counts(self._changes.gains[:, at_price], price)
            for price, at_price in self._columns_by_price.items()
        ]

    @cached_property
    def _acting(self) -> ActionResponse:
        encoder = self.attack.encoder
        is_sum = _is_sum_over_groups(self.by_rules, self.attack)
        groups = encoder.actions.groups if is_sum else self.attack.groups
        return ActionResponse.of(encoder, groups, self.x, self._score)

    @cached_property
    def _changes(self) -> Options:
        grid = self.by_rules.grid
        column_reaches = reaches(grid, grid.numbers(self.x), self.by_rules.moves)
        return self.by_rules.options(grid.cells(self.x), column_reaches)

    @property
    def _columns_by_price(self) -> dict[float, np.ndarray]:
        prices = self.by_rules.prices
        return {price: prices == price for price in np.unique(prices).tolist()}

    def _score(self, x: Any) -> np.ndarray:
        cells = self.by_rules.grid.cells(x)
        firsts, places = distinct_rows(cells)  # many options differ only within a bin
        return self.by_rules.forest.scores(cells[firsts])[places]

    def _changed(self, budget: int) -> Any:
        grid = self.by_rules.grid
        if not self.by_rules.moves:
            return self.x
        return self._features(
            self.by_rules.attacked(grid.cells(self.x), grid.numbers(self.x), budget)
        )

    def _features(self, cells: np.ndarray) -> Any:
        encoder = self.attack.encoder
        moves = moves_by_column(encoder, self.attack.moves)
        features = column_features(encoder, self.by_rules.grid, moves, self.x, cells)
        return features if sparse.issparse(self.x) else features.toarray()
