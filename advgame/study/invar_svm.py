"""The SVM with invariances of Teo, Globerson, Roweis and Smola (NIPS 2007)."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from advgame.classifier import LinearClassifier, two_classes
from advgame.errors import InputError

RADIUS = 0.5
ROUNDS, ROUND_STEPS = 300, 30
WIDTH, INNER_WIDTH = 1.5, 0.04  # of the hinge's rounded corner and of the others, in margins


class InvarSVM(LinearClassifier):
    """The hinge loss against the worst rescaling, by 0.5 to 1.5, of `k` features of a row.

    Only rows of `classes_[1]` are rescaled. The cost is Σ hinge + `reg`/2 ‖w‖², with an intercept
    that is regularised as in liblinear.

    Attributes:
        gap_: The relative duality gap, which a fit brings below `tol`.
    """

    def __init__(self, k: int = 10, reg: float = 1.0, tol: float = 1e-3) -> None:
        self.k = k
        self.reg = reg
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        """Run the method of multipliers, with L-BFGS inside, until a dual point proves the gap."""
        if not (self.k >= 0 and self.reg > 0):
            raise InputError(f"Invar-SVM needs k ≥ 0 and reg > 0, not {self.k} and {self.reg}")
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        self.classes_ = two_classes(y)
        cost = _Cost(sparse.csr_array(X), y == self.classes_[1], self.k, self.reg)
        point, lower, upper = np.zeros(X.shape[1] + 1 + len(y)), 0.0, np.inf
        options = {"maxiter": ROUND_STEPS, "ftol": 0, "gtol": 0, "maxcor": 6}
        for _ in range(ROUNDS):
            point = minimize(cost.smoothed, point, method="L-BFGS-B", jac=True, options=options).x
            w, lower = point[: -len(y)], max(lower, cost.update(point))
            if (value := cost.exact(w)) < upper:
                upper, self.coef_, self.intercept_ = value, w[None, :-1], w[-1:]
            self.gap_ = (upper - lower) / max(1.0, upper)
            if self.gap_ <= self.tol:
                return self
        warnings.warn(f"the duality gap is still {self.gap_:.2g}", ConvergenceWarning, 2)
        return self


class _Cost:
    """The sum of the k largest |u_j| is the least of k τ + Σ max(±u_j − τ, 0) over τ.

    So a point is w followed by a τ for each row. Each corner is rounded about its last multiplier,
    which leaves no error once the multipliers have settled.
    """

    def __init__(self, x: sparse.csr_array, positive: np.ndarray, k: int, reg: float) -> None:
        signs, self.k, self.reg = 2.0 * positive - 1, k, reg
        self.signed = sparse.csr_array(
            sparse.hstack([x, np.ones((len(signs), 1))]) * signs[:, None]
        )
        reach = sparse.csr_array(abs(x) * (RADIUS * positive * (k > 0))[:, None])
        reach.eliminate_zeros()
        counts, entries = np.diff(reach.indptr), np.arange(reach.nnz + 1)
        # One matrix takes w to the entries' gains, and one sums entries by row.
        self.gains = sparse.csr_array(
            (reach.data, reach.indices, entries), (reach.nnz, x.shape[1] + 1)
        )
        self.by_row = sparse.csr_array(
            (np.ones(reach.nnz), entries[:-1], reach.indptr), (len(signs), reach.nnz)
        )
        self.rows, self.budgets = np.repeat(np.arange(len(signs)), counts), np.minimum(counts, k)
        self.alpha, self.shares = np.zeros(len(signs)), np.zeros((2, reach.nnz))

    def exact(self, w: np.ndarray) -> float:
        """Return the true cost."""
        gains = np.abs(self.gains @ w)
        place = np.arange(len(gains)) - self.by_row.indptr[self.rows]
        largest = gains[np.lexsort((-gains, self.rows))] * (place < self.k)
        losses = 1 - self.signed @ w + self.by_row @ largest
        return losses.clip(min=0).sum() + self.reg / 2 * w @ w

    def smoothed(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the rounded cost and its gradient."""
        w, (loss, alpha, shares) = point[: -len(self.alpha)], self._parts(point)
        to_w = self.reg * w - self._pull(alpha, shares[0] - shares[1])
        to_tau = alpha * (self.budgets - self.by_row @ shares.sum(0))
        return loss + self.reg / 2 * w @ w, np.concatenate([to_w, to_tau])

    def update(self, point: np.ndarray) -> float:
        """Take the multipliers at `point`, and return the lower bound that they prove."""
        _, self.alpha, self.shares = self._parts(point)
        net = self.shares[0] - self.shares[1]
        pull = self._pull(
            self.alpha, net / np.maximum(self.by_row @ abs(net) / max(self.k, 1), 1)[self.rows]
        )
        return self.alpha.sum() - pull @ pull / (2 * self.reg)

    def _parts(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        w, tau = np.split(point, [-len(self.alpha)])
        signed = np.outer([1, -1], self.gains @ w) - tau[self.rows]
        excess, shares = _rounded(signed, self.shares, INNER_WIDTH / max(self.k, 1))
        margins = self.signed @ w - self.budgets * tau - self.by_row @ excess.sum(0)
        losses, alpha = _rounded(1 - margins, self.alpha, WIDTH)
        return losses.sum(), alpha, shares

    def _pull(self, alpha: np.ndarray, net: np.ndarray) -> np.ndarray:
        return alpha @ self.signed - (alpha[self.rows] * net) @ self.gains


def _rounded(u: np.ndarray, last: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the maximum of s u − width/2 (s − last)² over s in [0, 1], and that s."""
    slope = (last + u / width).clip(0, 1)
    return slope * u - width / 2 * (slope - last) ** 2, slope
