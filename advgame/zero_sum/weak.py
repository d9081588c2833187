"""Weak learners, which answer a distribution over the training points with a hypothesis."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

EDGE_DIGITS = 10  # edges are compared to this many digits, so that rounding decides no tie
SEED_LIMIT = 2**31


class Hypothesis(Protocol):
    """A fitted weak classifier."""

    def predict(self, x: Any) -> np.ndarray:
        """Return 1 or True for the second class."""


WeightedFit = Callable[[np.ndarray], Hypothesis]
"""Fits a hypothesis to a distribution over the training points."""


class WeakLearner(BaseEstimator, ABC):
    """A learner that prepares once for the many rounds on the same points."""

    @abstractmethod
    def prepare(self, x: np.ndarray, y: np.ndarray, rng: np.random.RandomState) -> WeightedFit:
        """Return the function from a distribution to a hypothesis, for boolean labels `y`."""


@dataclass
class Cut:
    """Says the second class above `threshold` in one column, or with `above` false, below it."""

    column: int
    threshold: float
    above: bool

    def predict(self, x: np.ndarray) -> np.ndarray:
        return (x[:, self.column] > self.threshold) == self.above


class Stump(WeakLearner):
    """The single cut of the greatest weighted accuracy. The columns are sorted only once."""

    def prepare(self, x: np.ndarray, y: np.ndarray, rng: np.random.RandomState) -> WeightedFit:
        return _CutSearch(x, y).best_cut


class _CutSearch:
    """Every cut between two neighbouring values of a column, ordered by column and threshold.

    With signs s = ±1 and weights p, saying the second class above a cut has the correlation
    Σ p s − 2 Σ_below p s, which is twice its edge. One running sum gives Σ_below for all cuts.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.signs = 2.0 * y - 1
        points = np.arange(len(y))
        blocks = []
        thresholds = []
        for column in x.T:
            levels, level_of_point = np.unique(column, return_inverse=True)
            signs_by_level = sparse.csr_array((self.signs, (level_of_point, points)))
            blocks.append(signs_by_level[:-1])  # no cut lies above the last level
            thresholds.append(levels[:-1] / 2 + levels[1:] / 2)  # halved first, against overflow
        # Row k holds the signs of the points whose value is the next below cut k.
        self.signs_at_level = sparse.vstack(blocks, format="csr")
        self.thresholds = np.concatenate(thresholds)
        self.columns = np.repeat(np.arange(x.shape[1]), [len(cuts) for cuts in thresholds])
        self.first_cut_of_column = np.searchsorted(self.columns, self.columns)

    def best_cut(self, weights: np.ndarray) -> Cut:
        running_sums = np.concatenate([[0], (self.signs_at_level @ weights).cumsum()])
        # One running sum serves all columns, less what it had reached at each column's start.
        below = running_sums[1:] - running_sums[self.first_cut_of_column]
        total = (self.signs * weights).sum()
        # The last candidate cuts nothing off, and so says one class for all points.
        correlations = np.append(total - 2 * below, total)
        best = _strongest(correlations)
        above = bool(correlations[best] > 0)
        if best == len(self.thresholds):
            return Cut(column=0, threshold=-np.inf, above=above)
        threshold = float(self.thresholds[best])
        return Cut(column=int(self.columns[best]), threshold=threshold, above=above)


@dataclass
class Hyperplane:
    """Says the second class on the side that `normal` points to."""

    normal: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x @ self.normal > 0


class RandomHyperplane(WeakLearner):
    """The best of `n_draws` random hyperplanes through the origin, each tried both ways round."""

    def __init__(self, n_draws: int = 20) -> None:
        self.n_draws = n_draws

    def prepare(self, x: np.ndarray, y: np.ndarray, rng: np.random.RandomState) -> WeightedFit:
        signs = 2.0 * y - 1

        def fit(weights: np.ndarray) -> Hyperplane:
            normals = rng.standard_normal((x.shape[1], self.n_draws))
            correlations = (weights * signs) @ np.sign(x @ normals)
            best = _strongest(correlations)
            orientation = 1 if correlations[best] > 0 else -1
            return Hyperplane(orientation * normals[:, best])

        return fit


def prepare_estimator(
    estimator: Any, x: Any, y: np.ndarray, rng: np.random.RandomState
) -> WeightedFit:
    """Refit a scikit-learn classifier each round, on a resample if it takes no weights."""
    seed_parameters = [name for name in estimator.get_params() if name.endswith("random_state")]
    takes_weights = has_fit_parameter(estimator, "sample_weight")
    labels = y.astype(int)

    def fit(weights: np.ndarray) -> Hypothesis:
        seeds = {name: rng.randint(SEED_LIMIT) for name in seed_parameters}
        model = clone(estimator).set_params(**seeds)
        if takes_weights:
            return model.fit(x, labels, sample_weight=weights * len(y))
        rows = rng.choice(len(y), size=len(y), p=weights)
        if len(set(labels[rows])) == 1:  # most classifiers refuse a single class
            model = DummyClassifier()
        return model.fit(x[rows], labels[rows])

    return fit


def _strongest(correlations: np.ndarray) -> int:
    """Index the largest in size. A hypothesis with a negative one is good when turned round."""
    return int(np.abs(correlations).round(EDGE_DIGITS).argmax())
