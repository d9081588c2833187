"""The cost of a learner who moves first: θ+(w, a(w)), at the adversary's exact reply a(w)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from advgame.game.players.batch import Batch
from advgame.game.players.exact.oracle import PathOracle
from advgame.game.players.exact.path import Blend
from advgame.game.players.player import Response

REPLY_RTOL = 1e-11  # a line search must not see the error of the reply
SEARCH_ITERATIONS = 50
SEARCH_MEMORY = 20
MAX_LINE_TRIALS = 50  # a kink takes many


@dataclass(frozen=True)
class Leader:
    """The learner's problem on the `fixed` rows, and on those that the `follower` moves."""

    fixed: Batch
    follower: PathOracle

    def evaluate(self, action: Tensor) -> tuple[float, Tensor]:
        """Return the cost, and its gradient by the implicit function theorem.

        At fixed t a row's margin has the gradient y (x + a + t ȧ). But t follows the margin, which
        divides that by 1 + k × drop rate. docs/reference/solvers.md derives both.
        """
        learner = self.follower.learner
        rows = self.follower.rows
        problem = self.follower.problem(action)
        move = problem.local_minimum(rtol=REPLY_RTOL)
        margins = problem.margins(move)
        _, k = problem.stationary_t(margins)
        slopes = rows.learner_costs * learner.loss.slope(margins) / (1 + k * move.drop_rate)
        [directions] = move.blended([Blend(beta=move.t)], rows=None)
        directions_with_bias = learner.with_constant(directions, torch.ones_like(slopes))

        on_fixed = learner.evaluate(action, [self.fixed])
        moved_loss = rows.total(rows.learner_costs * learner.loss.value(margins)).item()
        moved_gradient = -rows.reduce(directions_with_bias.rmatvec(rows.y * slopes))
        return on_fixed.value + moved_loss, on_fixed.gradient + moved_gradient

    def search(self, start: Tensor) -> Response:
        """Take some steps of L-BFGS-B from `start`, and return the cheapest action met."""
        from scipy.optimize import Bounds, minimize  # other games need not wait for it

        scales = self._scales()
        box = self.follower.learner.box
        best = Response(start, self.evaluate(start)[0])

        def evaluate_scaled(position: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best
            action = box.project(scales * scales.new_tensor(position))
            cost, gradient = self.evaluate(action)
            if cost < best.cost:
                best = Response(action, cost)
            return cost, (scales * gradient).numpy(force=True)

        bounds = None
        if box.lower is not None and box.upper is not None:
            bounds = Bounds(*((side / scales).numpy(force=True) for side in (box.lower, box.upper)))
        options = {
            "maxiter": SEARCH_ITERATIONS,
            "maxcor": SEARCH_MEMORY,
            "maxls": MAX_LINE_TRIALS,
            "ftol": 0,
            "gtol": 0,
        }
        position = (start / scales).numpy(force=True)
        minimize(
            evaluate_scaled, position, method="L-BFGS-B", jac=True, bounds=bounds, options=options
        )
        return best

    def _scales(self) -> Tensor:
        """Return a unit for each weight, so that a column of large values slows no other."""
        learner = self.follower.learner
        squares = []
        n_rows = 0.0
        for batch in (self.fixed, self.follower.rows):
            ones = torch.ones_like(batch.y)
            squares.append(batch.reduce(learner.with_constant(batch.x, ones).gram_diagonal(ones)))
            n_rows += batch.count()
        return (learner.reg + torch.add(*squares) / n_rows).rsqrt()
