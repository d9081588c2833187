"""Games given by a payoff matrix."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import linprog

from advgame.errors import InputError, choose
from advgame.linalg.convert import as_matrix
from advgame.linalg.matrix import Matrix
from advgame.zero_sum import dynamics
from advgame.zero_sum.oracle import MAX_ROUNDS, checked
from advgame.zero_sum.solution import Bound, Solution, check_accuracy, close_gap

SMALL = 10_000  # entries up to which the linear program is the fastest
TIGHT = 1e-6  # as it is for an epsilon below this share of the payoffs' range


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
    given = as_matrix(A)
    if 0 in given.shape or getattr(A, "ndim", 2) != 2 or not given.values.isfinite().all():
        raise InputError("the payoffs must be a matrix of finite numbers, with a row and a column")
    a, span = _normalised(given)
    if method == "auto":
        method = "lp" if a.shape.numel() <= SMALL or epsilon < TIGHT * span else "optimistic"
    share = epsilon / span * (1 - 1e-9)  # room for rounding on the way back
    row, column, gaps = close_gap(choose(METHODS, method, "method")(a, share), share, max_rounds)
    x, y = (bound.strategy / bound.strategy.sum() for bound in (row, column))
    upper, lower = float(given.rmatvec(x).max()), float(given.matvec(y).min())
    lower = min(lower, upper)
    strategies = (x.numpy(force=True), y.numpy(force=True))
    return checked(Solution(*strategies, lower, upper, upper - lower <= epsilon, gaps * span))


def _normalised(a: Matrix) -> tuple[Matrix, float]:
    """Return the payoffs in a range of 1 that holds 0, and the length of their own range."""
    if isinstance(a.operand, Matrix) and (a.values != 0).sum() == a.shape.numel():
        a = as_matrix(a.export().toarray())  # it has no zero to keep
    low, high = map(float, a.values.aminmax()) if a.values.numel() else (0.0, 0.0)
    if isinstance(a.operand, Matrix):
        low, high, shift = min(low, 0), max(high, 0), 0.0
    else:
        shift = low
    span = high - low or 1.0
    return a.like((a.values - shift).div_(span)), span


def _linear_program(a: Matrix, epsilon: float) -> dynamics.Rounds:
    """Minimise v with xᵀA ≤ v. The multipliers are the column player's strategy."""
    (n, m), payoffs = a.shape, sparse.csr_array(a.export())
    found = linprog(
        np.append(np.zeros(n), 1),
        sparse.hstack([payoffs.T, -np.ones((m, 1))]),
        np.zeros(m),
        [np.append(np.ones(n), 0)],
        [1],
        [(0, None)] * n + [(None, None)],
        "highs" if n * m <= SMALL else "highs-ipm",
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not found.success:
        raise InputError(f"the linear program failed: {found.message}")
    # Identical rows share their weight, as they do under multiplicative weights.
    twins = np.unique(payoffs @ np.random.default_rng(0).random(m), return_inverse=True)[1]
    shared = (np.bincount(twins, found.x[:n]) / np.bincount(twins))[twins]
    x, y = (torch.tensor(v).clamp(min=0).to(a.values) for v in (shared, -found.ineqlin.marginals))
    yield Bound(float(a.rmatvec(x).max()), x), Bound(float(a.matvec(y).min()), y)


METHODS: dict[str, Callable[[Matrix, float], dynamics.Rounds]] = {
    "optimistic": dynamics.optimistic,
    "average": partial(dynamics.against_best_response, best_round=False),
    "best_round": partial(dynamics.against_best_response, best_round=True),
    "both": dynamics.both_on_weights,
    "lp": _linear_program,
}
