"""The primal-dual Newton step on the smoothed worst case."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from advgame.game.game import Game
from advgame.game.linalg.groups import Groups
from advgame.game.linalg.operator import Operator
from advgame.game.players.exact.linear import LinearOracle
from advgame.game.solvers.jacobian import jacobian
from advgame.game.solvers.minimax.candidates import CandidateMoves
from advgame.game.solvers.minimax.smoothing import SmoothedPoint, Smoothing

NEWTON_RTOL = 0.05  # of the linear system
MIN_TRACE = 0.1  # a row that may soon mix is left out if it adds less than this fraction of λ+
MIN_DUAL_KEPT = 0.1  # a dual estimate keeps this fraction of itself, so that it stays above 0


@dataclass(frozen=True)
class Direction:
    """A step for the learner, and the candidates' shifted weights that it predicts."""

    step: Tensor
    dual_estimate: Tensor


@dataclass
class MixingTerm:
    """The Hessian's term for weight that shifts between a row's candidates.

    Line k of `rows`, times `scales[k]`, is the gradient of candidate k's cost. Its weight changes
    by `sensitivity[k]` times the change in that cost, relative to the row's mean change.
    """

    rows: Operator
    scales: Tensor
    sensitivity: Tensor
    groups: Groups
    symmetric: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.shares = self.sensitivity / self.groups.broadcast_sum(self.sensitivity)

    def weight_change(self, step: Tensor) -> Tensor:
        """Return the change in the candidates' weights for a step of the learner."""
        cost_changes = self.scales * self.rows.matvec(step)
        mean_change = self.groups.broadcast_sum(self.shares * cost_changes)
        return self.sensitivity * (cost_changes - mean_change)

    def product(self, v: Tensor) -> Tensor:
        return self.rows.rmatvec(self.scales * self.weight_change(v))

    def diagonal(self) -> Tensor:
        return self.rows.gram_diagonal(self.sensitivity * (1 - self.shares) * self.scales.square())


def newton_direction(
    game: Game,
    learner: LinearOracle,
    point: SmoothedPoint,
    candidates: CandidateMoves,
    smoothing: Smoothing,
    damping: float,
) -> Direction:
    """Solve Newton's system at `point`, with `damping` added to its diagonal.

    The barrier's curvature is μ / u² at the shifted weight u. As in interior-point methods, one
    of the two factors u is an estimate that is carried from step to step, which keeps steps long
    while a weight changes by orders of magnitude.
    """
    profile = point.profile
    groups = candidates.groups
    shifted = point.mixture.shifted_weights
    estimate = candidates.dual_estimate[candidates.alive]
    estimate = estimate.where(estimate > 0, shifted)
    rho = smoothing.proximal_weights(game.movable, candidates)
    sensitivity = 1 / (smoothing.barrier / (estimate * shifted) + rho)

    slope = profile.loss.slope(profile.problem.margins(profile.move))
    scales = -slope * profile.moved.y * game.movable.learner_costs[groups.membership]
    share_of_others = 1 - sensitivity / groups.broadcast_sum(sensitivity)
    norms = profile.move.squared_norms + 1  # with the constant feature
    traces = groups.broadcast_sum(sensitivity * share_of_others * scales.square() * norms)
    # Rows that mix always count: thousands of small terms add up along the common words.
    does_mix = groups.broadcast_sum((point.mixture.weights > 0).to(traces)) > 1
    kept = (does_mix | (traces > MIN_TRACE * learner.reg)).nonzero()[:, 0]
    mixing = MixingTerm(
        rows=learner.with_constant(profile.move.rows.take(kept), torch.ones_like(slope[kept])),
        scales=scales[kept],
        sensitivity=sensitivity[kept],
        groups=Groups(groups.membership[kept], groups.count),
    )

    system = jacobian(learner, game.fixed, profile)
    system = replace(system, diagonal=system.diagonal + damping, terms=[*system.terms, mixing])
    step = system.newton_step(profile.position, profile.gradient, learner.box, NEWTON_RTOL)
    predicted = shifted.index_add(0, kept, mixing.weight_change(step))
    return Direction(step, predicted.clamp(min=MIN_DUAL_KEPT * estimate).clamp(max=1))
