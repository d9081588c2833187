"""What the saved trees show of themselves. Proofs rest on this, and on no grower's option."""

from dataclasses import dataclass

import numpy as np

from advgame.data.move import Move
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.grid import Grid


@dataclass(frozen=True)
class Structure:
    """How a forest can be attacked.

    Attributes:
        harmless: Movable columns in which no change of a value lowers the score.
        is_additive: No path tests two of the other movable columns. A row's score is then a sum
            of one function for each, and the best changes can be chosen one by one.
    """

    harmless: frozenset[int]
    is_additive: bool

    @classmethod
    def of(cls, forest: Forest, grid: Grid, moves: dict[int, Move]) -> "Structure":
        if is_additive(forest, {column: column for column in moves}):
            return cls(frozenset(), is_additive=True)
        lowest, highest = _extreme_leaves(forest)
        left, right = forest.children.T
        agrees = {1: highest[left] <= lowest[right], -1: highest[right] <= lowest[left]}
        harmless = set()
        for column, move in moves.items():
            nodes = np.flatnonzero((forest.column == column) & ~forest.is_leaf)
            if column < grid.n_numbers and move.direction and agrees[move.direction][nodes].all():
                outcomes = forest.goes_right(nodes[:, None], np.arange(grid.n_cells[column]))
                bins_are_in_order = (outcomes[:, :-2] <= outcomes[:, 1:-1]).all()
                missing_scores_highest = (outcomes[:, -1] == (move.direction > 0)).all()
                if bins_are_in_order and (missing_scores_highest or not move.may_blank):
                    harmless.add(column)
        if is_additive(forest, {column: column for column in moves.keys() - harmless}):
            return cls(frozenset(harmless), is_additive=True)
        return cls(frozenset(), is_additive=False)


def is_additive(forest: Forest, groups: dict[int, int]) -> bool:
    """Whether no path tests columns of two groups. `groups` has a number for each that can move."""
    columns = forest.paths.columns
    numbers = [groups.get(column, -1) for column in range(columns.max(initial=0) + 1)]
    tested = np.array([*numbers, -1])[columns]
    return not ((tested >= 0) & (tested != tested.max(axis=1, keepdims=True, initial=-1))).any()


def _extreme_leaves(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest leaf under each node."""
    lowest = highest = forest.value
    for _ in range(forest.paths.nodes.shape[1]):
        lowest = lowest[forest.children].min(axis=1)
        highest = highest[forest.children].max(axis=1)
    return lowest, highest
