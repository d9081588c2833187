"""What the solvers share that move the learner by gradients, while the adversary keeps up."""

from advgame.game.certificate import Measurement
from advgame.game.solvers.solver import Solver, SolverState

FIRST_STEP_SIZE = 0.5


class FirstOrder(Solver):
    """Between steps the adversary plays its best response, and `gradient` is that of θ+ there.

    A learner with a search of its own is measured by that, and `learner_response` is what it found.
    """

    def start(self, state: SolverState | None = None) -> None:
        self.step_size = FIRST_STEP_SIZE if state is None else state["step_size"]
        if state is not None and not self.certifier.is_exact:
            # One more local search would move the adversary further than in an unbroken run. So
            # it is left out, unless the run would otherwise end on an action from a checkpoint.
            self.measure(adversary_error=0.0)
            if self.certificate.gap > self.tol:
                return
        self.measure(self.respond())

    def state(self) -> SolverState:
        return {"step_size": self.step_size}

    def respond(self) -> float:
        """Let the adversary play its best response, and return the bound on that one's error."""
        response = self.certifier.adversary_response()
        self.game.adversary.play_(response.action)
        return response.error

    def measure(self, adversary_error: float) -> None:
        """Take the gradient and the certificate, just after the adversary has responded."""
        game = self.game
        self.gradient = game.learner.gradient(game.faced())
        learner_cost, adversary_cost = game.costs()
        if game.learner.has_own_search:
            self.learner_response = self.certifier.learner_response(game.faced())
            learner_regret = self.learner_response.regret(learner_cost)
        else:
            learner_regret = game.learner.regret_from(self.gradient)
        measurement = Measurement(
            learner_cost=learner_cost,
            adversary_cost=adversary_cost,
            learner_regret=learner_regret,
            adversary_regret=adversary_error,
            effort=game.effort(),
        )
        self.certificate = self.certifier.certificate(measurement)
