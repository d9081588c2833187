"""The changes to a row's cells that lower a forest's score the most."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from advgame.attacks.bound_kind import BOUND, EXACT, HEURISTIC
from advgame.attacks.selection import affordable_shares
from advgame.data.move import Move
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.grid import Grid
from advgame.filter.trees.profile import ColumnProfile
from advgame.filter.trees.reach import Reach, reaches, value_at
from advgame.filter.trees.structure import Structure

MAX_ENTRIES = 2_000_000  # rows × leaves at a time, which bounds the memory
SINGLE_STEPS = 4  # a search then makes several changes at a time


@dataclass(frozen=True)
class Options:
    """Each movable column's best cell, and what it takes off the score, as rows × columns."""

    cells: np.ndarray
    gains: np.ndarray


class ForestAttack:
    """Exact if the forest is additive, and otherwise a greedy search that is exact at one column.

    Methods take the rows' `cells`, and their numbers as `values`.
    """

    def __init__(self, forest: Forest, grid: Grid, moves: dict[int, Move]) -> None:
        self.forest = forest
        self.grid = grid
        self._latest: tuple[bytes, tuple[np.ndarray, ...]] = (b"", ())
        self.structure = Structure.of(forest, grid, moves)
        self.harmless = {column: moves[column] for column in self.structure.harmless}
        tested = set(forest.column[~forest.is_leaf].tolist()) - self.harmless.keys()
        self.moves = {column: move for column, move in moves.items() if column in tested}
        self.columns = np.array(list(self.moves), int)
        self.prices = np.array([move.price for move in self.moves.values()])
        self.profiles = [
            ColumnProfile.of(forest, column, grid.n_cells[column]) for column in self.moves
        ]

    def bound_kind(self, budget: int, has_missing: bool) -> str:
        """Say how sure `lowest_scores` is, on rows that have missing values or have none."""
        is_priced = (self.prices != 1).any()
        if not self.structure.is_additive:
            return EXACT if budget <= 1 and not is_priced else HEURISTIC
        return BOUND if is_priced or (self.harmless and has_missing) else EXACT

    def lowest_scores(self, cells: np.ndarray, values: np.ndarray, budget: int) -> np.ndarray:
        if not self.structure.is_additive:
            return self.forest.scores(self.attacked(cells, values, budget))
        scores, gains = self._scores_and_gains(cells, values)
        return scores - (gains * affordable_shares(gains, self.prices, budget)).sum(axis=1)

    def _scores_and_gains(self, cells: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """Keep the latest, since the same rows are attacked at one budget after another."""
        key = hashlib.sha256(cells.tobytes() + values.tobytes()).digest()
        latest_key, result = self._latest
        if key != latest_key:
            start = self.with_harmless_missing_filled(cells)
            gains = self.options(start, reaches(self.grid, values, self.moves)).gains
            result = (self.forest.scores(start), gains)
            self._latest = (key, result)
        return result

    def attacked(self, cells: np.ndarray, values: np.ndarray, budget: int) -> np.ndarray:
        """Return the cells after whole changes within the budget."""
        column_reaches = reaches(self.grid, values, self.moves)
        if not self.structure.is_additive:
            return self._searched(cells, column_reaches, budget)
        options = self.options(cells, column_reaches)
        is_made = affordable_shares(options.gains, self.prices, budget) == 1
        return self.changed(cells, options, is_made)

    def with_harmless_missing_filled(self, cells: np.ndarray) -> np.ndarray:
        """Fill in a harmless column's missing values for free. No other change helps there."""
        cells = cells.copy()
        for column, move in self.harmless.items():
            missing = self.grid.last_cells[column]
            if move.may_blank:
                cells[cells[:, column] == missing, column] = (
                    0 if move.direction > 0 else missing - 1
                )
        return cells

    def options(self, cells: np.ndarray, column_reaches: list[Reach]) -> Options:
        """Return the best change of each column by itself."""
        shape = (len(cells), len(self.moves))
        options = Options(np.empty(shape, np.int32), np.empty(shape))
        for place, (profile, reach) in enumerate(zip(self.profiles, column_reaches, strict=True)):
            for rows in _parts(len(cells), profile):
                by_cell = profile.at(cells[rows])
                best = reach.rows(rows).lowest(by_cell)
                options.cells[rows, place] = best
                own = value_at(by_cell, cells[rows, reach.column])
                options.gains[rows, place] = own - value_at(by_cell, best)
        return options

    def changed(self, cells: np.ndarray, options: Options, is_made: np.ndarray) -> np.ndarray:
        changed = cells.copy()
        changed[:, self.columns] = np.where(is_made, options.cells, cells[:, self.columns])
        return changed

    def _searched(self, cells: np.ndarray, column_reaches: list[Reach], budget: int) -> np.ndarray:
        """Make the best change again and again, as long as it helps and the budget lasts."""
        original = cells
        cells = cells.copy()
        scores = self.forest.scores(cells)
        rows = np.arange(len(cells))
        for step in range(min(int(budget / self.prices.min()), len(self.moves))):
            options = self.options(cells[rows], [reach.rows(rows) for reach in column_reaches])
            is_changed = cells[rows][:, self.columns] != original[rows][:, self.columns]
            left = budget - is_changed @ self.prices
            gains = options.gains * (self.prices <= left[:, None])
            at_once = 2 ** min(max(0, step - SINGLE_STEPS + 1), SINGLE_STEPS)
            if budget < self.prices.sum():
                at_once = 1
            is_made = affordable_shares(gains / self.prices, np.ones(len(self.prices)), at_once) > 0
            tried = self.changed(cells[rows], options, is_made)
            tried_scores = self.forest.scores(tried)
            has_helped = tried_scores < scores[rows]
            rows = rows[has_helped]
            cells[rows] = tried[has_helped]
            scores[rows] = tried_scores[has_helped]
            if not len(rows):
                break
        return cells


def _parts(n_rows: int, profile: ColumnProfile) -> Iterator[np.ndarray]:
    per_row = max(profile.values.shape) if len(profile.tests) else 1
    size = max(1, MAX_ENTRIES // per_row)
    return (np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
