"""The fastest logistic regression of scikit-learn at a given accuracy."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from advgame import GameClassifier
from benchmarks.datasets import Data
from benchmarks.timing import seconds

SOLVERS = ("newton-cg", "liblinear", "lbfgs")


def fastest(data: Data, reg: float, accuracy: float) -> tuple[str, Callable[[], Any]]:
    """Find the solver and the loosest tolerance that come within `accuracy` of the least cost.

    The search itself is not timed, and a constant column gives every solver our intercept.
    """
    x, y = data
    ones = np.ones((len(y), 1))
    x = sparse.hstack([x, ones], format="csr") if sparse.issparse(x) else np.hstack([x, ones])

    def cost(model: Any) -> float:
        w = model.coef_[0]
        return np.logaddexp(0, np.where(y, -1, 1) * (x @ w)).sum() + reg / 2 * w @ w

    exact = GameClassifier(learner_reg=reg, fit_intercept=False, tol=accuracy / 100)
    least = cost(exact.fit(x, y, adversary_weight=np.zeros(len(y))))
    best, winner = math.inf, None
    for solver in SOLVERS:
        for tol in 10 ** np.arange(-2, -12, -0.5):
            model = LogisticRegression(
                C=1 / reg, solver=solver, tol=tol, fit_intercept=False, max_iter=10_000
            )
            with warnings.catch_warnings(action="ignore"):
                time = seconds(partial(model.fit, x, y))
            if time > best:
                break
            if cost(model) - least <= accuracy * max(1.0, least):
                best, winner = time, (solver, partial(model.fit, x, y))
                break
    assert winner is not None
    return winner
