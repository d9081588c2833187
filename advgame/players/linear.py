"""The linear learner, whose cost is strongly convex."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from advgame.errors import InputError
from advgame.linalg.box import Box
from advgame.linalg.operator import Bordered, Operator
from advgame.linalg.search import slope_search
from advgame.linalg.system import Gram, NewtonSystem, significant_rows
from advgame.losses import ConvexLoss, Loss
from advgame.players.batch import Batch
from advgame.players.learner import Learner
from advgame.players.player import Response

MAX_NEWTON_STEPS = 100


class Fit(NamedTuple):
    """θ+ at an action (`position`), its gradient (`field`), and the rows' part of its Hessian."""

    position: Tensor
    gradient: Tensor
    cost: float
    curvatures: list[Tensor]


class LinearLearner(Learner):
    """Scores a row as weight·x + bias. Its action is the weights followed by the bias.

    The bias is the weight of a constant feature that the adversary cannot touch. It is
    regularised like the others, which keeps the cost strongly convex, but it is never bounded.
    """

    def __init__(
        self,
        n_features: int,
        reg: float = 1.0,
        loss: Loss | None = None,
        lower: Any = None,
        upper: Any = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(reg, loss, lower, upper)
        self.weight = nn.Parameter(torch.zeros(n_features, dtype=torch.float64))
        self.bias = nn.Parameter(torch.zeros(1, dtype=torch.float64))
        self.constant = float(intercept)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.constant * self.bias

    @property
    def is_exact(self) -> bool:
        unchanged = self.keeps(LinearLearner, "forward", "penalty", "project_", "cost")
        plain = len(self.trainable()) == 2 and self.weight.requires_grad
        return unchanged and plain and isinstance(self.loss, ConvexLoss)

    @property
    def convex_loss(self) -> ConvexLoss:
        """The loss, for callers who have checked `is_exact`."""
        assert isinstance(self.loss, ConvexLoss)
        return self.loss

    def prepare_(self, batch: Batch) -> None:
        if len(self.weight) != batch.x.shape[1]:
            raise InputError(
                f"the learner takes {len(self.weight)} features, "
                f"but the data has {batch.x.shape[1]}"
            )
        super().prepare_(batch)

    def box(self) -> Box:
        """Return the action space."""
        if self.lower is None and self.upper is None:
            return Box()
        lower, upper = self.bounds(self.weight)
        return Box(
            functional.pad(lower, (0, 1), value=-torch.inf),
            functional.pad(upper, (0, 1), value=torch.inf),
        )

    def design(self, x: Operator, ones: Tensor) -> Operator:
        """Append the constant feature to rows, each of which has been scaled by `ones`."""
        return Bordered(x, self.constant * ones)

    def margins(self, action: Tensor, batch: Batch) -> Tensor:
        """Return y × score for each row, if the learner plays `action`."""
        return batch.y * (batch.x.matvec(action[:-1]) + self.constant * action[-1])

    def fit_at(
        self, action: Tensor, batches: Sequence[Batch], losses: Sequence[ConvexLoss] = ()
    ) -> Fit:
        """Evaluate θ+ and its derivatives at `action`, without autograd.

        `losses`, one a batch, stand in for the learner's own.
        """
        cost, gradient, curvatures = action.new_zeros(()), torch.zeros_like(action), []
        for batch, loss in zip(batches, losses or [self.convex_loss] * len(batches), strict=True):
            design = self.design(batch.x, torch.ones_like(batch.y))
            margins = self.margins(action, batch)
            pull, curvature = loss.derivatives(margins)
            cost += batch.learner_costs @ loss.value(margins)
            gradient -= design.rmatvec(batch.learner_costs * batch.y * pull)
            curvatures.append(batch.learner_costs * curvature)
        reduce = batches[0].reduce
        cost = reduce(cost) + self.reg / 2 * (action @ action)
        return Fit(action, reduce(gradient).add_(action, alpha=self.reg), cost.item(), curvatures)

    def hessian_term(self, batch: Batch, curvatures: Tensor) -> Gram:
        """Return a batch's part of the Hessian of θ+, less the rows that hardly count."""
        x, rows = batch.x, significant_rows(curvatures * (batch.x.row_squares + 1), self.reg)
        if rows is not None:
            x, curvatures = x.take(rows), curvatures[rows]
        return Gram(self.design(x, torch.ones_like(curvatures)), curvatures)

    def gradient(self, batches: Sequence[Batch]) -> Tensor:
        if not self.is_exact:
            return super().gradient(batches)
        return self.fit_at(self.action(), batches).gradient

    def excess(self, action: Tensor, gradient: Tensor) -> float:
        if not self.is_exact:
            return super().excess(action, gradient)
        return self.box().suboptimality(action, gradient, self.reg)

    def best_response(self, batches: Sequence[Batch], tol: float) -> Response:
        """Minimise θ+ by Newton's method, until strong convexity bounds the error by `tol`."""
        if not self.is_exact:
            return super().best_response(batches, tol)
        box, fit = self.box(), self.fit_at(self.action(), batches)
        for _ in range(MAX_NEWTON_STEPS):
            if box.suboptimality(fit.position, fit.gradient, self.reg) <= tol * max(1.0, fit.cost):
                break
            diagonal = torch.full_like(fit.position, self.reg)
            terms = [self.hessian_term(*pair) for pair in zip(batches, fit.curvatures, strict=True)]
            hessian = NewtonSystem(diagonal, [*terms], batches[0].reduce)
            direction = hessian.newton_step(fit.position, fit.gradient, box, rtol=0.03)
            found = slope_search(lambda action: self.fit_at(action, batches), fit, direction, box)
            if found is None:
                break
            fit = found[0]
        return Response(
            fit.position, fit.cost, box.suboptimality(fit.position, fit.gradient, self.reg)
        )
