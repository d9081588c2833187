"""The SVM with invariances of Teo, Globerson, Roweis and Smola (NIPS 2007)."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from advgame.classifier import LinearClassifier, two_classes
from advgame.errors import InputError

RADIUS = 0.5  # a feature is rescaled by 1 ± RADIUS at most
MAX_MULTIPLIER_UPDATES = 300
# A few steps between updates suffice. Only the duality gap ends a fit, so no tolerance is set.
LBFGS_OPTIONS = {"maxiter": 30, "ftol": 0, "gtol": 0, "maxcor": 6}
# The widths over which corners are smoothed, in units of the margin.
HINGE_WIDTH = 1.5
# A feature's excess is how far its part in the score lies above the row's k-th largest.
EXCESS_WIDTH = 0.04  # shared among the k features that a row's attack rescales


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
        problem = _AugmentedLagrangian(sparse.csr_array(X), y == self.classes_[1], self.k, self.reg)
        point = np.zeros(problem.n_weights + len(y))
        lower_bound = 0.0
        best_cost = np.inf
        for _ in range(MAX_MULTIPLIER_UPDATES):
            point = minimize(
                problem.smoothed_cost, point, method="L-BFGS-B", jac=True, options=LBFGS_OPTIONS
            ).x
            problem.update_multipliers(point)
            lower_bound = max(lower_bound, problem.dual_value())
            w = point[: problem.n_weights]
            cost = problem.exact_cost(w)
            if cost < best_cost:
                best_cost = cost
                self.coef_ = w[None, :-1]
                self.intercept_ = w[-1:]
            self.gap_ = (best_cost - lower_bound) / max(1.0, best_cost)
            if self.gap_ <= self.tol:
                return self
        warnings.warn(f"the duality gap is still {self.gap_:.2g}", ConvergenceWarning, stacklevel=2)
        return self


@dataclass
class _Multipliers:
    """The slope, in [0, 1], of each max(·, 0) in the cost."""

    hinge: np.ndarray  # (rows,): the SVM's α
    excess: np.ndarray  # (2, entries): of +u − τ and of −u − τ

    @property
    def attack(self) -> np.ndarray:
        """How far each entry is rescaled, from −1 to 1."""
        return self.excess[0] - self.excess[1]


class _AugmentedLagrangian:
    """Invar-SVM's cost, with every corner smoothed.

    Rescaling an entry x_ij takes up to |u_ij| off its row's margin, with u_ij = RADIUS |x_ij| w_j.
    The sum of the k largest |u_ij| is the least of k τ_i + Σ_j max(±u_ij − τ_i, 0) over τ_i. So
    the cost is minimised over points (w, τ), where w ends in the intercept.

    Each max(·, 0) is smoothed about its last multiplier, which leaves no error once the
    multipliers have settled. "Entries" are the nonzero x_ij that may be rescaled, row by row.
    """

    def __init__(self, x: sparse.csr_array, positive: np.ndarray, k: int, reg: float) -> None:
        self.k = k
        self.reg = reg
        n_rows, n_features = x.shape
        self.n_weights = n_features + 1
        signs = 2.0 * positive - 1
        with_intercept = sparse.hstack([x, np.ones((n_rows, 1))])
        self.signed_rows = sparse.csr_array(with_intercept * signs[:, None])

        radii = np.where(positive, RADIUS, 0.0) if k > 0 else np.zeros(n_rows)
        max_changes = sparse.csr_array(abs(x) * radii[:, None])
        max_changes.eliminate_zeros()
        n_entries = max_changes.nnz
        # u = `weights_to_entries` @ w, and `sum_by_row` @ u adds up each row's entries.
        self.weights_to_entries = sparse.csr_array(
            (max_changes.data, max_changes.indices, np.arange(n_entries + 1)),
            shape=(n_entries, self.n_weights),
        )
        self.sum_by_row = sparse.csr_array(
            (np.ones(n_entries), np.arange(n_entries), max_changes.indptr),
            shape=(n_rows, n_entries),
        )
        entries_per_row = np.diff(max_changes.indptr)
        self.entry_rows = np.repeat(np.arange(n_rows), entries_per_row)
        self.budgets = np.minimum(entries_per_row, k)
        self.multipliers = _Multipliers(hinge=np.zeros(n_rows), excess=np.zeros((2, n_entries)))

    def exact_cost(self, w: np.ndarray) -> float:
        """Return the cost without smoothing."""
        drops = np.abs(self.weights_to_entries @ w)
        sorted_drops = drops[np.lexsort((-drops, self.entry_rows))]  # by row, the largest first
        rank_in_row = np.arange(len(drops)) - self.sum_by_row.indptr[self.entry_rows]
        largest_drops = np.where(rank_in_row < self.k, sorted_drops, 0.0)
        losses = 1 - self.signed_rows @ w + self.sum_by_row @ largest_drops
        return losses.clip(min=0).sum() + self.reg / 2 * w @ w

    def smoothed_cost(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the smoothed cost at (w, τ), and its gradient."""
        w = point[: self.n_weights]
        loss, slopes = self._smoothed_loss(point)
        w_gradient = self.reg * w - self._sum_of_attacked_rows(slopes.hinge, slopes.attack)
        tau_gradient = slopes.hinge * (self.budgets - self.sum_by_row @ slopes.excess.sum(0))
        return loss + self.reg / 2 * w @ w, np.concatenate([w_gradient, tau_gradient])

    def update_multipliers(self, point: np.ndarray) -> None:
        """Take the slopes at `point` as the new multipliers."""
        _, self.multipliers = self._smoothed_loss(point)

    def dual_value(self) -> float:
        """Return the lower bound Σ α − ‖Σ α y x̃‖² / (2 reg), where x̃ are the attacked rows."""
        alpha = self.multipliers.hinge
        attack = self.multipliers.attack
        # The bound holds only for an attack on k features or fewer, so a larger one is shrunk.
        overspending = np.maximum(self.sum_by_row @ abs(attack) / max(self.k, 1), 1)
        row_sum = self._sum_of_attacked_rows(alpha, attack / overspending[self.entry_rows])
        return alpha.sum() - row_sum @ row_sum / (2 * self.reg)

    def _smoothed_loss(self, point: np.ndarray) -> tuple[float, _Multipliers]:
        """Return the sum of the hinges, and the slope of every corner."""
        w, tau = np.split(point, [self.n_weights])
        u = self.weights_to_entries @ w
        excess, excess_slopes = _smoothed_positive_part(
            np.stack([u, -u]) - tau[self.entry_rows],
            multiplier=self.multipliers.excess,
            width=EXCESS_WIDTH / max(self.k, 1),
        )
        margins = self.signed_rows @ w - self.budgets * tau - self.sum_by_row @ excess.sum(0)
        losses, hinge_slopes = _smoothed_positive_part(
            1 - margins, multiplier=self.multipliers.hinge, width=HINGE_WIDTH
        )
        return losses.sum(), _Multipliers(hinge=hinge_slopes, excess=excess_slopes)

    def _sum_of_attacked_rows(self, alpha: np.ndarray, attack: np.ndarray) -> np.ndarray:
        """Return Σ α y x̃, where x̃ are the rows after `attack`."""
        entry_weights = alpha[self.entry_rows] * attack
        return alpha @ self.signed_rows - entry_weights @ self.weights_to_entries


def _smoothed_positive_part(
    z: np.ndarray, multiplier: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the maximum of s z − width/2 (s − multiplier)² over s in [0, 1], and that s."""
    slope = (multiplier + z / width).clip(0, 1)
    return slope * z - width / 2 * (slope - multiplier) ** 2, slope
