"""The whole text's score: linear in the words, and divided by their number."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.bound_kind import BOUND
from advgame.attacks.candidates import Candidates, WordEdits, in_parts
from advgame.data.length import FewWordsDiscount, LengthFactor
from advgame.data.views import FeatureViews
from advgame.filter.members.additive import MAX_SAFE_EDITS
from advgame.filter.members.linear import LinearScorer


class TextScorer(LinearScorer):
    """weight·x × the `LengthFactor` + bias − the `FewWordsDiscount`. Both are in `details`.

    Even a word that lowers no sum may dilute one, so attacks try every count of edits.
    """

    kind = "text"
    pasting_kind = BOUND

    @cached_property
    def length(self) -> LengthFactor:
        return LengthFactor(**self.details["length"])

    @cached_property
    def discount(self) -> FewWordsDiscount:
        return FewWordsDiscount(**self.details.get("discount", {}))

    def __call__(self, x: Any) -> np.ndarray:
        return self._from_sums(x @ self.slopes, x.sum(axis=1))

    def contributions(self, views: FeatureViews) -> sparse.csr_array:
        return sparse.csr_array(self.length.scaled(self.highest_views(views)) * self.slopes)

    def attacked(self, x: Any, attack: Attack, budget: int) -> Any:
        edits = attack.word_edits(budget)
        if budget == 0 or edits is None or edits.are_priced:
            return super().attacked(x, attack, budget)
        attacked = []
        for part in in_parts(x, edits):
            scores, additions, removals = self._edited_scores(part, edits)
            lowest = scores.reshape(len(scores), np.prod(scores.shape[1:])).argmin(1)
            n_added, n_removed = np.unravel_index(lowest, scores.shape[1:])
            added = additions.changes(additions.first(n_added), x.shape[1])
            removed = removals.changes(removals.first(n_removed), x.shape[1])
            attacked.append(part + added + removed)
        return sparse.vstack(attacked, format="csr")

    def scores_under(self, x: Any, attack: Attack, budget: int) -> np.ndarray:
        edits = attack.word_edits(budget)
        if edits is None or not edits.are_priced:
            return super().scores_under(x, attack, budget)
        # Fractional edits bound the sum. The new length is unknown.
        sums = self.attacked(x, attack, budget) @ self.slopes
        n_words = np.diff(x.indptr)
        fewest = (n_words - edits.most_words(edits.remove)).clip(min=0)
        return self._lowest_at_any_length(sums, fewest, n_words + edits.most_words(edits.add))

    def pasted_scores(
        self, x: Any, editable: np.ndarray, count: int | None, n_misspelt: int = 0
    ) -> np.ndarray:
        if count is not None or n_misspelt:
            return super().pasted_scores(x, editable, count, n_misspelt)
        sums = x @ self.slopes + self.innocence_to_add(x, editable)
        return self._lowest_at_any_length(sums, np.diff(x.indptr), np.array(x.shape[1]))

    def edits_withstood(self, x: Any, edits: WordEdits, threshold: float) -> np.ndarray:
        scores, _, _ = self._edited_scores(x, edits)
        n_edits = np.arange(scores.shape[1])[:, None] + np.arange(scores.shape[2])
        fewest_that_pass = np.where(scores <= threshold, n_edits, MAX_SAFE_EDITS + 1)
        return (fewest_that_pass.min(axis=(1, 2)) - 1).clip(0, MAX_SAFE_EDITS)

    def _from_sums(self, sums: np.ndarray, n_words: np.ndarray) -> np.ndarray:
        """Return the scores of rows with these w·x and these numbers of words."""
        return sums * self.length(n_words) + self.tensors["bias"][0] - self.discount(n_words)

    def _lowest_at_any_length(
        self, sums: np.ndarray, fewest: np.ndarray, most: np.ndarray
    ) -> np.ndarray:
        """Bound the scores by the worse end of the factor, and by the largest discount."""
        scaled = np.minimum(sums * self.length(fewest), sums * self.length(most))
        return scaled + self.tensors["bias"][0] - self.discount(fewest)

    def _edited_scores(self, x: Any, edits: WordEdits) -> tuple[np.ndarray, Candidates, Candidates]:
        """Return the least score after a additions and d removals at [row, a, d], and the words."""
        additions = Candidates.to_add(x, self.slopes, edits)
        removals = Candidates.to_remove(x, self.slopes, edits)
        added = additions.running_drops()[:, :, None]
        removed = removals.running_drops()[:, None, :]
        sums = (x @ self.slopes)[:, None, None] - added - removed
        growth = np.arange(added.shape[1])[:, None] - np.arange(removed.shape[2])
        n_words = (np.diff(x.indptr)[:, None, None] + growth).clip(min=0)
        return self._from_sums(sums, n_words), additions, removals
