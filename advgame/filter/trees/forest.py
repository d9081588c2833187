"""Trees as flat arrays, with one entry for each node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import pairwise, starmap

import numpy as np

NEVER_RIGHT = 255  # the threshold of a leaf
MAX_DEPTH = 64
MAX_VISITS = 200_000  # rows × trees at a time, which keeps the work within the cache
MIN_COMPILED_ROWS = 20_000  # fewer would not pay for importing Numba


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

    def scores(self, cells: np.ndarray) -> np.ndarray:
        """Return the sum of each row's leaves, added up in the order of the trees."""
        scores = np.zeros(len(cells))
        # An install for scoring alone has no Numba.
        if len(cells) >= MIN_COMPILED_ROWS and find_spec("numba"):
            from advgame.filter.trees.compiled import add_scores, arrays_of

            add_scores(arrays_of(self), cells, scores)
            return scores
        for rows in self._parts(cells):
            *_, exits = self._descent.levels(cells[rows])
            scores[rows] = self.value.take(exits >> 1).cumsum(axis=1)[:, -1]
        return scores

    def contributions(self, cells: np.ndarray) -> np.ndarray:
        """Credit each step towards a leaf to the column that it tests, for rows × columns."""
        credits = np.zeros(cells.shape)
        for rows in self._parts(cells):
            visited = np.stack(list(self._descent.levels(cells[rows]))) >> 1
            places = (
                np.arange(visited.shape[1])[:, None] * cells.shape[1] + self.column[visited[:-1]]
            )
            steps = np.diff(self.value[visited], axis=0)
            sums = np.bincount(places.ravel(), steps.ravel(), minlength=credits[rows].size)
            credits[rows] = sums.reshape(-1, cells.shape[1])
        return credits

    @cached_property
    def _descent(self) -> "_Descent":
        return _Descent(self)

    def _parts(self, cells: np.ndarray) -> Iterator[slice]:
        n_rows = max(1, MAX_VISITS // max(len(self.roots), len(self._descent.tables)))
        return (slice(start, start + n_rows) for start in range(0, len(cells), n_rows))


class _Descent:
    """A forest laid out for the fewest NumPy calls a level. Node n has the exits 2n and 2n + 1.

    Many nodes test one column by equal ranks, so a row's rank is looked up once for all of them.
    """

    def __init__(self, forest: Forest) -> None:
        starts, table_of = np.unique(forest.table, return_inverse=True)
        first_equal: dict[bytes, int] = {}
        tables = starmap(slice, pairwise([*starts.tolist(), None]))
        shared = [
            first_equal.setdefault(forest.ranks[table].tobytes(), table.start) for table in tables
        ]
        pairs, tests = np.unique(
            np.array(shared)[table_of] << 32 | forest.column, return_inverse=True
        )
        self.tables, self.columns = np.divmod(pairs, 1 << 32)
        self.ranks = forest.ranks
        self.depth = forest.paths.nodes.shape[1]
        self.roots = 2 * forest.roots.astype(np.intp)[None]
        self.next_nodes = 2 * forest.children.astype(np.intp).ravel()
        self.tests = tests.repeat(2)
        self.thresholds = forest.threshold.repeat(2)

    def levels(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each row's node in each tree by its first exit, from the roots to the leaves."""
        ranks = self.ranks.take(self.tables + cells.take(self.columns, axis=1), mode="clip")
        row_starts = np.arange(0, ranks.size, ranks.shape[1])[:, None] if len(cells) > 1 else None
        nodes = self.roots.repeat(len(cells), axis=0)
        yield nodes
        for _ in range(self.depth):
            places = self.tests.take(nodes)
            if row_starts is not None:
                places += row_starts
            nodes = self.next_nodes.take(nodes + (ranks.take(places) > self.thresholds.take(nodes)))
            yield nodes
