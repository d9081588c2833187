"""A smooth stand-in for the maximum over each row's candidates."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from advgame.linalg.groups import Groups
from advgame.linalg.operator import Operator

SHIFT = 1e-3  # ε: lets the weight of a poor candidate be exactly 0
PASSES = 8


@dataclass
class Mixture:
    """The weights π, summing to 1 in each row, that maximise

        −Σ π deficit + μ Σ log(π + ε) − Σ ρ/2 (π − prior)²

    A candidate's deficit is its distance from the best of its row. The barrier μ lets Newton's
    method see a kink from afar. The pull ρ towards the prior bounds the curvature at the kink, and
    costs nothing once the prior is the equilibrium's mixture: this is the method of multipliers.
    """

    weights: Tensor
    levels: Tensor  # π + ε, continued below ε for the candidates of weight 0
    bonus: Tensor  # the last two terms

    @classmethod
    def of(
        cls, deficits: Tensor, barrier: float, rho: Tensor, prior: Tensor, groups: Groups
    ) -> "Mixture":
        """Solve for each row's Lagrange multiplier by Newton's method, which rises to it."""
        offsets = deficits - rho * (prior + SHIFT)
        multipliers = -groups.min(offsets + rho * (1 + SHIFT) - barrier / (1 + SHIFT))
        for _ in range(PASSES):
            b = offsets + multipliers[groups.membership]  # ρ u² + b u = μ at the level u
            root = (b * b + 4 * rho * barrier).sqrt()
            levels = torch.where(b > 0, 2 * barrier / (root + b), (root - b) / (2 * rho))
            weights = (levels - SHIFT).clamp(min=0)
            multipliers += (groups.sum(weights) - 1) / groups.sum(levels / root * (weights > 0))
        weights = weights / groups.broadcast_sum(weights)
        bonus = barrier * (weights / SHIFT).log1p() - rho / 2 * (weights - prior).square()
        return cls(weights, levels, bonus)


@dataclass
class Spread:
    """The Hessian's term for weight that shifts between a row's candidates.

    Line k of `gradients`, times `scales[k]`, is the gradient of candidate k's cost. Its weight
    changes by `mobility[k]` times the change in that cost, relative to the row's mean change.
    """

    gradients: Operator
    scales: Tensor
    mobility: Tensor
    groups: Groups
    symmetric: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.shares = self.mobility / self.groups.broadcast_sum(self.mobility)

    def shift(self, v: Tensor) -> Tensor:
        """Return the change in the weights for the step `v`."""
        changes = self.scales * self.gradients.matvec(v)
        return self.mobility * (changes - self.groups.broadcast_sum(self.shares * changes))

    def product(self, v: Tensor) -> Tensor:
        return self.gradients.rmatvec(self.scales * self.shift(v))

    def diagonal(self) -> Tensor:
        return self.gradients.gram_diagonal(
            self.mobility * (1 - self.shares) * self.scales.square()
        )
