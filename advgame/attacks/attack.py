"""What every attack offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.candidates import WordEdits, whole_edits_along
from advgame.errors import InputError, choose

WORD_BUDGETS = (0, 10, 20, 50)
COLUMN_BUDGETS = (0, 1, 2, 3)
MAX_BUDGET = 10**9
ALL = "all"  # how a user spells that budget, and how a report does


def budget_of(size: int | str) -> int:
    if size != ALL and not str(size).lstrip("-").isdigit():
        raise InputError(f"an attack's size must be a whole number or {ALL!r}, not {size!r}")
    return MAX_BUDGET if size == ALL else int(size)


def counted(budget: int, things: str) -> str:
    """Return a phrase such as "2 words added" or "1 word added"."""
    noun, *rest = things.split(" ")
    return " ".join([str(size_of(budget)), noun.removesuffix("s") if budget == 1 else noun, *rest])


def size_of(budget: int) -> int | str:
    return ALL if budget == MAX_BUDGET else budget


class Attack(ABC):
    """A set of allowed edits to a row of features, of which the attacker makes k at most.

    Attributes:
        name: Its key in a report.
        title: What the budget counts, as in "10 words added".
        default_budgets: The sizes to try, unless the user gives some.
    """

    name: str
    title: str
    default_budgets: tuple[int, ...]

    @property
    def counts_words(self) -> bool:
        """Whether its budgets are numbers of words, and not of columns."""
        return self.default_budgets == WORD_BUDGETS

    @abstractmethod
    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        """Return the allowed changes to the rows `x` that lower x·`slopes` the most, exactly."""

    def changes_along(self, x: Any, gradients: np.ndarray, budget: int) -> sparse.csr_array:
        """Return the best whole changes for `gradients` of shape (rows or 1, features)."""
        edits = self.word_edits(budget)
        if edits is not None:
            return whole_edits_along(sparse.csr_array(x), gradients, edits)
        return self.best_changes(x, gradients.mean(axis=0), budget)

    def describe(self, budget: int) -> str:
        """Say what a budget allows, as in "10 words added"."""
        return counted(budget, self.title)

    def word_edits(self, budget: int) -> WordEdits | None:
        """Return the edits that a budget allows, if they are all of whole words."""
        return None

    def includes(self, other: "Attack") -> bool:
        """Whether this attack can make the edits of `other`."""
        return other.name == self.name

    @property
    def is_priced(self) -> bool:
        """Whether edits use unequal parts of the budget. The last is then made in part."""
        edits = self.word_edits(0)
        return edits is not None and edits.are_priced

    def parts_at(self, budget: int) -> list[tuple["Attack", int]]:
        """Return the attacks that make up this one, each with its own budget."""
        return [(self, budget)]


@dataclass
class Combined(Attack):
    """Attacks on different entries of a row, each of which gets the whole budget."""

    name: str
    title: str
    parts: tuple[Attack, ...]

    def __post_init__(self) -> None:
        self.default_budgets = self.parts[0].default_budgets

    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        first, *others = (part.best_changes(x, slopes, own) for part, own in self.parts_at(budget))
        return sum(others, first)

    def changes_along(self, x: Any, gradients: np.ndarray, budget: int) -> sparse.csr_array:
        parts = self.parts_at(budget)
        changes = [part.changes_along(x, gradients, its_budget) for part, its_budget in parts]
        return sum(changes[1:], start=changes[0])

    @property
    def is_priced(self) -> bool:
        return any(part.is_priced for part in self.parts)

    def parts_at(self, budget: int) -> list[tuple[Attack, int]]:
        return [each for part in self.parts for each in part.parts_at(budget)]

    def includes(self, other: Attack) -> bool:
        return super().includes(other) or any(part.includes(other) for part in self.parts)


@dataclass(frozen=True)
class AttackSuite:
    """The attack that the filter was trained for, and the others that its features allow."""

    assumed: Attack
    others: tuple[Attack, ...]

    @property
    def all(self) -> tuple[Attack, ...]:
        return (self.assumed, *self.others)

    def named(self, name: str) -> Attack:
        """Return the attack called `name`, or list those that there are."""
        return choose({attack.name: attack for attack in self.all}, name, "the attack")

    def budgets(self, attack: Attack, given: list[int] | None) -> list[int]:
        """Return an attack's sizes. The user's are for attacks in the assumed one's unit."""
        has_same_unit = attack.counts_words == self.assumed.counts_words
        if given is None or not has_same_unit:
            return list(attack.default_budgets)
        if not given or min(given) < 0 or max(given) > MAX_BUDGET:
            raise InputError(f"attack budgets must lie between 0 and {MAX_BUDGET:,}, not {given}")
        return sorted({0, *given})
