"""Bounds on a vector."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Box:
    """The vectors with lower ≤ u ≤ upper. A bound of None leaves that side open."""

    lower: Tensor | None = None
    upper: Tensor | None = None

    @property
    def is_open(self) -> bool:
        return self.lower is None and self.upper is None

    def equals(self, other: "Box") -> bool:
        """Whether both have the same bounds."""
        return _same_bound(self.lower, other.lower) and _same_bound(self.upper, other.upper)

    def project(self, u: Tensor) -> Tensor:
        """Return the nearest point of the box."""
        return u if self.is_open else u.clamp(self.lower, self.upper)

    def step(self, u: Tensor, d: Tensor) -> Tensor:
        """Return project(u + d) − u, without the rounding error of that difference."""
        lower = None if self.lower is None else self.lower - u
        upper = None if self.upper is None else self.upper - u
        return Box(lower, upper).project(d)

    def suboptimality(self, u: Tensor, gradient: Tensor, convexity: float) -> float:
        """Bound f(u) − min f over the box, for an f that is λ-strongly convex.

        f(u + d) ≥ f(u) + g·d + λ/2 ‖d‖², and the right side is least at d = step(u, −g/λ).
        """
        d = self.step(u, gradient / -convexity)
        return abs(float(d @ torch.add(gradient, d, alpha=convexity / 2)))


def _same_bound(ours: Tensor | None, theirs: Tensor | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return torch.equal(ours, theirs)
