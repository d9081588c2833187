"""Adding and removing whole words."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from advgame.attacks.attack import MAX_BUDGET, WORD_BUDGETS, Attack, Combined, counted, size_of
from advgame.attacks.candidates import Candidates, WordEdits, in_parts
from advgame.attacks.selection import best_entries, entry_ranks
from advgame.data.views import entry_rows

DEFAULT_REMOVE = (0, 2, 5, 10)  # at the sizes `WORD_BUDGETS`
ADDED_PER_REMOVED = 5  # at other sizes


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

    def word_edits(self, budget: int) -> WordEdits:
        return WordEdits(budget, 0, unit_prices(self.editable))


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

    def word_edits(self, budget: int) -> WordEdits:
        return WordEdits(0, budget, unit_prices(self.editable))


@dataclass
class EditWords(Attack):
    """Adds words and removes fewer. `sizes` has both numbers for the budgets of a ladder."""

    sizes: dict[int, tuple[int, int]]
    prices: np.ndarray
    name = "edits"
    title = "words added, and fewer removed"
    counts_words = True

    def __post_init__(self) -> None:
        self.default_budgets = tuple(sorted({0, *self.sizes}))

    def includes(self, other: Attack) -> bool:
        return super().includes(other) or isinstance(other, AddWords)

    def describe(self, budget: int) -> str:
        edits = self.word_edits(budget)
        return f"{counted(edits.add, 'words added')} and {size_of(edits.remove)} removed"

    def word_edits(self, budget: int) -> WordEdits:
        return WordEdits(*self.sizes.get(budget, _by_default(budget)), self.prices)

    def best_changes(
        self, x: sparse.csr_array, slopes: np.ndarray, budget: int
    ) -> sparse.csr_array:
        edits = self.word_edits(budget)
        changes = []
        for part in in_parts(x, edits):
            additions = Candidates.to_add(part, slopes, edits)
            removals = Candidates.to_remove(part, slopes, edits)
            added = additions.changes(additions.within(edits.add, self.prices), len(slopes))
            removed = removals.changes(removals.within(edits.remove, self.prices), len(slopes))
            changes.append(added + removed)
        return sparse.vstack(changes, format="csr")


def _by_default(budget: int) -> tuple[int, int]:
    return budget, budget if budget == MAX_BUDGET else budget // ADDED_PER_REMOVED


def unit_prices(editable: np.ndarray) -> np.ndarray:
    """Return 1 for the features of a mask, and infinity for the others."""
    return np.where(editable, 1.0, np.inf)


def add_and_remove(editable: np.ndarray) -> Attack:
    """Return the attack that adds k words and removes k."""
    parts = (AddWords(editable), RemoveWords(editable))
    return Combined("both", "words added, and as many removed", parts)
