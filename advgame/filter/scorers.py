"""The trained learners, as functions of the feature matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.data.views import FeatureViews
from advgame.errors import InputError

Tensors = dict[str, np.ndarray]
MAX_DENSE_FEATURES = 5000  # up to here a user's network may expect a plain tensor


@dataclass
class Scorer(ABC):
    """A learner's parameters, which can score rows, explain the scores and be attacked.

    The model file holds `kind`, `tensors` and `details`. By default a scorer is explained and
    attacked through its `slopes`, which is a heuristic.
    """

    kind: ClassVar[str]
    is_attacked_exactly: ClassVar[bool] = False

    tensors: Tensors
    n_features: int
    details: dict[str, Any] = field(default_factory=dict)

    @abstractmethod
    def __call__(self, x: Any) -> np.ndarray:
        """Return one score a row."""

    def highest_views(self, views: FeatureViews) -> Any:
        """Return for each row the features of the view that scores highest, and so counts."""
        if views.x.shape[0] == len(views):
            return views.x
        return views.x[views.highest(self(views.x))]

    def score_views(self, views: FeatureViews) -> np.ndarray:
        """Return one score a row: that of its highest view."""
        view_scores = self(views.x)
        return view_scores[views.highest(view_scores)]

    @cached_property
    def slopes(self) -> np.ndarray:
        """What each feature does to the score all by itself."""
        unit_rows_then_zeros = sparse.eye_array(self.n_features + 1, self.n_features, format="csr")
        if self.n_features <= MAX_DENSE_FEATURES:
            unit_rows_then_zeros = unit_rows_then_zeros.toarray()
        scores = self(unit_rows_then_zeros)
        return scores[:-1] - scores[-1]

    def contributions(self, x: Any) -> sparse.csr_array:
        """Return what each feature adds to each row's score."""
        return sparse.csr_array(x * self.slopes)

    def attacked(self, x: Any, attack: Attack, budget: int) -> Any:
        """Return the rows `x` after the edits of `attack` that lower their scores the most."""
        if budget == 0:
            return x
        changes = attack.best_changes(x, self.slopes, budget)
        return x + (changes if sparse.issparse(x) else changes.toarray())


class LinearScorer(Scorer):
    """weight·x + bias."""

    kind = "linear"
    is_attacked_exactly = True

    @classmethod
    def of(cls, action: np.ndarray) -> "LinearScorer":
        """Take the weights followed by the bias."""
        return cls({"weight": action[:-1], "bias": action[-1:]}, n_features=len(action) - 1)

    def __call__(self, x: Any) -> np.ndarray:
        return x @ self.tensors["weight"] + self.tensors["bias"][0]

    @cached_property
    def slopes(self) -> np.ndarray:
        return self.tensors["weight"]


class MLPScorer(Scorer):
    """One hidden layer of tanh units. The tensors have the names of `MLPLearner`'s layers."""

    kind = "mlp"

    def __call__(self, x: Any) -> np.ndarray:
        hidden = np.tanh(x @ self.tensors["net.0.weight"].T + self.tensors["net.0.bias"])
        return hidden @ self.tensors["net.2.weight"][0] + self.tensors["net.2.bias"][0]


@dataclass
class CustomScorer(Scorer):
    """A user's `Learner`. `details` has its "class" by name, and its constructor's "arguments"."""

    kind = "custom"
    function: Callable[[Any], np.ndarray] | None = None

    def attach_(self, learner: Any) -> None:
        """Score with the user's class, or an instance of it, which a model file cannot hold."""
        # `restore` is a static method of `Learner`, which this module must not import.
        self.function = learner.restore(learner, self.details["arguments"], self.tensors)

    def __call__(self, x: Any) -> np.ndarray:
        if self.function is None:
            raise InputError(
                f"the model was trained with your class {self.details['class']}, and a model file "
                "runs no code: pass the class as `learner` or --learner"
            )
        return self.function(x)


SCORERS: dict[str, type[Scorer]] = {
    scorer.kind: scorer for scorer in (LinearScorer, MLPScorer, CustomScorer)
}
