"""Adding and removing whole words."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from advgame.attacks.attack import WORD_BUDGETS, Attack, Combined
from advgame.attacks.selection import best_entries, entry_ranks, entry_rows


@dataclass
class AddWords(Attack):
    """Adds the words that lower the score the most. `editable` is a mask of the features."""

    editable: np.ndarray
    name = "add"
    title = "words added"
    default_budgets = WORD_BUDGETS

    def best_changes(
        self, x: sparse.csr_array, slopes: np.ndarray, budget: int
    ) -> sparse.csr_array:
        slopes = np.where(self.editable, slopes, 0)
        innocent = np.argsort(slopes, kind="stable")[: (slopes < 0).sum()]  # the best first
        # A row's candidates are the head of that list, which holds `budget` words that it lacks.
        # With a budget of 2, a row that has the first and the third word has four candidates.
        present = (x[:, innocent] != 0).sorted_indices()
        absent_words_before = present.indices - entry_ranks(present.indptr)
        rows_of_skipped = entry_rows(present.indptr)[absent_words_before < budget]
        lengths = budget + np.bincount(rows_of_skipped, minlength=x.shape[0])
        offsets = np.concatenate([[0], np.minimum(lengths, len(innocent)).cumsum()])
        candidates = sparse.csr_array(
            (np.ones(offsets[-1]), innocent[entry_ranks(offsets)], offsets), x.shape
        )
        already_present = candidates * (x != 0)
        return candidates - already_present


@dataclass
class RemoveWords(Attack):
    """Removes the words that raise the score the most, as misspelling them does."""

    editable: np.ndarray
    name = "remove"
    title = "words removed"
    default_budgets = WORD_BUDGETS

    def best_changes(
        self, x: sparse.csr_array, slopes: np.ndarray, budget: int
    ) -> sparse.csr_array:
        return best_entries(-x, np.where(self.editable, slopes, 0), budget)


def add_and_remove(editable: np.ndarray) -> Attack:
    """Return the attack that adds k words and removes k."""
    parts = (AddWords(editable), RemoveWords(editable))
    return Combined("both", "words added, and as many removed", parts)
