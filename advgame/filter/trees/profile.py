"""A forest's score as a function of one column, with a row's other columns held fixed."""

from dataclasses import dataclass

import numpy as np

from advgame.filter.trees.forest import Forest


@dataclass(frozen=True)
class ColumnProfile:
    """The leaves whose paths test one column.

    Attributes:
        values: leaves × the column's cells: a leaf's value in the cells that its path admits.
        tests: The nodes on those paths that test other columns.
        needs: leaves × depth: the outcome that a path needs at each node. 2t stands for going left
            at `tests[t]`, 2t + 1 for going right, and the last for no need at all.
    """

    forest: Forest
    values: np.ndarray
    tests: np.ndarray
    needs: np.ndarray

    @classmethod
    def of(cls, forest: Forest, column: int, n_cells: int) -> "ColumnProfile":
        paths = forest.paths
        is_affected = (paths.columns == column).any(axis=1)
        nodes = paths.nodes[is_affected]
        go_right = paths.go_right[is_affected]
        columns = paths.columns[is_affected]

        admits = np.ones((len(nodes), n_cells), bool)
        for depth in range(nodes.shape[1]):
            is_own = columns[:, depth] == column
            outcomes = forest.goes_right(nodes[is_own, depth, None], np.arange(n_cells))
            admits[is_own] &= outcomes == go_right[is_own, depth, None]
        values = admits * forest.value[paths.leaves[is_affected], None]

        is_other = (columns != column) & (columns >= 0)
        tests = np.unique(nodes[is_other])
        needs = np.where(is_other, 2 * tests.searchsorted(nodes) + go_right, 2 * len(tests))
        if not len(tests):
            values = values.sum(axis=0, keepdims=True)
        return cls(forest, values, tests, needs)

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Return rows × the column's cells, or a single row if all rows have the same."""
        if not len(self.tests):
            return self.values
        tested_cells = cells.T[self.forest.column[self.tests]]
        is_right = self.forest.goes_right(self.tests[:, None], tested_cells)
        outcomes = np.ones((2 * len(self.tests) + 1, len(cells)), bool)
        outcomes[0:-1:2] = ~is_right
        outcomes[1:-1:2] = is_right
        is_reached = outcomes[self.needs[:, 0]]
        for needs in self.needs.T[1:]:
            is_reached &= outcomes[needs]
        return is_reached.T.astype(float) @ self.values
