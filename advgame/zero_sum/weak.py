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


class Hypothesis(Protocol):
    def predict(self, x: Any) -> np.ndarray:
        """Return 1 or True for the second class."""


Answer = Callable[[np.ndarray], Hypothesis]


class WeakLearner(BaseEstimator, ABC):
    """A learner that prepares once for the many rounds on the same points."""

    @abstractmethod
    def prepare(self, x: np.ndarray, y: np.ndarray, rng: np.random.RandomState) -> Answer:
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

    def prepare(self, x: np.ndarray, y: np.ndarray, rng: np.random.RandomState) -> Answer:
        levels, codes = zip(
            *(np.unique(column, return_inverse=True) for column in x.T), strict=True
        )
        # A level's row holds the signs of its points. The last level of a column is the rest.
        blocks = [sparse.csr_array((2.0 * y - 1, (own, np.arange(len(y)))))[:-1] for own in codes]
        members = sparse.vstack(blocks, format="csr")
        columns = np.repeat(np.arange(len(levels)), [len(own) - 1 for own in levels])
        starts, signs = np.searchsorted(columns, columns), 2.0 * y - 1
        middles = np.concatenate([own[:-1] / 2 + own[1:] / 2 for own in levels])

        def answer(weights: np.ndarray) -> Cut:
            sums, total = (
                np.concatenate([[0], (members @ weights).cumsum()]),
                (signs * weights).sum(),
            )
            edges = np.append(total - 2 * (sums[1:] - sums[starts]), total)
            best = int(np.abs(edges).round(10).argmax())  # so that rounding decides no tie
            if best == len(columns):
                return Cut(0, -np.inf, bool(total > 0))
            return Cut(int(columns[best]), float(middles[best]), bool(edges[best] > 0))

        return answer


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

    def prepare(self, x: np.ndarray, y: np.ndarray, rng: np.random.RandomState) -> Answer:
        def answer(weights: np.ndarray) -> Hyperplane:
            normals = rng.standard_normal((x.shape[1], self.n_draws))
            edges = (weights * (2.0 * y - 1)) @ np.sign(x @ normals)
            best = np.abs(edges).round(10).argmax()
            return Hyperplane(normals[:, best] * (1 if edges[best] > 0 else -1))

        return answer


def prepare_estimator(estimator: Any, x: Any, y: np.ndarray, rng: np.random.RandomState) -> Answer:
    """Refit a scikit-learn classifier each round, on a resample if it takes no weights."""
    seeds = [name for name in estimator.get_params() if name.endswith("random_state")]
    weighted, labels = has_fit_parameter(estimator, "sample_weight"), y.astype(int)

    def answer(weights: np.ndarray) -> Hypothesis:
        model = clone(estimator).set_params(**{name: rng.randint(2**31) for name in seeds})
        if weighted:
            return model.fit(x, labels, sample_weight=weights * len(y))
        rows = rng.choice(len(y), len(y), p=weights)
        return (model if len(set(labels[rows])) > 1 else DummyClassifier()).fit(
            x[rows], labels[rows]
        )

    return answer
