"""The solver of the Stackelberg game."""

import copy
import math

import torch

from advgame.game.certificate import Measurement
from advgame.game.certifier import FINAL_TOL_FRACTION
from advgame.game.game import Game
from advgame.game.nash import NASH
from advgame.game.solvers.nash_newton import NashNewton
from advgame.game.solvers.solver import Solver, SolverState
from advgame.game.stackelberg import STACKELBERG, leader_of

MAX_NASH_STEPS = 500


class LeaderDescent(Solver):
    """Lowers the leader's cost by L-BFGS-B, from the Nash weights or from cheaper ones.

    No step raises the cost, so it never exceeds that of the Nash weights. The learner's regret is
    an estimate: the less of what its gradient promises, and of what the last step has saved.
    """

    name = "lbfgs"
    kind = STACKELBERG
    patience = 100

    def __init__(self, game: Game, tol: float) -> None:
        super().__init__(game, tol)
        self.leader = leader_of(game)

    @classmethod
    def unmet_need(cls, game: Game) -> str | None:
        leader_of(game)  # no other solver could take this game, so its refusal is final
        return None

    def start(self, state: SolverState | None = None) -> None:
        if state is None:
            starts = (self.game.learner.action(), self._nash_action())
            self.game.learner.play_(min(starts, key=lambda start: self.leader.evaluate(start)[0]))
        self.last_saving = math.inf if state is None else state["last_saving"]
        self._measure()

    def state(self) -> SolverState:
        return {"last_saving": self.last_saving}

    def step(self) -> bool:
        start = self.game.learner.action()
        improved = self.leader.search(start)
        self.last_saving = self.cost - improved.cost
        self.step_size = float((improved.action - start).norm())
        self.game.learner.play_(improved.action)
        self._measure()
        return True

    def _nash_action(self) -> torch.Tensor:
        """Solve the game of the same players who move at once. As there, it starts from zero."""
        simultaneous = copy.copy(self.game)
        simultaneous.kind = NASH
        learner = simultaneous.learner
        learner.play_(learner.project(torch.zeros_like(learner.action())))
        solver = NashNewton(simultaneous, min(self.tol, NASH.default_tol))
        solver.start()
        for _ in range(MAX_NASH_STEPS):
            if solver.certificate.converged or not solver.step():
                break
        return learner.action()

    def _measure(self) -> None:
        game = self.game
        action = game.learner.action()
        reply = self.certifier.adversary_response(FINAL_TOL_FRACTION)
        game.adversary.play_(reply.action)
        self.cost, gradient = self.leader.evaluate(action)
        promised = self.leader.follower.learner.regret_bound(action, gradient)
        measurement = Measurement(
            learner_cost=self.cost,
            adversary_cost=reply.cost,
            learner_regret=min(promised, self.last_saving),
            adversary_regret=reply.error,
            effort=game.effort(),
        )
        self.certificate = self.certifier.certificate(measurement)
