"""The attacker's best response to the trees so far, kept up to date from stage to stage."""

from dataclasses import dataclass

import numpy as np

from advgame.attacks.selection import affordable_shares
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.profile import ColumnProfile
from advgame.filter.trees.reach import reaches, value_at
from advgame.methods.trees.game import TreeGame

NOISE_ROWS = 257  # so many rows of noise are drawn, and then repeated


@dataclass(frozen=True)
class Changes:
    """`is_changed` is sizes × rows × movable columns, and `shifts` what that adds to the scores."""

    is_changed: np.ndarray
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
        self._rows_by_sign = {int(s): np.flatnonzero(self.signs == s) for s in set(self.signs)}
        moves = game.exposed_moves
        self.columns = np.array(list(moves), int)
        self.prices = np.array([move.price for move in moves.values()])
        self.reaches = reaches(game.grid, game.values[self.rows], moves)
        self.profiles = [np.zeros((1, game.grid.n_cells[column]), np.float32) for column in moves]
        self.best_cells = np.asfortranarray(self.cells[:, self.columns])
        self.gains = np.zeros(self.best_cells.shape, order="F")

    def observe(self, trees: Forest, rng: np.random.Generator) -> None:
        """Take in a stage's trees, and choose again in the columns that they test."""
        tested = set(trees.column[~trees.is_leaf].tolist())
        for place, reach in enumerate(self.reaches):
            if reach.column in tested:
                added = ColumnProfile.of(trees, reach.column, self.profiles[place].shape[1]).at(
                    self.cells
                )
                self.choose_cells(place, self.profiles[place] + added.astype(np.float32), rng)

    def respond(self, rng: np.random.Generator) -> Changes:
        """Return the best changes at each budget."""
        noisy_gains = self.gains + self.noise * rng.random(self.gains.shape)
        is_changed = np.zeros((len(self.game.budgets), *self.gains.shape), bool)
        for size, budget in enumerate(self.game.budgets):
            if budget > 0:
                is_changed[size] = affordable_shares(noisy_gains, self.prices, budget) == 1
        return Changes(is_changed, -self.signs * (is_changed * self.gains).sum(axis=2))

    def attacked_cells(self, response: Changes, sizes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the cells of some of its rows, each at a size of the ladder."""
        cells = self.cells[rows]
        is_changed = response.is_changed[sizes, rows]
        cells[:, self.columns] = np.where(is_changed, self.best_cells[rows], cells[:, self.columns])
        return cells

    def choose_cells(self, place: int, profile: np.ndarray, rng: np.random.Generator) -> None:
        """Choose each row's best cell in one of its columns, under a new `ColumnProfile.at`."""
        self.profiles[place] = profile
        reach = self.reaches[place]
        n_cells = profile.shape[1]
        for sign, rows in self._rows_by_sign.items():
            if len(profile) == 1:
                draws = self.noise * rng.random((self.shared_draws, 1, n_cells), np.float32)
                for draw, noise in enumerate(draws):
                    some = rows[draw :: self.shared_draws]
                    self.best_cells[some, place] = reach.rows(some).lowest(sign * profile + noise)
            else:
                draws = self.noise * rng.random((NOISE_ROWS, n_cells), np.float32)
                noisy = np.resize(draws, (len(rows), n_cells)) + sign * profile[rows]
                self.best_cells[rows, place] = reach.rows(rows).lowest(noisy)
        own = value_at(profile, self.cells[:, reach.column])
        self.gains[:, place] = self.signs * (own - value_at(profile, self.best_cells[:, place]))
