"""The solver for games in which a best response jumps, as that of an L1 attacker does."""

from typing import NamedTuple

import torch
from torch import Tensor

from advgame.game.game import Game
from advgame.game.linalg.search import halvings
from advgame.game.players.perturbation import PerturbationAdversary
from advgame.game.solvers.solver import Solver, SolverState

ITERATIONS = 30  # in a step, after which both regrets are measured
MAX_HALVINGS = 40
GROWTH = 1.1  # of the step size, after each iteration
MAX_STEP_SIZE = 1e6  # where nothing moves, any size passes
CONTRACTION = 0.9


class _Point(NamedTuple):
    """Both players' actions, and the gradient of each one's own cost there."""

    actions: tuple[Tensor, ...]
    gradients: tuple[Tensor, ...]


class Extragradient(Solver):
    """Both players look ahead by a proximal gradient step, and then follow the gradients there.

    At an equilibrium the adversary may be indifferent between many actions, of which only one
    keeps the learner in place. Small steps find that one, where best responses swing past it.
    """

    name = "extragradient"
    kind = None
    patience = 100

    @classmethod
    def unmet_need(cls, game: Game) -> str | None:
        if game.learner.has_own_search or game.adversary.has_own_search:
            return "it takes gradient steps, and a player has a best_response of its own"
        if not game.adversary.is_differentiable or game.is_shared:
            return "it needs an adversary with gradients, and all rows in one process"
        return super().unmet_need(game)

    def start(self, state: SolverState | None = None) -> None:
        game = self.game
        self.players = (game.learner, game.adversary)
        self.rows = game.movable.unscaled()
        # A parameter that many rows share has so many times the curvature of one row's own.
        n_rows = game.fixed.count() + game.movable.count()
        adversary = game.adversary
        is_per_row = isinstance(adversary, PerturbationAdversary) and adversary.moves_rows_apart
        self.rates = (1 / n_rows, 1.0 if is_per_row else 1 / n_rows)
        self.step_size = 1.0 if state is None else state["step_size"]
        self.certificate = self.certifier.best_responses().certificate

    def state(self) -> SolverState:
        return {"step_size": self.step_size}

    def step(self) -> bool:
        origin = self._evaluate(tuple(player.action() for player in self.players))
        point = origin
        for _ in range(ITERATIONS):
            ahead = self._look_ahead(point)
            if ahead is None:
                self._evaluate(origin.actions)
                return False
            point = self._evaluate(self._moved(point, ahead.gradients))
        self.certificate = self.certifier.best_responses().certificate
        return True

    def _look_ahead(self, point: _Point) -> _Point | None:
        for size in halvings(min(GROWTH * self.step_size, MAX_STEP_SIZE), MAX_HALVINGS):
            self.step_size = size
            ahead = self._evaluate(self._moved(point, point.gradients))
            moved = turned = 0.0
            for player, rate in enumerate(self.rates):
                moved += torch.dist(ahead.actions[player], point.actions[player]).item() ** 2 / rate
                turned += (
                    torch.dist(ahead.gradients[player], point.gradients[player]).item() ** 2 * rate
                )
            # Khobotov: t ‖F(z′) − F(z)‖ ≤ c ‖z′ − z‖, in the norms that the rates give
            if size**2 * turned <= CONTRACTION**2 * moved:
                return ahead
        return None

    def _moved(self, point: _Point, gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        sizes = (self.step_size * rate for rate in self.rates)
        steps = zip(self.players, point.actions, gradients, sizes, strict=True)
        return tuple(
            player.proximal(action - size * gradient, size)
            for player, action, gradient, size in steps
        )

    def _evaluate(self, actions: tuple[Tensor, ...]) -> _Point:
        learner, adversary = self.players
        learner.play_(actions[0])
        adversary.play_(actions[1])
        _, adversary_gradient = adversary.differentiate(lambda: adversary.cost(learner, self.rows))
        return _Point(actions, (learner.gradient(self.game.faced()), adversary_gradient))
