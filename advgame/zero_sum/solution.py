"""A pair of strategies, with the bounds that they prove."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from advgame.errors import InputError


@dataclass(frozen=True)
class Solution:
    """Mixed strategies with `lower` = R(column) ≤ value ≤ C(row) = `upper`.

    Attributes:
        converged: The bounds are within epsilon.
        gaps: upper − lower after each round.
        moves: For an oracle, the columns that `column` mixes.
    """

    row: np.ndarray
    column: np.ndarray
    lower: float
    upper: float
    converged: bool
    gaps: np.ndarray
    moves: list[Any] = field(default_factory=list)

    @property
    def value(self) -> float:
        """The middle of the bounds."""
        return (self.lower + self.upper) / 2

    @property
    def rounds(self) -> int:
        """The number of rounds that were played."""
        return len(self.gaps)


class Bound(NamedTuple):
    """A strategy, and the payoff of the best response to it."""

    payoff: float
    strategy: Tensor


def close_gap(
    rounds: Iterable[tuple[Bound, Bound]], epsilon: float, limit: int
) -> tuple[Bound, Bound, np.ndarray]:
    """Keep the best bounds of the row and the column player until they are within `epsilon`."""
    gaps: list[float] = []
    for upper, lower in rounds:
        if not gaps:
            row, column = upper, lower
        row, column = (
            upper if upper.payoff < row.payoff else row,
            lower if lower.payoff > column.payoff else column,
        )
        gaps.append(row.payoff - column.payoff)
        if gaps[-1] <= epsilon or len(gaps) >= limit:
            break
    return row, column, np.array(gaps)


def check_accuracy(epsilon: float, max_rounds: int) -> None:
    """Refuse a tolerance or a limit that could never be met."""
    if not (isinstance(epsilon, Real) and 0 < epsilon < math.inf):
        raise InputError(f"epsilon must be a number above 0, not {epsilon!r}")
    if max_rounds < 1:
        raise InputError(f"max_rounds must be 1 or more, not {max_rounds}")
