"""The text filter: divided by length, and no lower than its best passage."""

from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.candidates import Candidates, in_parts
from advgame.data.views import FeatureViews
from advgame.filter.passages import best_passages
from advgame.filter.scorers import LinearScorer, Scorer
from advgame.length import LengthFactor
from advgame.rigour import BOUND


class TextScorer(LinearScorer):
    """The higher of the whole text's score, and its best passage's less a handicap.

    A score is weight·x × the `LengthFactor` + bias. `details` has that factor's fields as "length",
    and the "handicap", which is None without passages. Calling it scores the whole text alone.
    """

    kind = "text"

    @classmethod
    def dividing(cls, linear: Scorer, length: LengthFactor) -> "TextScorer":
        return cls(linear.tensors, linear.n_features, {"length": asdict(length), "handicap": None})

    def with_handicap(self, handicap: float) -> "TextScorer":
        return replace(self, details=self.details | {"handicap": handicap})

    @cached_property
    def length(self) -> LengthFactor:
        return LengthFactor(**self.details["length"])

    def __call__(self, x: Any) -> np.ndarray:
        return self.from_sums(x @ self.slopes, x.sum(axis=1))

    def from_sums(self, sums: np.ndarray, n_words: np.ndarray) -> np.ndarray:
        return sums * self.length(n_words) + self.tensors["bias"][0]

    def passage_scores(self, views: FeatureViews) -> np.ndarray:
        """Return the score of each view's best passage, before the handicap."""
        if views.order is None:
            return np.full(views.x.shape[0], -np.inf)
        return best_passages(views.order, self.slopes, self.length) + self.tensors["bias"][0]

    def score_views(self, views: FeatureViews) -> np.ndarray:
        return views.best(self._or_passages(self(views.x), views))

    def contributions(self, x: Any) -> sparse.csr_array:
        return sparse.csr_array(self.length.scaled(x) * self.slopes)

    def attacked(self, x: Any, attack: Attack, budget: int) -> Any:
        """Even a word that lowers no sum may dilute one, so every count of edits is tried."""
        edits = attack.word_edits(budget)
        if budget == 0 or edits is None or edits.are_priced:
            return super().attacked(x, attack, budget)
        attacked = []
        for part in in_parts(x, edits):
            additions = Candidates.to_add(part, self.slopes, edits)
            removals = Candidates.to_remove(part, self.slopes, edits)
            scores = self.edited_scores(part, additions, removals)
            lowest = scores.reshape(len(scores), np.prod(scores.shape[1:])).argmin(1)
            n_added, n_removed = np.unravel_index(lowest, scores.shape[1:])
            added = additions.changes(additions.first(n_added), self.n_features)
            removed = removals.changes(removals.first(n_removed), self.n_features)
            attacked.append(part + added + removed)
        return sparse.vstack(attacked, format="csr")

    def scores_under(self, x: Any, attack: Attack, budget: int) -> np.ndarray:
        edits = attack.word_edits(budget)
        if edits is None or not edits.are_priced:
            return super().scores_under(x, attack, budget)
        # Fractional edits bound the sum. The new length is unknown, so take its worse extreme.
        sums = self.attacked(x, attack, budget) @ self.slopes
        n_words = np.diff(x.indptr)
        longest = self.from_sums(sums, n_words + edits.most_words(edits.add))
        shortest = self.from_sums(sums, (n_words - edits.most_words(edits.remove)).clip(min=0))
        return np.minimum(longest, shortest)

    def rigour(self, attack: Attack, budget: int, x: Any) -> str:
        """An attack on the whole text leaves the passages out, which can only raise a score."""
        return super().rigour(attack, budget, x) if self.details["handicap"] is None else BOUND

    def pasted_view_scores(
        self, views: FeatureViews, editable: np.ndarray, count: int | None
    ) -> np.ndarray:
        return self._or_passages(super().pasted_view_scores(views, editable, count), views)

    def _or_passages(self, view_scores: np.ndarray, views: FeatureViews) -> np.ndarray:
        if self.details["handicap"] is None:
            return view_scores
        return np.maximum(view_scores, self.passage_scores(views) - self.details["handicap"])
