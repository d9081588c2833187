"""Algorithm 1 of the paper: relaxation on the Nikaido–Isoda value function."""

import math
from typing import Any

from advgame.game.certificate import Certificate
from advgame.game.game import Game
from advgame.linalg.search import halvings
from advgame.solvers.solver import Solver

MAX_HALVINGS = 8
SUFFICIENT = 1e-4


def player_weights(game: Game) -> tuple[float, float]:
    """Return r and 1 − r, with r in the middle of the interval of the paper's Inequality 11.

    With b = −Σ c+ c− / 4, which is the paper's −n/4 for unit cost factors, that interval has the
    length λ+² / ((λ+ + λ−) λ+ − 2b + 2 √(b² − λ+ λ− b)). This form is free of cancellation.
    """
    plus, minus = game.learner.reg, game.adversary.reg
    b = -game.coupling(game.fixed) - game.coupling(game.movable)
    length = plus**2 / ((plus + minus) * plus - 2 * b + 2 * math.sqrt(b * b - plus * minus * b))
    return 1 - length / 2, length / 2


def value_function(weights: tuple[float, float], certificate: Certificate) -> float:
    """Return V = r × the learner's regret + (1 − r) × the adversary's."""
    return weights[0] * certificate.learner_regret + weights[1] * certificate.adversary_regret


class Relaxation(Solver):
    """Steps from a towards both best responses b at once: a ← a + t (b − a).

    t is the largest power of ½ with V(a + t d) ≤ V(a) − ε ‖t d‖². Against a cheap adversary d
    can point uphill, and then there is no such t.
    """

    name = "relaxation"
    kinds = ("nash",)
    patience = 10

    def start(self, state: dict[str, Any] | None = None) -> None:
        self.weights = player_weights(self.game)
        self.responses, self.certificate = self.game.survey(self.tol)

    def step(self) -> bool:
        players = (self.game.learner, self.game.adversary)
        origins = [player.action() for player in players]
        directions = [b - a for a, b in zip(origins, self.responses, strict=True)]
        own, other = (d @ d for d in directions)
        length = float(own + self.game.movable.reduce(other))
        # V is at least r λ/2 ‖d‖² for each player, so a larger ε could never be met.
        epsilon = SUFFICIENT * min(r * p.reg for r, p in zip(self.weights, players, strict=True))
        value = value_function(self.weights, self.certificate)
        for size in halvings(1.0, MAX_HALVINGS):
            for player, origin, direction in zip(players, origins, directions, strict=True):
                player.play_(origin + size * direction)
            survey = self.game.survey(self.tol)
            if (
                value_function(self.weights, survey.certificate)
                < value - epsilon * size**2 * length
            ):
                self.responses, self.certificate = survey
                self.step_size = size
                return True
        for player, origin in zip(players, origins, strict=True):
            player.play_(origin)
        return False
