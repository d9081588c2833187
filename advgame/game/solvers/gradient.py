"""The solver for any players."""

from dataclasses import dataclass

from torch import Tensor

from advgame.game.linalg.box import Box
from advgame.game.linalg.search import slope_search
from advgame.game.solvers.first_order import FirstOrder

GROWTH = 4  # of the step size, where the cost curves downwards and suggests none


@dataclass(frozen=True)
class _Iterate:
    """An action of the learner, the adversary's response to it, and the gradient of θ+ there."""

    position: Tensor
    gradient: Tensor
    response: Tensor
    response_error: float = 0.0


class Gradient(FirstOrder):
    """Follows −F(w) = −∇θ+(w, a(w)), with Barzilai–Borwein step sizes and a search on the slope.

    It needs no function that falls at every step, which the Nash game may not have.
    """

    name = "gradient"
    kind = None
    patience = 100

    def step(self) -> bool:
        learner = self.game.learner
        start = _Iterate(learner.action(), self.gradient, self.game.adversary.action())
        # A step longer than the action itself would throw a network out of its basin.
        longest = max(1.0, float(start.position.norm())) / float(start.gradient.norm())
        rate = min(self.step_size, longest)
        direction = learner.project(start.position - rate * start.gradient) - start.position
        accepted = slope_search(self._evaluate, start, direction, Box())
        if accepted is None:
            self._play(start)
            return False
        end, size = accepted
        self._play(end)
        step = end.position - start.position
        curvature = float(step @ (end.gradient - start.gradient))
        self.step_size = float(step @ step) / curvature if curvature > 0 else GROWTH * size * rate
        self.measure(end.response_error)
        return True

    def _evaluate(self, action: Tensor) -> _Iterate:
        game = self.game
        game.learner.play_(action)
        error = self.respond()
        return _Iterate(action, game.learner.gradient(game.faced()), game.adversary.action(), error)

    def _play(self, iterate: _Iterate) -> None:
        self.game.learner.play_(iterate.position)
        self.game.adversary.play_(iterate.response)
