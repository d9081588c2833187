"""The solver for any players."""

from dataclasses import dataclass, replace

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

    It needs no function that falls at every step, which the Nash game may not have. A learner with
    a search of its own steps towards what that finds.
    """

    name = "gradient"
    kind = None
    patience = 100

    def step(self) -> bool:
        learner = self.game.learner
        start = _Iterate(learner.action(), self.gradient, self.game.adversary.action())
        # A step longer than the action itself would throw a network out of its basin.
        longest = max(1.0, float(start.position.norm())) / (float(start.gradient.norm()) or 1.0)
        rate = min(self.step_size, longest)
        if learner.has_own_search:
            goal = self.learner_response.action
        else:
            goal = learner.proximal(start.position - rate * start.gradient, rate)
        accepted = self._search(start, goal)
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

    def _search(self, start: _Iterate, goal: Tensor) -> tuple[_Iterate, float] | None:
        """Go towards `goal`. A penalty with kinks counts by its secant, which lies above it."""
        learner = self.game.learner
        direction = goal - start.position
        rise = learner.nonsmooth_cost(goal) - learner.nonsmooth_cost(start.position)
        secant = direction * (rise / float(direction @ direction) if rise else 0.0)

        def tilted(iterate: _Iterate, sign: int = 1) -> _Iterate:
            return replace(iterate, gradient=iterate.gradient + sign * secant)

        accepted = slope_search(
            lambda action: tilted(self._evaluate(action)), tilted(start), direction, Box()
        )
        if accepted is None:
            return None
        end, size = accepted
        return tilted(end, sign=-1), size

    def _evaluate(self, action: Tensor) -> _Iterate:
        game = self.game
        game.learner.play_(action)
        error = self.respond()
        return _Iterate(action, game.learner.gradient(game.faced()), game.adversary.action(), error)

    def _play(self, iterate: _Iterate) -> None:
        self.game.learner.play_(iterate.position)
        self.game.adversary.play_(iterate.response)
