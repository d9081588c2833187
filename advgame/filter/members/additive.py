"""A scorer whose score is a sum over words and columns, so that its worst case is known."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from advgame.attacks.bound_kind import EXACT
from advgame.attacks.candidates import Candidates, WordEdits, in_parts
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.words import unit_prices
from advgame.data.views import FeatureViews
from advgame.filter.members.member import WorstCase
from advgame.filter.members.scorer import Scorer

MAX_SAFE_EDITS = 100  # no more are tried


class AdditiveScorer(Scorer):
    """Proves the guarantees of docs/reference/guarantee.md for a score that is linear in the words.

    They rest on literal views. A row's score is at least that of each, and in those an edit of the
    raw text changes no word but its own.
    """

    has_proofs = True
    pasting_kind: ClassVar[str] = EXACT

    @abstractmethod
    def column_gains(self, x: Any, attack: ChangeColumns) -> np.ndarray | None:
        """Return rows × columns, whose k largest bound what k changes take off a row's score.

        None means that nothing is proven.
        """

    def pasting_bound(
        self, views: FeatureViews, editable: np.ndarray, count: int | None, n_misspelt: int = 0
    ) -> WorstCase:
        scores = self.pasted_scores(views.x, editable, count, n_misspelt)
        return WorstCase(views.best_literal(scores), self.pasting_kind)

    def pasted_scores(
        self, x: Any, editable: np.ndarray, count: int | None, n_misspelt: int = 0
    ) -> np.ndarray:
        if count is not None or n_misspelt:
            return super().pasted_scores(x, editable, count, n_misspelt)
        return self(x) + self.innocence_to_add(x, editable)

    def innocence_to_add(self, x: Any, editable: np.ndarray) -> np.ndarray:
        """Return the sum of the negative weights of the editable words that each row lacks."""
        n_words = len(self.encoder.vocabulary)
        innocence = np.where(editable, self.slopes.clip(max=0), 0)[:n_words]
        return innocence.sum() - x[:, :n_words] @ innocence

    def safe_edits(self, views: FeatureViews, threshold: float) -> np.ndarray:
        is_useful = views.is_literal & (self(views.x) > threshold)
        counts = np.zeros(views.x.shape[0], int)
        if is_useful.any():
            x = views.x[is_useful]
            edits = WordEdits(MAX_SAFE_EDITS, MAX_SAFE_EDITS, unit_prices(self.encoder.is_word))
            parts = in_parts(x, edits) if self.encoder.has_word_presence else [x]
            by_part = [self.edits_withstood(part, edits, threshold) for part in parts]
            counts[is_useful] = np.concatenate(by_part)
        return views.best(counts)

    def edits_withstood(self, x: Any, edits: WordEdits, threshold: float) -> np.ndarray:
        """Count the edits that each row withstands. Each takes its own part off the score."""
        column_gains = self.column_gains(x, ChangeColumns(self.encoder, self.encoder.moves))
        if column_gains is None:
            return np.zeros(x.shape[0], int)
        gains = np.hstack([column_gains, self.word_gains(x, edits)])
        largest_first = -np.sort(-gains.clip(min=0), axis=1)[:, :MAX_SAFE_EDITS]
        holds = self(x)[:, None] - largest_first.cumsum(axis=1) > threshold
        return np.where(holds.all(axis=1), MAX_SAFE_EDITS, holds.sum(axis=1))

    def word_gains(self, x: Any, edits: WordEdits) -> np.ndarray:
        """Return what each row's best edits of words take off its score, as rows × edits."""
        if not self.encoder.has_word_presence:
            return np.zeros((x.shape[0], 0))
        kinds = (Candidates.to_add, Candidates.to_remove)
        return np.hstack([candidates(x, self.slopes, edits).drops for candidates in kinds])
