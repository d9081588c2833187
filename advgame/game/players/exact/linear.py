"""The linear learner's cost and best response, without autograd."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.linalg.box import Box
from advgame.game.linalg.operator import Bordered, Operator
from advgame.game.linalg.search import slope_search
from advgame.game.linalg.system import Gram, NewtonSystem, significant_rows
from advgame.game.margin_loss import MarginLoss
from advgame.game.players.batch import Batch
from advgame.game.players.player import Response

MAX_NEWTON_STEPS = 100
NEWTON_RTOL = 0.15  # of the linear system in each step


@dataclass(frozen=True)
class LearnerCost:
    """θ+ at the action `position`, with its gradient, and c+ ℓ″ for the rows of each batch."""

    position: Tensor
    value: float
    gradient: Tensor
    curvatures: list[Tensor]


@dataclass(frozen=True)
class LinearOracle:
    """θ+ = Σ c+ ℓ(y × score) + `reg`/2 ‖action‖² over a `box`, which is strongly convex.

    An action is the weights followed by the bias, and the score is w·x + `constant` × bias.
    """

    loss: MarginLoss
    reg: float
    constant: float
    box: Box

    def with_constant(self, x: Operator, row_factors: Tensor) -> Operator:
        """Append the constant feature to rows, each of which has been scaled by its factor."""
        return Bordered(x, self.constant * row_factors)

    def margins(self, action: Tensor, batch: Batch) -> Tensor:
        """Return y × score for each row."""
        return batch.y * (batch.x.matvec(action[:-1]) + self.constant * action[-1])

    def evaluate(
        self, action: Tensor, batches: Sequence[Batch], losses: Sequence[MarginLoss] | None = None
    ) -> LearnerCost:
        """Return θ+ and its derivatives. `losses`, one a batch, stand in for the learner's."""
        if losses is None:
            losses = [self.loss] * len(batches)
        value = action.new_zeros(())
        gradient = torch.zeros_like(action)
        curvatures = []
        for batch, loss in zip(batches, losses, strict=True):
            rows = self.with_constant(batch.x, torch.ones_like(batch.y))
            margins = self.margins(action, batch)
            slope, curvature = loss.derivatives(margins)
            value += batch.learner_costs @ loss.value(margins)
            gradient -= rows.rmatvec(batch.learner_costs * batch.y * slope)
            curvatures.append(batch.learner_costs * curvature)
        reduce = batches[0].reduce
        value = reduce(value) + self.reg / 2 * (action @ action)
        gradient = reduce(gradient).add_(action, alpha=self.reg)
        return LearnerCost(action, value.item(), gradient, curvatures)

    def hessian_term(self, batch: Batch, curvatures: Tensor) -> Gram:
        """Return a batch's part of the Hessian of θ+, less the rows that hardly count."""
        x = batch.x
        rows = significant_rows(curvatures * (x.row_squares + 1), self.reg)
        if rows is not None:
            x = x.take(rows)
            curvatures = curvatures[rows]
        return Gram(self.with_constant(x, torch.ones_like(curvatures)), curvatures)

    def regret_bound(self, action: Tensor, gradient: Tensor) -> float:
        """Return the most that θ+ can fall from `action`, by strong convexity."""
        return self.box.suboptimality(action, gradient, self.reg)

    def best_response(self, start: Tensor, batches: Sequence[Batch], tol: float) -> Response:
        """Minimise θ+ by Newton's method, until its relative error is at most `tol`."""

        def evaluate(action: Tensor) -> LearnerCost:
            return self.evaluate(action, batches)

        cost = evaluate(self.box.project(start))
        for _ in range(MAX_NEWTON_STEPS):
            if self.regret_bound(cost.position, cost.gradient) <= tol * max(1.0, cost.value):
                break
            accepted = slope_search(evaluate, cost, self._newton_step(cost, batches), self.box)
            if accepted is None:
                break
            cost, _ = accepted
        return Response(cost.position, cost.value, self.regret_bound(cost.position, cost.gradient))

    def _newton_step(self, cost: LearnerCost, batches: Sequence[Batch]) -> Tensor:
        diagonal = torch.full_like(cost.position, self.reg)
        terms = map(self.hessian_term, batches, cost.curvatures)
        hessian = NewtonSystem(diagonal, [*terms], batches[0].reduce)
        return hessian.newton_step(cost.position, cost.gradient, self.box, NEWTON_RTOL)
