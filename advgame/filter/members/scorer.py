"""A member that is a function of one row of features, and so can be attacked directly."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.bound_kind import HEURISTIC
from advgame.attacks.candidates import in_parts
from advgame.attacks.words import EditWords, unit_prices
from advgame.data.views import FeatureViews
from advgame.filter.members.member import Member, WorstCase

MAX_DENSE_FEATURES = 5000  # up to here a user's network may expect a plain tensor


class Scorer(Member):
    """A subclass defines `__call__`. It is then explained and attacked through its `slopes`.

    That attack is a heuristic. With a better one, define `attacked` and `bound_kind`.
    """

    is_linear: ClassVar[bool] = False  # whether its tensors are those of a `LinearLearner`
    has_weights: ClassVar[bool] = True  # whether one slope a feature describes it to a reader

    @abstractmethod
    def __call__(self, x: Any) -> np.ndarray:
        """Return one score a row."""

    @cached_property
    def slopes(self) -> np.ndarray:
        """What each feature does to the score all by itself."""
        n_features = self.encoder.n_features
        unit_rows_then_zeros = sparse.eye_array(n_features + 1, n_features, format="csr")
        if n_features <= MAX_DENSE_FEATURES:
            unit_rows_then_zeros = unit_rows_then_zeros.toarray()
        scores = self(unit_rows_then_zeros)
        return scores[:-1] - scores[-1]

    def view_scores(self, views: FeatureViews) -> np.ndarray:
        return self(views.x)

    def highest_views(self, views: FeatureViews, literal: bool = False) -> Any:
        """Return for each row the features of its highest view, or of its highest literal one."""
        if views.x.shape[0] == len(views):
            return views.x
        scores = self.doubted_scores(views)
        if literal:
            scores = np.where(views.is_literal, scores, -np.inf)
        return views.x[views.highest(scores)]

    def contributions(self, views: FeatureViews) -> sparse.csr_array:
        return sparse.csr_array(self.highest_views(views) * self.slopes)

    def attacked(self, x: Any, attack: Attack, budget: int) -> Any:
        """Return the rows `x` after the edits of `attack` that lower their scores the most."""
        if budget == 0:
            return x
        changes = attack.best_changes(x, self.slopes, budget)
        return x + (changes if sparse.issparse(x) else changes.toarray())

    def scores_under(self, x: Any, attack: Attack, budget: int) -> np.ndarray:
        """Return the scores of the rows `x` under an attack, as surely as `bound_kind` says."""
        return self(self.attacked(x, attack, budget))

    def bound_kind(self, x: Any, attack: Attack, budget: int) -> str:
        """Say how sure `scores_under` is, with the same arguments."""
        return HEURISTIC

    def attack_bound(self, views: FeatureViews, attack: Attack, budget: int) -> WorstCase | None:
        bound_kind = self.bound_kind(views.x, attack, budget)
        if bound_kind == HEURISTIC:
            return None
        scores = self.scores_under(self.highest_views(views, literal=True), attack, budget)
        has_literal_view = views.best(views.is_literal.astype(int)) > 0
        return WorstCase(np.where(has_literal_view, scores, -np.inf), bound_kind)

    def pasted_scores(
        self, x: Any, editable: np.ndarray, count: int | None, n_misspelt: int = 0
    ) -> np.ndarray:
        """Return the scores of the rows `x` with `count` words pasted on, or with any number."""
        n_added = self.encoder.n_features if count is None else count
        attack = EditWords(unit_prices(editable), sizes={1: (n_added, n_misspelt)})
        parts = in_parts(x, attack.word_edits(1))
        return np.concatenate([self.scores_under(part, attack, 1) for part in parts])

    def negated(self) -> "Scorer":
        """Return the scorer with the opposite sign, which a legitimate row would attack."""
        raise NotImplementedError
