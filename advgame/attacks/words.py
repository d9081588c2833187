"""Adding and removing whole words."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from advgame.attacks.attack import MAX_BUDGET, WORD_BUDGETS, Attack, counted, size_of
from advgame.attacks.candidates import Candidates, WordEdits, in_parts

DEFAULT_REMOVE = (0, 2, 5, 10)  # at the sizes `WORD_BUDGETS`
ADDED_PER_REMOVED = 5  # at other sizes


@dataclass
class WordAttack(Attack):
    """Adds the words that lower the score the most, and removes those that raise it the most.

    `prices` has the part of a budget that each feature uses. Infinity protects it.
    """

    prices: np.ndarray
    name: str = "add"
    title: str = "words added"
    adds: bool = True
    removes: bool = False
    default_budgets: tuple[int, ...] = WORD_BUDGETS

    def word_edits(self, budget: int) -> WordEdits:
        return WordEdits(budget if self.adds else 0, budget if self.removes else 0, self.prices)

    def includes(self, other: Attack) -> bool:
        if self.name == "both":
            return other.name in ("both", "add", "remove")
        return super().includes(other)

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


@dataclass
class EditWords(WordAttack):
    """Adds words and removes fewer. `sizes` has both numbers for each budget."""

    name: str = "edits"
    title: str = "words added, and fewer removed"
    sizes: dict[int, tuple[int, int]] = field(default_factory=dict)
    counts_words = True

    def __post_init__(self) -> None:
        self.default_budgets = tuple(sorted({0, *self.sizes}))

    def includes(self, other: Attack) -> bool:
        return other.name in (self.name, "add")

    def describe(self, budget: int) -> str:
        edits = self.word_edits(budget)
        return f"{counted(edits.add, 'words added')} and {size_of(edits.remove)} removed"

    def word_edits(self, budget: int) -> WordEdits:
        n_removed = budget if budget == MAX_BUDGET else budget // ADDED_PER_REMOVED
        return WordEdits(*self.sizes.get(budget, (budget, n_removed)), self.prices)


def word_attacks(editable: np.ndarray) -> dict[str, WordAttack]:
    """Return by name the attacks that make k edits among the `editable` features."""
    prices = unit_prices(editable)
    attacks = (
        WordAttack(prices),
        WordAttack(prices, "remove", "words removed", adds=False, removes=True),
        WordAttack(prices, "both", "words added, and as many removed", removes=True),
    )
    return {attack.name: attack for attack in attacks}


def unit_prices(editable: np.ndarray) -> np.ndarray:
    """Return 1 for the features of a mask, and infinity for the others."""
    return np.where(editable, 1.0, np.inf)
