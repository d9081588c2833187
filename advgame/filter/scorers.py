"""The trained learners, as functions of the feature matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.candidates import Candidates, in_parts
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.words import AddWords
from advgame.data.views import FeatureViews
from advgame.rigour import BOUND, EXACT, HEURISTIC

Tensors = dict[str, np.ndarray]
MAX_DENSE_FEATURES = 5000  # up to here a user's network may expect a plain tensor


@dataclass
class Scorer(ABC):
    """A learner's parameters, which can score rows, explain the scores and be attacked.

    The model file holds `kind`, `tensors` and `details`. By default a scorer is explained and
    attacked through its `slopes`, which is a heuristic.
    """

    kind: ClassVar[str]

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

    def highest_literal_views(self, views: FeatureViews) -> Any:
        """Do the same among the views in which an edit changes one word only."""
        return views.x[views.highest(np.where(views.is_literal, self(views.x), -np.inf))]

    def score_views(self, views: FeatureViews) -> np.ndarray:
        """Return one score a row: that of its highest view."""
        scores = self(views.x)
        return scores if len(scores) == len(views) else views.best(scores)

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

    def scores_under(self, x: Any, attack: Attack, budget: int) -> np.ndarray:
        """Return the scores of the rows `x` under an attack, as surely as `rigour` says."""
        return self(self.attacked(x, attack, budget))

    def rigour(self, attack: Attack, budget: int, x: Any) -> str:
        """Say how sure `scores_under` is, with the same arguments."""
        return HEURISTIC

    def column_gains(self, x: Any, attack: ChangeColumns) -> np.ndarray | None:
        """Return rows × columns, whose k largest bound what k changes take off a row's score.

        None means that nothing is proven.
        """
        return None

    def negated(self) -> "Scorer":
        """Return the scorer with the opposite sign, which a legitimate row would attack."""
        raise NotImplementedError

    def pasted_scores(self, views: FeatureViews, editable: np.ndarray, count: int | None) -> Any:
        """Return the rows' scores with `count` words pasted on, or with any number."""
        attack = AddWords(editable)
        x = self.highest_views(views)
        budget = self.n_features if count is None else count
        parts = in_parts(x, attack.word_edits(budget))
        return np.concatenate([self.scores_under(part, attack, budget) for part in parts])


class LinearScorer(Scorer):
    """weight·x + bias."""

    kind = "linear"

    @classmethod
    def of(cls, action: np.ndarray) -> "LinearScorer":
        """Take the weights followed by the bias."""
        return cls({"weight": action[:-1], "bias": action[-1:]}, n_features=len(action) - 1)

    def __call__(self, x: Any) -> np.ndarray:
        return x @ self.tensors["weight"] + self.tensors["bias"][0]

    @cached_property
    def slopes(self) -> np.ndarray:
        return self.tensors["weight"]

    def rigour(self, attack: Attack, budget: int, x: Any) -> str:
        return BOUND if attack.is_priced else EXACT

    def column_gains(self, x: Any, attack: ChangeColumns) -> np.ndarray | None:
        return attack.gains(x, self.slopes)

    def negated(self) -> Scorer:
        return replace(self, tensors={name: -tensor for name, tensor in self.tensors.items()})

    def from_sums(self, sums: np.ndarray, n_words: np.ndarray) -> np.ndarray:
        """Return the scores of rows with these w·x and these numbers of words."""
        return sums + self.tensors["bias"][0]

    def edited_scores(self, x: Any, additions: Candidates, removals: Candidates) -> np.ndarray:
        """Return the least score after exactly a additions and d removals, at [row, a, d]."""
        added = additions.running_drops()[:, :, None]
        removed = removals.running_drops()[:, None, :]
        sums = (x @ self.slopes)[:, None, None] - added - removed
        growth = np.arange(added.shape[1])[:, None] - np.arange(removed.shape[2])
        return self.from_sums(sums, (np.diff(x.indptr)[:, None, None] + growth).clip(min=0))

    def pasted_scores(self, views: FeatureViews, editable: np.ndarray, count: int | None) -> Any:
        return views.best_literal(self.pasted_view_scores(views, editable, count))

    def pasted_view_scores(
        self, views: FeatureViews, editable: np.ndarray, count: int | None
    ) -> np.ndarray:
        """Do what `pasted_scores` does, for each view."""
        x = views.x
        if count is not None:
            return self.scores_under(x, AddWords(editable), count)
        innocence = np.where(editable, self.slopes.clip(max=0), 0)
        sums = x @ self.slopes + innocence.sum() - x @ innocence
        shortest = self.from_sums(sums, np.diff(x.indptr))
        return np.minimum(shortest, self.from_sums(sums, np.array(self.n_features)))


class TfidfScorer(Scorer):
    """weight·(idf × x) / ‖idf × x‖ + bias, which is a baseline's."""

    kind = "tfidf"

    def __call__(self, x: Any) -> np.ndarray:
        norms = np.sqrt(x @ self.tensors["idf"] ** 2)
        return x @ self.slopes / np.where(norms > 0, norms, 1) + self.tensors["bias"][0]

    @cached_property
    def slopes(self) -> np.ndarray:
        return self.tensors["weight"] * self.tensors["idf"]
