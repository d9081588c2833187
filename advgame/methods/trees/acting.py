"""The attacker in training, if it has actions. It keeps what each option gains each row."""

import math
from dataclasses import dataclass

import numpy as np

from advgame.attacks.knapsack import PRICE_DECIMALS
from advgame.data.actions.groups import NOT_TAKEN, Group
from advgame.filter.trees.compiled import arrays_of
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.grid import distinct_rows
from advgame.methods.trees import kernels
from advgame.methods.trees.attacker import Attacker, Changes
from advgame.methods.trees.game import TreeGame

MAX_STEPS = 60  # into which a budget is divided. Prices are rounded down to those


@dataclass(frozen=True)
class _GroupOptions:
    """One group's options for the attacker's `rows`, with their `cells` in its `columns`."""

    columns: np.ndarray
    rows: np.ndarray
    prices: np.ndarray
    cells: np.ndarray
    gains: np.ndarray


class ActingAttacker(Attacker):
    """Picks one option of each group, where a column with a rule is a group with one option.

    The `bought` of its `Changes` is sizes × rows × groups: the option's place among those of all
    groups, or −1 for none.
    """

    def __init__(self, game: TreeGame, noise: float, shared_draws: int) -> None:
        super().__init__(game, noise, shared_draws)
        x = game.x[self.rows]
        self.groups = [self._options_of(group, x) for group in game.encoder.actions.groups]
        n_rows = len(self.rows)
        by_group = [group.rows for group in self.groups] + [np.arange(n_rows)] * len(self.columns)
        firsts = np.cumsum([0, *map(len, by_group)])
        self.starts = firsts[:-1, None] + [
            rows.searchsorted(np.arange(n_rows + 1)) for rows in by_group
        ]
        prices = np.concatenate(
            [*(each.prices for each in self.groups), self.prices.repeat(n_rows)]
        )
        self.costs = [_in_steps(prices, budget, len(by_group)) for budget in game.budgets]

    def observe(self, trees: Forest, rng: np.random.Generator) -> None:
        super().observe(trees, rng)
        arrays = arrays_of(trees)
        for group in self.groups:
            kernels.add_option_gains(
                arrays, self.cells, self.signs, group.rows, group.columns, group.cells, group.gains
            )

    def observe_tables(self, tables: list[np.ndarray], rng: np.random.Generator) -> None:
        super().observe_tables(tables, rng)
        for group in self.groups:
            drops = np.zeros(len(group.rows))
            for column, cells in zip(group.columns, group.cells.T, strict=True):
                own_values = tables[column].take(self.cells[:, column])
                drops += own_values.take(group.rows) - tables[column].take(cells)
            group.gains[:] = self.signs.take(group.rows) * drops

    def respond(self, rng: np.random.Generator) -> Changes:
        gains = np.concatenate([*(group.gains for group in self.groups), self.gains.T.ravel()])
        misjudged = gains + self.noise * rng.random(len(gains), np.float32)
        picks = np.array(
            [
                kernels.chosen_options(misjudged, costs, self.starts, n_steps)
                for costs, n_steps in self.costs
            ]
        )
        total_gains = np.append(gains, 0)[picks].sum(axis=2)
        return Changes(np.arange(len(self.columns)), picks, -self.signs * total_gains)

    def attacked_cells(
        self, response: Changes, rows: np.ndarray, sizes: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        cells = kernels.taken(self.game.cells, rows, columns)
        attacked = np.flatnonzero(sizes >= 0)
        own_rows = self.rows.searchsorted(rows[attacked])
        picks = response.bought[sizes[attacked], own_rows]
        for place, group_picks in enumerate(picks.T):
            is_taken = group_picks >= 0
            if place < len(self.groups):
                changed, new_cells = self.groups[place].columns, self.groups[place].cells
            else:
                ruled = [place - len(self.groups)]
                changed, new_cells = self.columns[ruled], self.best_cells[:, ruled]
            _, targets, sources = np.intersect1d(columns, changed, return_indices=True)
            options = group_picks[is_taken] - self.starts[place, 0]
            cells[attacked[is_taken, None], targets] = kernels.taken(new_cells, options, sources)
        return cells

    def _options_of(self, group: Group, x: np.ndarray) -> _GroupOptions:
        """List the cheapest way to each combination of cells that the largest budget buys."""
        encoder, grid = self.game.encoder, self.game.grid
        columns = np.flatnonzero(np.isin(list(encoder.column_features), group.changes))
        rows, prices, cells = [], [], []
        for options in group.options(encoder.columns_of(x, group.uses)):
            options = options[np.lexsort((options.prices, options.rows))]
            all_cells = grid.cells(encoder.with_columns(x[options.rows], options.columns))
            firsts = np.sort(distinct_rows(np.column_stack([options.rows, all_cells]))[0])
            is_action = (options.ways[firsts] != NOT_TAKEN).any(axis=1)
            kept = firsts[is_action & _is_affordable(options.prices[firsts], self.budgets.max())]
            rows.append(options.rows[kept])
            prices.append(options.prices[kept])
            cells.append(all_cells[kept][:, columns].astype(self.cells.dtype))
        return _GroupOptions(
            columns=columns,
            rows=np.concatenate(rows),
            prices=np.concatenate(prices),
            cells=np.ascontiguousarray(np.concatenate(cells)),
            gains=np.zeros(sum(map(len, rows)), np.float32),
        )


def _is_affordable(prices: np.ndarray, budget: float) -> np.ndarray:
    return (prices.round(PRICE_DECIMALS) <= budget) & (budget > 0)


def _in_steps(prices: np.ndarray, budget: int, n_groups: int) -> tuple[np.ndarray, int]:
    """Return the prices and the budget as whole steps. Any that is too high costs one too many."""
    is_affordable = _is_affordable(prices, budget)
    distinct = np.unique(prices[is_affordable])
    if budget >= n_groups * distinct.max(initial=0):
        return np.where(is_affordable, 0, 1).astype(np.uint8), 0
    common_divisor = 0 if (distinct % 1).any() else math.gcd(*map(int, distinct))
    step = max(common_divisor, budget / MAX_STEPS)
    n_steps = min(MAX_STEPS, int(round(budget / step, PRICE_DECIMALS)))
    costs = np.where(is_affordable, prices // step, n_steps + 1)
    return costs.astype(np.uint8), n_steps
