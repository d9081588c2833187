"""Newton's system for the smoothed budget game."""

import torch
from torch import Tensor
from torch.nn import functional

from advgame.game.linalg.operator import Rows
from advgame.game.linalg.system import Gram, NewtonSystem, Term
from advgame.game.solvers.budget.floor import Floor
from advgame.game.solvers.budget.point import Point


class Hessian:
    """The curvature at `point`, with each word's raised to |gradient| / `radius`.

    A rare word meets no curvature until it enters a band, and would shoot far past it.
    """

    def __init__(self, point: Point, radius: float) -> None:
        self.point = point
        self.learner = point.oracle.learner
        self.reduce = point.oracle.batch.reduce
        self.floor = Floor(point.reply, point.oracle.prices, point.slopes, self.reduce)
        self.bands = self._of_bands()
        wanted = point.gradient[:-1].abs() / (radius + self.floor.depths())
        self.damping = (wanted - self.bands.diagonal[:-1] - self.learner.reg).clamp(min=0)
        self.smooth = self._at_fixed_edits()

    def step(self, field: Tensor, rtol: float) -> Tensor:
        """Return the change in the action that cancels `field`."""
        bands = self.bands
        smooth = self.smooth
        position = self.point.position
        system = NewtonSystem(
            smooth.diagonal + bands.diagonal, smooth.terms + bands.terms, self.reduce
        )
        system.row_diagonal = smooth.row_diagonal  # the bands' terms hardly add to it
        at_floor = (bands.diagonal > 0) & (position < 0)
        at_ceiling = (bands.diagonal > smooth.diagonal) & (position > 0)
        return system.newton_step(position, field, self.learner.box, rtol, [at_floor, at_ceiling])

    def tangent(self, rtol: float) -> Tensor:
        """Return the change in the solution from the present μ to 0, to first order.

        At fixed weights, a lower μ multiplies the edits within each band by the same factor. That
        changes the gradient by a multiple of the bands' Hessian times the weights.
        """
        return self.step(self.bands.product(self.point.position), rtol)

    def bent(self, step: Tensor) -> Tensor:
        """Return `step`, but with the words that it would carry through the floor stopped there."""
        curvatures = self.smooth.diagonal + self.smooth.row_diagonal
        return torch.cat([self.floor.bent(step[:-1], curvatures[:-1]), step[-1:]])

    def _at_fixed_edits(self) -> NewtonSystem:
        """Return what the loss's curvature, the regulariser and the damping give."""
        point = self.point
        fixed_curvatures, moved_curvatures = point.curvatures
        edited = point.reply.edited_rows
        terms: list[Term] = [
            self.learner.hessian_term(point.fixed, fixed_curvatures),
            Gram(
                self.learner.with_constant(edited, torch.ones_like(point.slopes)), moved_curvatures
            ),
        ]
        diagonal = functional.pad(self.damping, (0, 1)) + self.learner.reg
        return NewtonSystem(diagonal, terms, self.reduce)

    def _arrivals(self) -> Rows:
        bounds = self.learner.box.lower
        lower = None if bounds is None else bounds[:-1]
        return self.floor.arrivals(self.point.gradient[:-1], self.learner.reg, lower)

    def _of_bands(self) -> NewtonSystem:
        """Within a band, a moves by (diag(1 / price) − 1 1ᵀ / Σ price) / μ for a change in gains.

        The second term keeps the budget, and is absent where the budget is not used up.
        """
        point = self.point
        reply = point.reply
        prices = point.oracle.prices
        terms: list[Term] = []
        stiffness = point.slopes * reply.rows.factors / reply.smoothing
        diagonal = torch.zeros_like(point.position)
        for ranking, edits in zip(reply.rankings, reply.edits, strict=True):
            band = ranking.band(edits)
            if ranking.adds:
                band.parts.append(self._arrivals())
            is_spent = edits.levels > 0
            n_in_band = band.matvec(torch.ones_like(reply.weights))
            can_move = n_in_band > is_spent + 0.5  # a lone word in a spent budget cannot
            diagonal[:-1] += band.rmatvec(stiffness.where(can_move, 0)) / prices
            band_prices = band.matvec(prices.nan_to_num(posinf=0))
            weights = (-stiffness / band_prices).where(can_move & is_spent, 0)
            terms.append(Gram(self.learner.with_constant(band, torch.zeros_like(weights)), weights))
        return NewtonSystem(self.reduce(diagonal).clamp(min=0), terms, self.reduce)
