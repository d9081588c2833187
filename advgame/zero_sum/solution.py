"""A pair of strategies, with the bounds that they prove."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from advgame.errors import InputError

MAX_ROUNDS = 1_000_000


@dataclass(frozen=True)
class Solution:
    """Mixed strategies with `lower` = R(column) ≤ value ≤ C(row) = `upper`.

    R and C are the payoffs when the row or the column player responds best to a strategy.

    Attributes:
        row, column: Each player's probabilities.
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


@dataclass(frozen=True)
class Bound:
    """A strategy, and the payoff of the best response to it.

    The strategy is a tensor of weights. An oracle's is a count k: the mean of its first k moves.
    """

    payoff: float
    strategy: Any


@dataclass(frozen=True)
class Bounds:
    """A row strategy bounds the game's value from above, and a column strategy from below."""

    upper: Bound
    lower: Bound

    @property
    def gap(self) -> float:
        return self.upper.payoff - self.lower.payoff

    def tightened(self, other: "Bounds") -> "Bounds":
        """Return the better bound on each side."""
        upper = other.upper if other.upper.payoff < self.upper.payoff else self.upper
        lower = other.lower if other.lower.payoff > self.lower.payoff else self.lower
        return Bounds(upper=upper, lower=lower)


def close_gap(
    rounds: Iterable[Bounds], epsilon: float, max_rounds: int
) -> tuple[Bounds, np.ndarray]:
    """Play until the best bounds are within `epsilon`. Return them, and their gap by round."""
    gaps: list[float] = []
    best = None
    for bounds in rounds:
        best = bounds if best is None else best.tightened(bounds)
        gaps.append(best.gap)
        if best.gap <= epsilon or len(gaps) >= max_rounds:
            break
    assert best is not None  # every method plays at least one round
    return best, np.array(gaps)


def check_accuracy(epsilon: float, max_rounds: int) -> None:
    """Refuse a tolerance or a limit that could never be met."""
    if not (isinstance(epsilon, Real) and 0 < epsilon < math.inf):
        raise InputError(f"epsilon must be a number above 0, not {epsilon!r}")
    if max_rounds < 1:
        raise InputError(f"max_rounds must be 1 or more, not {max_rounds}")


def warn_unless_converged(solution: Solution) -> None:
    """Warn the solver's caller if a solution falls short."""
    if not solution.converged:
        gap = solution.upper - solution.lower
        message = f"the gap is still {gap:.3g} after {solution.rounds:,} rounds"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
