"""A smooth stand-in for the maximum over each row's candidates."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.linalg.groups import Groups

SHIFT = 1e-4  # ε: lets the weight of a poor candidate be exactly 0
NEWTON_PASSES = 8


@dataclass(frozen=True)
class Mixture:
    """The weights π, summing to 1 in each row, that maximise

        −Σ π deficit + μ Σ log(π + ε) − Σ ρ/2 (π − prior)²

    A candidate's deficit is its distance from the best of its row. The barrier μ lets Newton's
    method see a kink from afar. The proximal weight ρ bounds the curvature at the kink, and costs
    nothing once the prior is the equilibrium's mixture: this is the method of multipliers.
    """

    weights: Tensor
    shifted_weights: Tensor  # π + ε, continued below ε for the candidates of weight 0
    regulariser: Tensor  # the last two terms

    @classmethod
    def of(
        cls, deficits: Tensor, barrier: float, rho: Tensor, prior: Tensor, groups: Groups
    ) -> "Mixture":
        """Solve for each row's Lagrange multiplier by Newton's method, which rises to it."""
        offsets = deficits - rho * (prior + SHIFT)
        # At this start one candidate has the weight 1, so the weights add up to 1 or more.
        multipliers = -groups.min(offsets + rho * (1 + SHIFT) - barrier / (1 + SHIFT))
        for _ in range(NEWTON_PASSES):
            # u = π + ε is the positive root of ρ u² + b u = μ, in the form that does not cancel.
            b = offsets + multipliers[groups.membership]
            root = (b * b + 4 * rho * barrier).sqrt()
            shifted = torch.where(b > 0, 2 * barrier / (root + b), (root - b) / (2 * rho))
            weights = (shifted - SHIFT).clamp(min=0)
            multipliers += (groups.sum(weights) - 1) / groups.sum(shifted / root * (weights > 0))
        weights = weights / groups.broadcast_sum(weights)
        regulariser = barrier * (weights / SHIFT).log1p() - rho / 2 * (weights - prior).square()
        return cls(weights, shifted, regulariser)
