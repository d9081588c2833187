"""`learner.additive=true`: one function for each column, fitted by Adam on the worst case.

Boosting adds steps that answer one response each, which leaves a function rough. An attacker with
a short reach finds every dip. Here all steps stay adjustable, and their total size is penalised.
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from advgame.filter.trees.forest import NEVER_RIGHT, Forest
from advgame.methods.trees.game import TreeGame
from advgame.methods.trees.stages import Stages, State

NOISE = 1e-4
SHARED_DRAWS = 1
UPDATES_PER_STAGE = 10
HALF_RATE_UPDATES = 100  # the rate falls as 1 / (1 + updates / this)
MOMENTUM = 0.9
VARIANCE_MEMORY = 0.99
TINY = 1e-9


class AdditiveFit(Stages):
    """A parameter is the rise from one bin to the next, or the value of "missing" or of a level."""

    def __init__(self, game: TreeGame, max_steps: int | None = None) -> None:
        super().__init__(game, NOISE, SHARED_DRAWS, max_steps)
        self.starts = np.append(0, game.grid.n_cells.cumsum())
        self.parameters = np.zeros(self.starts[-1] + 1)  # the last is added to every score
        self.mean_gradient = np.zeros_like(self.parameters)
        self.mean_square = np.zeros_like(self.parameters)

    def step(self) -> None:
        rng = self.rng("respond")
        growth = self.game.growth
        first_update = self.count * UPDATES_PER_STAGE + 1
        for update in range(first_update, first_update + UPDATES_PER_STAGE):
            gradient = self._gradient(rng)
            self.mean_gradient += (1 - MOMENTUM) * (gradient - self.mean_gradient)
            self.mean_square += (1 - VARIANCE_MEMORY) * (gradient**2 - self.mean_square)
            spread = np.sqrt(self.mean_square / (1 - VARIANCE_MEMORY**update))
            direction = self.mean_gradient / (1 - MOMENTUM**update) / (spread + TINY)
            self.parameters -= (
                self._rates * growth.rate / (1 + update / HALF_RATE_UPDATES) * direction
            )
        self.count += 1

    def forest(self) -> Forest:
        trees = [_tree(column, table) for column, table in enumerate(self._tables())]
        return Forest.joined([Forest.constant(self.bias + self.parameters[-1]), *trees])

    def arrays(self) -> State:
        names = ("parameters", "mean_gradient", "mean_square", "count")
        return [{name: np.array(getattr(self, name)) for name in names}]

    def resume(self, state: State) -> None:
        [arrays] = state
        vars(self).update(arrays | {"count": int(arrays["count"])})

    def loss(self) -> float:
        self._respond(self.rng("measure"))
        return super().loss()

    @property
    def _rates(self) -> np.ndarray:
        """Rises add up along a column, so each of many moves less."""
        rates = np.ones(len(self.parameters))
        for start, end in pairwise(self.starts[: self.game.grid.n_numbers + 1]):
            rates[start : end - 1] = 1 / np.sqrt(end - start - 1)
        return rates

    def _tables(self) -> list[np.ndarray]:
        """Return each column's value in each cell. The bins' values have the mean 0."""
        tables = [self.parameters[start:end].copy() for start, end in pairwise(self.starts)]
        for table in tables[: self.game.grid.n_numbers]:
            table[:-1] = table[:-1].cumsum()
            table[:-1] -= table[:-1].mean()
        return tables

    def _respond(self, rng: np.random.Generator) -> None:
        tables = self._tables()
        by_column = np.concatenate(tables).take(self.starts[:-1] + self.game.cells)
        self.scores = self.bias + self.parameters[-1] + by_column.sum(axis=1)
        self.attacker.observe_tables(tables, rng)

    def _gradient(self, rng: np.random.Generator) -> np.ndarray:
        game = self.game
        self._respond(rng)
        copies = self.copies(rng)
        places = np.flatnonzero(copies.weights)
        errors = copies.weights[places] * (
            expit(copies.scores[places]) - game.y[copies.rows[places]]
        )
        cells = self.starts[:-1] + self.cells_of(copies, places, np.arange(game.grid.n_columns))
        gradient = np.bincount(cells.ravel(), errors.repeat(cells.shape[1]), self.starts[-1])
        for start, end in pairwise(self.starts[: game.grid.n_numbers + 1]):
            by_bin = gradient[start : end - 1]  # the chain rule, through `_tables`
            by_bin[:] = (by_bin - by_bin.mean())[::-1].cumsum()[::-1]
        penalty = game.growth.reg * np.sign(self.parameters[:-1])
        return np.append(gradient + penalty, errors.sum())


def _tree(column: int, table: np.ndarray) -> Forest:
    """Return a balanced tree with a leaf for each cell. Node k has the children 2k + 1, 2k + 2."""
    depth = (len(table) - 1).bit_length()
    n_splits = 2**depth - 1
    nodes = np.arange(2 * n_splits + 1)
    is_leaf = nodes >= n_splits
    value = np.pad(table, (n_splits, 2**depth - len(table)), mode="edge")
    for node in reversed(range(n_splits)):
        value[node] = value[2 * node + 1 : 2 * node + 3].mean()
    # Each level tests one bit of the cell, from the highest down.
    bits = np.arange(len(table)) >> np.arange(depth)[::-1, None] & 1
    levels = np.log2(nodes + 1).astype(int)
    return Forest(
        roots=np.zeros(1, np.int32),
        column=np.full(len(nodes), column, np.int32),
        table=np.where(is_leaf, 0, levels * len(table)).astype(np.int32),
        threshold=np.where(is_leaf, NEVER_RIGHT, 0).astype(np.uint8),
        children=np.where(is_leaf[:, None], nodes[:, None], 2 * nodes[:, None] + [1, 2]).astype(
            np.int32
        ),
        value=value,
        ranks=bits.ravel().astype(np.uint8),
    )
