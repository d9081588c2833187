"""Trees as flat arrays, with one entry for each node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

NEVER_RIGHT = 255  # the threshold of a leaf
MAX_DEPTH = 64
MAX_VISITS = 200_000  # rows × trees at a time, which keeps the work within the cache


@dataclass(frozen=True)
class Paths:
    """The way to each leaf, as leaves × depth. A short way is padded with the column −1."""

    leaves: np.ndarray
    nodes: np.ndarray
    columns: np.ndarray
    go_right: np.ndarray


@dataclass(frozen=True)
class Forest:
    """A row goes right at a node if `ranks[table + its cell in column] > threshold`.

    The tables of ranks put a column's cells in an order, so one test serves every kind of cell.

    Attributes:
        children: nodes × 2. A leaf is its own child.
        value: What a leaf adds to the score. Other nodes have the mean of their training rows'.
    """

    roots: np.ndarray
    column: np.ndarray
    table: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray
    ranks: np.ndarray

    @classmethod
    def joined(cls, forests: Sequence["Forest"]) -> "Forest":
        """Return the sum of one or more forests."""
        first_nodes = np.cumsum([0, *(len(forest.value) for forest in forests)])
        first_ranks = np.cumsum([0, *(len(forest.ranks) for forest in forests)])

        def shifted(name: str, shifts: np.ndarray) -> np.ndarray:
            parts = [
                getattr(each, name) + shift for each, shift in zip(forests, shifts, strict=False)
            ]
            return np.concatenate(parts).astype(np.int32)

        return cls(
            roots=shifted("roots", first_nodes),
            column=np.concatenate([forest.column for forest in forests]),
            table=shifted("table", first_ranks),
            threshold=np.concatenate([forest.threshold for forest in forests]),
            children=shifted("children", first_nodes),
            value=np.concatenate([forest.value for forest in forests]),
            ranks=np.concatenate([forest.ranks for forest in forests]),
        )

    @classmethod
    def constant(cls, value: float) -> "Forest":
        """Return a single leaf."""
        zero = np.zeros(1, np.int32)
        return cls(
            roots=zero,
            column=zero,
            table=zero,
            threshold=np.array([NEVER_RIGHT], np.uint8),
            children=np.zeros((1, 2), np.int32),
            value=np.array([value], float),
            ranks=np.zeros(1, np.uint8),
        )

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.children[:, 0] == np.arange(len(self.value))

    @cached_property
    def paths(self) -> Paths:
        ends = self.roots
        nodes = np.empty((len(ends), 0), np.int32)
        go_right = np.empty((len(ends), 0), bool)
        while not self.is_leaf[ends].all():
            if nodes.shape[1] == MAX_DEPTH or len(ends) > len(self.value):
                raise ValueError("the nodes form no trees")
            extended = np.repeat(np.arange(len(ends)), np.where(self.is_leaf[ends], 1, 2))
            is_right = np.diff(extended, prepend=-1) == 0
            nodes = np.column_stack([nodes[extended], ends[extended]])
            go_right = np.column_stack([go_right[extended], is_right])
            ends = self.children[ends[extended], is_right.astype(int)]
        return Paths(ends, nodes, np.where(self.is_leaf[nodes], -1, self.column[nodes]), go_right)

    def goes_right(self, nodes: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return each node's test on a cell of its column."""
        return self.ranks.take(self.table.take(nodes) + cells, mode="clip") > self.threshold.take(
            nodes
        )

    def descend(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the node of each row in each tree, level by level, from the roots to the leaves."""
        row_starts = np.arange(0, cells.size, cells.shape[1])[:, None]
        nodes = self.roots.astype(np.intp)[None].repeat(len(cells), axis=0)
        yield nodes
        column, table, children = self._indices
        for _ in range(self.paths.nodes.shape[1]):
            ranks = self.ranks.take(
                table[nodes] + cells.take(row_starts + column[nodes]), mode="clip"
            )
            nodes = children[nodes + nodes + (ranks > self.threshold[nodes])]
            yield nodes

    def scores(self, cells: np.ndarray) -> np.ndarray:
        """Return the sum of each row's leaves."""
        scores = np.empty(len(cells))
        for rows in self._parts(cells):
            *_, leaves = self.descend(cells[rows])
            scores[rows] = self.value.take(leaves).sum(axis=1)
        return scores

    def contributions(self, cells: np.ndarray) -> np.ndarray:
        """Credit each step towards a leaf to the column that it tests, for rows × columns."""
        credits = np.zeros(cells.shape)
        for rows in self._parts(cells):
            visited = np.stack(list(self.descend(cells[rows])))
            places = (
                np.arange(visited.shape[1])[:, None] * cells.shape[1] + self.column[visited[:-1]]
            )
            steps = np.diff(self.value[visited], axis=0)
            sums = np.bincount(places.ravel(), steps.ravel(), minlength=credits[rows].size)
            credits[rows] = sums.reshape(-1, cells.shape[1])
        return credits

    @cached_property
    def _indices(self) -> list[np.ndarray]:
        """The indices in NumPy's own type, to which it would convert them at each step."""
        return [each.astype(np.intp).ravel() for each in (self.column, self.table, self.children)]

    def _parts(self, cells: np.ndarray) -> Iterator[slice]:
        n_rows = max(1, MAX_VISITS // len(self.roots))
        return (slice(start, start + n_rows) for start in range(0, len(cells), n_rows))
