"""The best response of a perturbation in a box to a linear learner."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from torch import Tensor

from advgame.game.margin_loss import MarginLoss
from advgame.game.players.batch import Batch
from advgame.game.players.exact.branch_and_bound import global_minimum
from advgame.game.players.exact.linear import LinearOracle
from advgame.game.players.exact.response import ResponseProblem
from advgame.game.players.player import Response

if TYPE_CHECKING:
    from advgame.game.players.binding import Binding


@dataclass(frozen=True)
class PathOracle:
    """Reduces each row's best response to one number: how far to go along its `Path`."""

    binding: "Binding"
    rows: Batch
    learner: LinearOracle
    loss: MarginLoss
    antagonistic: bool
    reg: float

    def problem(self, learner_action: Tensor) -> ResponseProblem:
        """Return what the rows minimise if the learner plays `learner_action`."""
        return ResponseProblem(
            path=self.binding.path(learner_action[:-1]),
            clean_margins=self.learner.margins(learner_action, self.rows),
            kappa=self.rows.adversary_costs / self.reg,
            loss=self.loss,
            antagonistic=self.antagonistic,
        )

    def best_response(self, learner_action: Tensor, tol: float) -> Response:
        """Return the best action, and a bound on its error of about `tol` or less."""
        problem = self.problem(learner_action)
        row_weights = self.rows.cost_scales * self.rows.adversary_costs
        move = problem.local_minimum()
        if self.antagonistic:
            slack = tol / max(1.0, self.rows.total(row_weights).item())
            minimum = global_minimum(problem, move, problem.cost(move), slack)
            move = problem.local_minimum(minimum.t)
            errors = (problem.cost(move) - minimum.lower_bounds).clamp(min=0)
        else:
            errors = problem.convex_error(move)
        return Response(
            action=self.binding.action_of(move),
            cost=self.rows.total(row_weights * problem.cost(move)).item(),
            error=self.rows.total(row_weights * errors).item(),
        )
