"""The attacker in training. It keeps each row's best change of each column from stage to stage."""

from dataclasses import dataclass

import numpy as np

from advgame.filter.trees.compiled import arrays_of
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.reach import reaches, value_at
from advgame.methods.trees import kernels
from advgame.methods.trees.game import TreeGame

NOISE_ROWS = 257  # so many rows of noise are drawn, and then repeated


@dataclass(frozen=True)
class Changes:
    """What an attacker does at each size. Only it reads the first two fields.

    Attributes:
        bought: rows × the columns at `places`: the least budget that buys each change.
        shifts: sizes × rows: what that adds to the scores.
    """

    places: np.ndarray
    bought: np.ndarray
    shifts: np.ndarray


class Attacker:
    """Plays the `rows` that adapt. A positive row lowers its score, and a negative one raises it.

    It misjudges each change by up to `noise`. Trees are flat in many places, where all rows would
    otherwise pick the same one of several good changes, and the learner would answer only that.
    """

    def __init__(self, game: TreeGame, noise: float, shared_draws: int) -> None:
        self.game = game
        self.noise = noise
        self.shared_draws = shared_draws  # of the noise, where all rows have one profile
        self.rows = np.flatnonzero(game.adapting_shares > 0)
        self.cells = game.cells[self.rows]
        self.signs = np.where(game.y[self.rows], 1.0, -1.0)
        moves = game.exposed_moves
        self.columns = np.array(list(moves), int)
        self.places = np.full(game.grid.n_columns, -1)
        self.places[self.columns] = np.arange(len(moves))
        self.prices = np.array([move.price for move in moves.values()], float)
        self.budgets = np.array(game.budgets, float)
        self.reaches = reaches(game.grid, game.values[self.rows], moves)
        self.profiles: dict[int, np.ndarray] = {}  # by place, once a tree has tested the column
        self.best_cells = np.ascontiguousarray(self.cells[:, self.columns])
        self.gains = np.zeros(self.best_cells.shape, np.float32)

    def observe(self, trees: Forest, rng: np.random.Generator) -> None:
        """Take in a stage's trees, and choose again in the columns that they test."""
        places = np.unique(self.places[trees.column[~trees.is_leaf]])
        for place in places[places >= 0].tolist():
            column = int(self.columns[place])
            profile = self.profiles.get(place)
            if profile is None:
                n_rows = 1 if self.game.constraints.stands_alone(column) else len(self.rows)
                profile = np.zeros((n_rows, self.game.grid.n_cells[column]), np.float32)
            kernels.add_profiles(arrays_of(trees), column, self.cells, profile)
            self._choose_cells(place, profile, rng)

    def observe_tables(self, tables: list[np.ndarray], rng: np.random.Generator) -> None:
        """Take in a whole additive model: each column's value in each of its cells."""
        for place, column in enumerate(self.columns):
            self._choose_cells(place, tables[column][None].astype(np.float32), rng)

    def _choose_cells(self, place: int, profile: np.ndarray, rng: np.random.Generator) -> None:
        """Choose each row's best cell in one column. `profile` is rows, or 1, × its cells."""
        self.profiles[place] = profile
        reach = self.reaches[place]
        n_draws = self.shared_draws if len(profile) == 1 else NOISE_ROWS
        noise = self.noise * rng.random((n_draws, profile.shape[1]), np.float32)
        best = kernels.best_cells(profile, self.signs, reach.allowed, reach.kinds, noise)
        self.best_cells[:, place] = best
        unchanged_scores = value_at(profile, self.cells[:, reach.column])
        self.gains[:, place] = self.signs * (unchanged_scores - value_at(profile, best))

    def respond(self, rng: np.random.Generator) -> Changes:
        """Return the best changes at each budget."""
        tested = np.array(sorted(self.profiles), int)
        needed, gains = kernels.chosen_changes(
            self.gains, tested, self.prices, self.budgets, self.noise, rng
        )
        return Changes(tested, needed, -self.signs * gains)

    def attacked_cells(
        self, response: Changes, rows: np.ndarray, sizes: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return some cells of the game's rows, each under attack at its size, or for −1 as is."""
        budgets = np.where(sizes >= 0, self.budgets.take(sizes, mode="clip"), 0)
        cells = kernels.taken(self.game.cells, rows, columns)
        places, *indices = np.intersect1d(
            self.places[columns], response.places, return_indices=True
        )
        changes = np.column_stack([*indices, places])
        own_rows = self.rows.searchsorted(rows)
        kernels.make_changes(cells, own_rows, budgets, changes, response.bought, self.best_cells)
        return cells
