"""Boosting as a game: the points are the experts, and a weak learner is the column player."""

import copy
import math
from itertools import islice
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from advgame.classifier import BinaryClassifier, two_classes
from advgame.errors import InputError
from advgame.zero_sum.experts import Experts
from advgame.zero_sum.oracle import Oracle, play
from advgame.zero_sum.weak import Hypothesis, Stump, WeakLearner, prepare_estimator

ROUNDING = 1e-12  # edges that differ by less are equal
TIE_BREAK_VOTES = 0.5  # less than one hypothesis has, so that it decides only ties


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
        random_state: Seeds the weak learner. None starts from NumPy's global state, without
            advancing it.

    Attributes:
        estimators_: The hypotheses, which predict 1 for `classes_[1]`.
        edges_: Their weighted accuracies, less ½.
        majority_sign_: 1 if `classes_[1]` has more of the training weight, and otherwise −1.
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
        self._check_parameters()
        X, y = validate_data(self, X, y, accept_sparse=self._sparse_format(), dtype=np.float64)
        self.classes_ = two_classes(y)
        prior = _prior(sample_weight, len(y))
        has_weight = prior > 0
        X = X[has_weight]
        positive = y[has_weight] == self.classes_[1]
        prior = prior[has_weight]
        self.majority_sign_ = 1.0 if prior @ positive > prior @ ~positive else -1.0

        rounds_needed = math.ceil(2 / self.gamma**2 * math.log(1 / self.mu))
        n_rounds = rounds_needed if self.n_rounds is None else self.n_rounds
        points = Experts(len(prior), self.gamma, prior)
        self.estimators_: list[Hypothesis] = []
        edges = []
        for played in islice(play(points, self._oracle(X, positive)), n_rounds):
            edge = float(played.distribution @ played.payoffs) - 0.5
            if edge <= ROUNDING:
                break
            self.estimators_.append(played.move)
            edges.append(edge)
        self.edges_ = np.array(edges)
        self._state_guarantee(rounds_needed, stopped_early=len(edges) < n_rounds)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the margin of the vote, from −1 to 1. The larger class breaks a tie."""
        check_is_fitted(self)
        X = validate_data(
            self, X, accept_sparse=self._sparse_format(), dtype=np.float64, reset=False
        )
        votes = np.full(X.shape[0], self.majority_sign_ * TIE_BREAK_VOTES)
        for hypothesis in self.estimators_:
            votes += 2.0 * hypothesis.predict(X) - 1
        return votes / (len(self.estimators_) + TIE_BREAK_VOTES)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "lean_" in state:  # as release 0.1.0 pickled it
            state["majority_sign_"] = state.pop("lean_")
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = bool(self._sparse_format())
        return tags

    def _check_parameters(self) -> None:
        if not (0 < self.gamma <= 0.5 and 0 < self.mu < 1):
            raise InputError(f"need 0 < gamma ≤ ½ and 0 < mu < 1, not {self.gamma} and {self.mu}")
        is_count = isinstance(self.n_rounds, Integral) and self.n_rounds > 0
        if self.n_rounds is not None and not is_count:
            raise InputError(f"n_rounds must be a whole number above 0, not {self.n_rounds!r}")

    def _sparse_format(self) -> Literal["csr", False]:
        """Return scikit-learn's `accept_sparse`, which depends on the weak learner."""
        if self.estimator is not None and get_tags(self.estimator).input_tags.sparse:
            return "csr"
        return False

    def _oracle(self, X: Any, positive: np.ndarray) -> Oracle:
        """Return the column player, whose move is a hypothesis. It pays 1 where it is right."""
        weak_learner = Stump() if self.estimator is None else self.estimator
        rng = check_random_state(self.random_state)
        if self.random_state is None:
            rng = copy.deepcopy(rng)  # it is NumPy's global generator
        if isinstance(weak_learner, WeakLearner):
            X = np.asfortranarray(X)  # a stump reads one column at a time
            fit = weak_learner.prepare(X, positive, rng)
        else:
            fit = prepare_estimator(weak_learner, X, positive, rng)

        def oracle(weights: np.ndarray) -> tuple[Hypothesis, np.ndarray]:
            hypothesis = fit(weights)
            return hypothesis, hypothesis.predict(X) == positive

        return oracle

    def _state_guarantee(self, rounds_needed: int, stopped_early: bool) -> None:
        """Set `guaranteed_` and `reason_` from the edges."""
        n_played = len(self.edges_)
        n_with_edge = int((self.edges_ >= self.gamma - ROUNDING).sum())
        self.guaranteed_ = n_with_edge == n_played and n_played >= rounds_needed
        if self.guaranteed_:
            self.reason_ = f"the training error is at most {self.mu:g}"
        else:
            self.reason_ = (
                f"the guarantee is void: it needs {rounds_needed} rounds with the edge "
                f"{self.gamma:g}, and {n_with_edge} of {n_played} had it"
            )
        if stopped_early:
            self.reason_ = f"the weak learner had no edge in round {n_played + 1}; {self.reason_}"


def _prior(sample_weight: Any, n: int) -> np.ndarray:
    """Return the points' first weights, which need not sum to 1."""
    if sample_weight is None:
        return np.ones(n)
    prior = np.asarray(sample_weight, float)
    valid = np.isfinite(prior) & (prior >= 0)
    if prior.shape != (n,) or not valid.all() or not prior.any():
        raise InputError(f"sample_weight must be {n} weights of 0 or more, and not all zero")
    return prior
