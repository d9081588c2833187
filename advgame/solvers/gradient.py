"""The solver for any players."""

from typing import NamedTuple

from torch import Tensor

from advgame.linalg.box import Box
from advgame.linalg.search import slope_search
from advgame.solvers.first_order import FirstOrder


class _Trial(NamedTuple):
    position: Tensor
    gradient: Tensor
    move: Tensor
    error: float


class Gradient(FirstOrder):
    """Follows −F(w) = −∇θ+(w, a(w)), with Barzilai–Borwein step sizes and a search on the slope.

    It needs no function that falls at every step, which the Nash game may not have.
    """

    name = "gradient"
    kinds = ("nash", "minimax")
    patience = 100

    def step(self) -> bool:
        learner, adversary = self.game.learner, self.game.adversary
        here = _Trial(learner.action(), self.gradient, adversary.action(), 0.0)

        def evaluate(action: Tensor) -> _Trial:
            learner.play_(action)
            error = self.respond()
            return _Trial(action, learner.gradient(self.game.faced()), adversary.action(), error)

        # A step longer than the action itself would throw a network out of its basin.
        reach = max(1.0, float(here.position.norm())) / float(here.gradient.norm())
        rate = min(self.step_size, reach)
        direction = learner.project(here.position - rate * here.gradient) - here.position
        there, size = slope_search(evaluate, here, direction, Box()) or (here, 0.0)
        learner.play_(there.position)
        adversary.play_(there.move)
        if size == 0:
            return False
        step = there.position - here.position
        curvature = float(step @ (there.gradient - here.gradient))
        self.step_size = float(step @ step) / curvature if curvature > 0 else 4 * size * rate
        self.measure(there.error)
        return True
