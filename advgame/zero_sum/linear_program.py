"""A matrix game as a linear program, for SciPy's HiGHS."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import linprog

from advgame.errors import InputError
from advgame.game.linalg.matrix import Matrix
from advgame.zero_sum.dynamics import StrategyPair
from advgame.zero_sum.solution import Bounds

MAX_SIMPLEX_ENTRIES = 10_000  # beyond, the interior point method is faster
FEASIBILITY_TOLERANCE = 1e-10  # the tightest that HiGHS takes


def linear_program(a: Matrix, epsilon: float) -> Iterator[Bounds]:
    """Minimise v over (x, v) with xᵀA ≤ v, Σ x = 1 and x ≥ 0, in one round, whatever `epsilon`.

    The multipliers of xᵀA ≤ v are the column player's strategy.
    """
    n_rows, n_columns = a.shape
    payoffs = sparse.csr_array(a.export())
    result = linprog(
        c=np.append(np.zeros(n_rows), 1),
        A_ub=sparse.hstack([payoffs.T, -np.ones((n_columns, 1))]),
        b_ub=np.zeros(n_columns),
        A_eq=[np.append(np.ones(n_rows), 0)],
        b_eq=[1],
        bounds=[(0, None)] * n_rows + [(None, None)],
        method="highs" if n_rows * n_columns <= MAX_SIMPLEX_ENTRIES else "highs-ipm",
        options={
            "primal_feasibility_tolerance": FEASIBILITY_TOLERANCE,
            "dual_feasibility_tolerance": FEASIBILITY_TOLERANCE,
        },
    )
    if not result.success:
        raise InputError(f"the linear program failed: {result.message}")
    row_weights = _share_among_identical_rows(result.x[:n_rows], payoffs)
    x = torch.tensor(row_weights).clamp(min=0).to(a.values)
    y = torch.tensor(-result.ineqlin.marginals).clamp(min=0).to(a.values)
    yield StrategyPair.of(a, x, y).bounds()


def _share_among_identical_rows(weights: np.ndarray, payoffs: sparse.csr_array) -> np.ndarray:
    """Give identical rows equal weight, as multiplicative weights do."""
    # Rows that differ almost surely differ in a random projection.
    projections = payoffs @ np.random.default_rng(0).random(payoffs.shape[1])
    _, groups = np.unique(projections, return_inverse=True)
    group_means = np.bincount(groups, weights) / np.bincount(groups)
    return group_means[groups]
