"""Boosting as a game: the points are the experts, and a weak learner is the column player."""

import math
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from advgame.classifier import BinaryClassifier, two_classes
from advgame.errors import InputError
from advgame.zero_sum.experts import Experts
from advgame.zero_sum.oracle import play
from advgame.zero_sum.weak import Hypothesis, Stump, WeakLearner, prepare_estimator

ROUNDING = 1e-12


class BoostingClassifier(BinaryClassifier):
    """The majority vote of weak hypotheses.

    Each round, the weight of every point that was classified rightly falls by the factor 1 − γ.
    If every hypothesis has a weighted accuracy of at least ½ + γ, then after
    T = (2/γ²) ln(1/μ) rounds the training error is at most μ.

    Args:
        estimator: `Stump()`, which is the default, `RandomHyperplane()`, or any scikit-learn
            classifier.
        gamma, mu: γ and μ.
        n_rounds: A number of rounds to use in place of T.

    Attributes:
        estimators_: The hypotheses, which predict 1 for `classes_[1]`.
        edges_: Their weighted accuracies, less ½.
        guaranteed_: Whether there were T rounds, all with the edge γ.
        reason_: Why boosting ended, and what that means for the guarantee.
    """

    def __init__(
        self,
        estimator: Any = None,
        gamma: float = 0.1,
        mu: float = 0.1,
        n_rounds: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.gamma = gamma
        self.mu = mu
        self.n_rounds = n_rounds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Play the rounds. `sample_weight` is the points' first distribution."""
        if not (0 < self.gamma <= 0.5 and 0 < self.mu < 1):
            raise InputError(f"need 0 < gamma ≤ ½ and 0 < mu < 1, not {self.gamma} and {self.mu}")
        if not (
            self.n_rounds is None or (isinstance(self.n_rounds, Integral) and self.n_rounds > 0)
        ):
            raise InputError(f"n_rounds must be a whole number above 0, not {self.n_rounds!r}")
        X, y = validate_data(self, X, y, accept_sparse=self._formats(), dtype=np.float64)
        self.classes_, prior = two_classes(y), _prior(sample_weight, len(y))
        X, y, prior = X[prior > 0], (y == self.classes_[1])[prior > 0], prior[prior > 0]
        weak, rng = (
            Stump() if self.estimator is None else self.estimator,
            check_random_state(self.random_state),
        )
        if isinstance(weak, WeakLearner):
            X = np.asfortranarray(X)
            answer = weak.prepare(X, y, rng)
        else:
            answer = prepare_estimator(weak, X, y, rng)

        def oracle(weights: np.ndarray) -> tuple[Hypothesis, np.ndarray]:
            hypothesis = answer(weights)
            return hypothesis, hypothesis.predict(X) == y

        needed = math.ceil(2 / self.gamma**2 * math.log(1 / self.mu))
        rounds = play(Experts(len(y), self.gamma, prior), oracle)
        self.estimators_, self.reason_ = [], ""
        edges: list[float] = []
        for weights, hypothesis, right in islice(rounds, self.n_rounds or needed):
            if (edge := float(weights @ right) - 0.5) <= ROUNDING:
                self.reason_ = f"the weak learner had no edge in round {len(edges) + 1}; "
                break
            self.estimators_.append(hypothesis)
            edges.append(edge)
        self.edges_, self.lean_ = np.array(edges), 1.0 if prior @ y > prior @ ~y else -1.0
        short = int((self.edges_ < self.gamma - ROUNDING).sum())
        self.guaranteed_ = not short and len(edges) >= needed
        self.reason_ += (
            f"the training error is at most {self.mu:g}"
            if self.guaranteed_
            else f"the guarantee is void: it needs {needed} rounds with the edge {self.gamma:g}, "
            f"and {len(edges) - short} of {len(edges)} had it"
        )
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the margin of the vote, from −1 to 1. The larger class breaks a tie."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=self._formats(), dtype=np.float64, reset=False)
        votes = np.full(X.shape[0], self.lean_ / 2)
        for hypothesis in self.estimators_:
            votes += 2.0 * hypothesis.predict(X) - 1
        return votes / (len(self.estimators_) + 0.5)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = bool(self._formats())
        return tags

    def _formats(self) -> Any:
        return self.estimator is not None and get_tags(self.estimator).input_tags.sparse and "csr"


def _prior(sample_weight: Any, n: int) -> np.ndarray:
    prior = np.ones(n) if sample_weight is None else np.asarray(sample_weight, float)
    if prior.shape != (n,) or not (np.isfinite(prior) & (prior >= 0)).all() or not prior.any():
        raise InputError(f"sample_weight must be {n} weights of 0 or more, and not all zero")
    return prior
