"""Games given by a payoff matrix."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from advgame.errors import InputError, choose
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.sparse import SparseMatrix
from advgame.zero_sum import dynamics
from advgame.zero_sum.linear_program import linear_program
from advgame.zero_sum.solution import (
    MAX_ROUNDS,
    Bounds,
    Solution,
    check_accuracy,
    close_gap,
    warn_unless_converged,
)

# Each takes payoffs in a range of 1, and epsilon on that scale.
METHODS: dict[str, Callable[[Matrix, float], Iterator[Bounds]]] = {
    "optimistic": dynamics.optimistic,
    "average": partial(dynamics.against_best_response, best_round=False),
    "best_round": partial(dynamics.against_best_response, best_round=True),
    "both": dynamics.self_play,
    "lp": linear_program,
}

# The linear program is the fastest for a small game, and for a tight epsilon.
SMALL_GAME_ENTRIES = 10_000
TIGHT_EPSILON = 1e-6  # as a share of the payoffs' range

ROUNDING_MARGIN = 1e-9  # the share of epsilon kept for the way back to the payoffs' units


def solve(
    A: Any, epsilon: float = 1e-3, method: str = "auto", max_rounds: int = MAX_ROUNDS
) -> Solution:
    """Solve the game in which the row player pays `A[i, j]` to the column player.

    Args:
        A: Dense or sparse payoffs in any range. The iterative methods run on their device.
        epsilon: The largest `upper` − `lower`, in the payoffs' units.
        method: "optimistic"; "average" or "best_round", for weights against best response with
            either row strategy; "both", for plain weights on both sides; "lp", for SciPy's
            linear program; or "auto", for the faster of "optimistic" and "lp".
        max_rounds: If they do not suffice, there is a `ConvergenceWarning`.
    """
    check_accuracy(epsilon, max_rounds)
    payoffs = _payoff_matrix(A)
    normalised, span = _normalised(payoffs)
    if method == "auto":
        small = payoffs.shape.numel() <= SMALL_GAME_ENTRIES
        method = "lp" if small or epsilon < TIGHT_EPSILON * span else "optimistic"
    relative_epsilon = epsilon / span * (1 - ROUNDING_MARGIN)
    rounds = choose(METHODS, method, "method")(normalised, relative_epsilon)
    best, relative_gaps = close_gap(rounds, relative_epsilon, max_rounds)

    # The bounds that are returned come from the caller's own payoffs.
    x = best.upper.strategy / best.upper.strategy.sum()
    y = best.lower.strategy / best.lower.strategy.sum()
    upper = float(payoffs.rmatvec(x).max())
    lower = min(float(payoffs.matvec(y).min()), upper)  # rounding could make them cross
    solution = Solution(
        row=x.numpy(force=True),
        column=y.numpy(force=True),
        lower=lower,
        upper=upper,
        converged=upper - lower <= epsilon,
        gaps=relative_gaps * span,
    )
    warn_unless_converged(solution)
    return solution


def _payoff_matrix(A: Any) -> Matrix:
    payoffs = as_matrix(A)
    shape = payoffs.operand.shape  # as given, before any flattening
    if len(shape) != 2 or 0 in shape or not payoffs.values.isfinite().all():
        raise InputError("the payoffs must be a matrix of finite numbers, with a row and a column")
    return payoffs


def _normalised(a: Matrix) -> tuple[Matrix, float]:
    """Scale the payoffs to a range of width 1, and return the width that they had.

    Dense payoffs are shifted too. Sparse ones are not, since that would fill their zeros.
    """
    if isinstance(a, SparseMatrix) and (a.values != 0).sum() == a.shape.numel():
        a = as_matrix(a.export().toarray()).to(a.device)  # without a zero, it may be shifted
    low = high = 0.0
    if a.values.numel() > 0:
        low, high = map(float, a.values.aminmax())
    if isinstance(a, SparseMatrix):
        # The zeros that are not stored are payoffs too, and must stay zero.
        span = max(high, 0.0) - min(low, 0.0)
        shift = 0.0
    else:
        span = high - low
        shift = low
    if span == 0:  # a constant game
        span = 1.0
    return a.like((a.values - shift).div_(span)), span
