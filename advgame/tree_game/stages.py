"""What the two ways to fit trees share: the rows as the attacker leaves them, and their loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from advgame.tree_game.attacker import Attacker, Response
from advgame.tree_game.game import TreeGame
from advgame.trees.forest import Forest

STAGES = 100
State = list[dict[str, np.ndarray]]


@dataclass(frozen=True)
class Copies:
    """Every row as it is, and then each row that adapts at each size of the ladder."""

    rows: np.ndarray
    weights: np.ndarray
    scores: np.ndarray
    response: Response


class Stages(ABC):
    """Fits a game's learner, one stage at a time. The same game and seed give the same trees.

    Attributes:
        count: The number of stages so far.
        scores: Those of the rows as they are, without their words.
    """

    def __init__(self, game: TreeGame, attacker: Attacker) -> None:
        self.game = game
        self.attacker = attacker
        self.count = 0
        positive_weight, negative_weight = (game.costs[rows].sum() for rows in (game.y, ~game.y))
        log_odds = np.log((1 + positive_weight) / (1 + negative_weight))
        self.bias = float(log_odds - game.offsets.mean())
        self.scores = np.full(len(game.y), self.bias)

    @abstractmethod
    def step(self) -> None:
        """Take one stage."""

    @abstractmethod
    def forest(self) -> Forest:
        """Return the model so far."""

    @abstractmethod
    def state(self) -> State:
        """Return what `resume_` needs."""

    @abstractmethod
    def resume_(self, state: State) -> None:
        """Go on from a `state`, in an instance that has taken no stage."""

    def loss(self) -> float:
        """Return the mean loss of a row, under the attacker's present response."""
        copies = self.copies(self.rng("measure"))
        margins = np.where(self.game.y[copies.rows], copies.scores, -copies.scores)
        return float(copies.weights @ np.logaddexp(0, -margins) / len(self.game.y))

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.game.seed, self.count, *purpose.encode()])

    def copies(self, rng: np.random.Generator) -> Copies:
        game = self.game
        adapting = self.attacker.rows
        n_sizes = len(game.ladder)
        response = self.attacker.respond(rng)
        attacked = self.scores[adapting] + game.attacked_offsets[:, adapting] + response.shifts
        unchanged_weights = game.costs * (1 - game.adapting_shares)
        attacked_weights = (game.costs * game.adapting_shares)[adapting] / n_sizes
        return Copies(
            rows=np.concatenate([np.arange(len(game.y)), np.tile(adapting, n_sizes)]),
            weights=np.append(unchanged_weights, np.tile(attacked_weights, n_sizes)),
            scores=np.append(self.scores + game.offsets, attacked),
            response=response,
        )

    def cells_of(self, copies: Copies, places: np.ndarray) -> np.ndarray:
        """Return the cells of the indexed copies."""
        n_rows = len(self.game.y)
        cells = self.game.cells[copies.rows[places]]
        is_attacked = places >= n_rows
        sizes, rows = np.divmod(places[is_attacked] - n_rows, max(1, len(self.attacker.rows)))
        cells[is_attacked] = self.attacker.attacked_cells(copies.response, sizes, rows)
        return cells
