"""A convex loss with its derivatives, which is what the exact best responses work with."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

# A user's loss is tried on this many margins. They are 0.004 apart near 0, and reach ±1,490.
TRIAL_MARGINS = 4001
TRIAL_REACH = 8.0  # before sinh spreads them out
ROUNDING = 1e-9


class MarginLoss(ABC):
    """A convex and decreasing function ℓ of each row's margin, y × score."""

    @abstractmethod
    def value(self, margins: Tensor) -> Tensor:
        """Return ℓ."""

    @abstractmethod
    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return the downhill slope −ℓ′ and the curvature ℓ″. Neither is negative."""

    def slope(self, margins: Tensor) -> Tensor:
        """Return −ℓ′."""
        return self.derivatives(margins)[0]

    def select(self, rows: Tensor) -> "MarginLoss":
        """Return the loss of the indexed rows, for a loss that differs from row to row."""
        return self


@dataclass(frozen=True)
class ClosedFormLoss(MarginLoss):
    """A loss whose derivatives are written out."""

    value_of: Callable[[Tensor], Tensor]
    derivatives_of: Callable[[Tensor], tuple[Tensor, Tensor]]

    def value(self, margins: Tensor) -> Tensor:
        return self.value_of(margins)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        return self.derivatives_of(margins)


@dataclass(frozen=True)
class AutogradLoss(MarginLoss):
    """A loss whose derivatives come from autograd."""

    value_of: Callable[[Tensor], Tensor]

    def value(self, margins: Tensor) -> Tensor:
        return self.value_of(margins)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        first = torch.func.grad(lambda points: self.value_of(points).sum())
        second = torch.func.grad(lambda points: first(points).sum())
        return -first(margins), second(margins)


def differentiated(value: Callable[[Tensor], Tensor]) -> MarginLoss | None:
    """Return a user's function as a loss, or None if a trial finds that it is no such loss.

    A convex function's chord between two margins is no steeper than its tangent at the left one,
    and no flatter than that at the right one. This also tests autograd's slopes.
    """
    loss = AutogradLoss(value)
    margins = torch.linspace(-TRIAL_REACH, TRIAL_REACH, TRIAL_MARGINS, dtype=torch.float64).sinh()
    try:
        values = loss.value(margins)
        slopes = loss.slope(margins)
        reversed_values = loss.value(margins[1:].flip(0))
    except RuntimeError:  # such as a loss that holds one number for each training row
        return None
    chords = -values.diff() / margins.diff()
    # Where a steep loss overflows, comparisons with NaN are false and find no fault.
    noise = ROUNDING * (1 + slopes[:-1].abs() + values[:-1].abs() / margins.diff())
    is_concave = (chords > slopes[:-1] + noise) | (chords < slopes[1:] - noise)
    rises = slopes < -ROUNDING
    is_rowwise = torch.allclose(reversed_values.flip(0), values[1:], equal_nan=True)
    if is_concave.any() or rises.any() or not is_rowwise:
        return None
    return loss
