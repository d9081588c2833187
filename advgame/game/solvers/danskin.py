"""Algorithm 2 of the paper: gradient descent on the worst case."""

from advgame.game.linalg.search import halvings
from advgame.game.minimax import MINIMAX
from advgame.game.solvers.first_order import FirstOrder

MAX_HALVINGS = 60
SUFFICIENT_DECREASE = 1e-4  # ε, per unit of λ+


class Danskin(FirstOrder):
    """Descends P(w) = max over a of θ0(w, a), whose gradient is that of θ0 at the maximiser.

    The step size is the largest power of ½, up to twice the last, with
    P(w′) ≤ P(w) − ε ‖w′ − w‖², where w′ is the projected step. The paper tests θ0 with the
    adversary held still, which lets P rise. P has kinks where a row has two best moves, and this
    method stalls on them.
    """

    name = "danskin"
    kind = MINIMAX
    patience = 50

    def step(self) -> bool:
        learner = self.game.learner
        adversary = self.game.adversary
        origin = learner.action()
        old_response = adversary.action()
        worst_case = self._joint_cost()
        for size in halvings(min(1.0, 2 * self.step_size), MAX_HALVINGS):
            action = learner.proximal(origin - size * self.gradient, size)
            squared_length = float((action - origin).square().sum())
            target = worst_case - SUFFICIENT_DECREASE * learner.reg * squared_length
            learner.play_(action)
            # The old response bounds P from below, which rules out most sizes without a new one.
            if self._joint_cost() < target:
                adversary_error = self.respond()
                if self._joint_cost() < target:
                    self.step_size = size
                    self.measure(adversary_error)
                    return True
                adversary.play_(old_response)
        learner.play_(origin)
        return False

    def _joint_cost(self) -> float:
        return self.game.learner.cost(self.game.faced()).item() - self.game.effort()
