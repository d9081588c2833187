"""What the solvers share that move the learner by gradients, while the adversary keeps up."""

from typing import Any

from advgame.solvers.solver import Solver


class FirstOrder(Solver):
    """Between steps the adversary plays its best response, and `gradient` is that of θ+ there."""

    def start(self, state: dict[str, Any] | None = None) -> None:
        self.step_size = 0.5 if state is None else state["step_size"]
        self.measure(self.respond() if state is None else state["error"])

    def state(self) -> dict[str, Any]:
        return {"step_size": self.step_size, "error": self.certificate.adversary_regret}

    def respond(self) -> float:
        """Let the adversary play its best response, and return the bound on that one's error."""
        response = self.game.adversary_response(self.tol)
        self.game.adversary.play_(response.action)
        return response.error

    def measure(self, error: float) -> None:
        """Take the gradient and the certificate at the present actions."""
        game = self.game
        self.gradient = game.learner.gradient(game.faced())
        regrets = (game.learner.excess(game.learner.action(), self.gradient), error)
        self.certificate = game.certificate(self.tol, game.costs(), regrets, game.effort())
