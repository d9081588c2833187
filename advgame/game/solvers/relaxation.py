"""Algorithm 1 of the paper: relaxation on the Nikaido–Isoda value function."""

from advgame.game.certificate import Certificate
from advgame.game.linalg.search import halvings
from advgame.game.nash import NASH
from advgame.game.solvers.solver import Solver, SolverState

MAX_HALVINGS = 8
SUFFICIENT_DECREASE = 1e-4  # ε, as a fraction of the largest that could be met


def value_function(weights: tuple[float, float], certificate: Certificate) -> float:
    """Return V = r × the learner's regret + (1 − r) × the adversary's, for weights (r, 1 − r)."""
    learner_weight, adversary_weight = weights
    return (
        learner_weight * certificate.learner_regret
        + adversary_weight * certificate.adversary_regret
    )


class Relaxation(Solver):
    """Steps from the actions u towards both best responses b at once: u ← u + t d, with d = b − u.

    t is the largest power of ½ with V(u + t d) ≤ V(u) − ε ‖t d‖². Against a cheap adversary d
    can point uphill, and then there is no such t.
    """

    name = "relaxation"
    kind = NASH
    patience = 10

    def start(self, state: SolverState | None = None) -> None:
        self.weights = self.game.kind.regret_weights(self.game)
        self.responses = self.certifier.best_responses()
        self.certificate = self.responses.certificate

    def step(self) -> bool:
        learner = self.game.learner
        adversary = self.game.adversary
        learner_origin = learner.action()
        adversary_origin = adversary.action()
        learner_direction = self.responses.learner_action - learner_origin
        adversary_direction = self.responses.adversary_action - adversary_origin
        # Each process holds the whole learner, and only its own rows' part of the adversary.
        squared_length = float(
            learner_direction @ learner_direction
            + self.game.movable.reduce(adversary_direction @ adversary_direction)
        )
        value = value_function(self.weights, self.certificate)
        epsilon = self._epsilon()
        for size in halvings(1.0, MAX_HALVINGS):
            learner.play_(learner_origin + size * learner_direction)
            adversary.play_(adversary_origin + size * adversary_direction)
            responses = self.certifier.best_responses()
            target = value - epsilon * size**2 * squared_length
            if value_function(self.weights, responses.certificate) < target:
                self.responses = responses
                self.certificate = responses.certificate
                self.step_size = size
                return True
        learner.play_(learner_origin)
        adversary.play_(adversary_origin)
        return False

    def _epsilon(self) -> float:
        """V is at least r λ/2 ‖d‖² for each player, which sets the scale of ε."""
        learner_weight, adversary_weight = self.weights
        return SUFFICIENT_DECREASE * min(
            learner_weight * self.game.learner.reg, adversary_weight * self.game.adversary.reg
        )
