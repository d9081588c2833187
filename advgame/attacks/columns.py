"""Changing a table's columns within their rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import COLUMN_BUDGETS, Attack, Combined
from advgame.attacks.selection import affordable_shares
from advgame.attacks.words import EditWords
from advgame.data.encoder import RARE, Encoder
from advgame.data.move import Move
from advgame.data.views import dense

FROZEN = Move(down=0, up=0, may_blank=False)


@dataclass(frozen=True)
class _Options:
    """Each column's best change against a linear score, with the numbers first.

    Attributes:
        steps, gap_steps: The changes to the numbers' features, and to their "is missing".
        switches: For each category that moves, the change to all features.
        gains: What each change takes off the score.
    """

    steps: np.ndarray
    missing_steps: np.ndarray
    switches: list[sparse.csr_array]
    gains: np.ndarray


@dataclass
class ChangeColumns(Attack):
    """Makes each column's best change, in the columns where that gains the most.

    It tries whatever scoring accepts: fractions, huge values, missing values and unseen levels.
    """

    encoder: Encoder
    moves: dict[str, Move]
    default_budgets: tuple[int, ...] = COLUMN_BUDGETS
    name = "columns"
    title = "columns changed"

    @property
    def is_priced(self) -> bool:
        return any(move.price != 1 for move in self.moves.values())

    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        options = self._options(x, slopes)
        prices = np.array([move.price for move in (*self._number_moves, *self._category_moves)])
        shares = affordable_shares(options.gains, prices, budget)

        n_numbers = len(self._number_moves)
        number_shares = shares[:, :n_numbers]
        missing_steps = (options.missing_steps * number_shares)[
            :, self.encoder.number_features.has_missing
        ]
        steps = sparse.csr_array(np.hstack([options.steps * number_shares, missing_steps]))
        first_number = len(self.encoder.vocabulary)
        changes = sparse.csr_array(
            (steps.data, first_number + steps.indices, steps.indptr), x.shape
        )
        for place, switch in enumerate(options.switches, n_numbers):
            changes = changes + sparse.csr_array(switch * shares[:, [place]])
        return changes

    def changes_along(self, x: Any, gradients: np.ndarray, budget: int) -> sparse.csr_array:
        return self.best_changes(x, gradients, budget)

    def gains(self, x: Any, slopes: np.ndarray) -> np.ndarray:
        """Return the most that each column's change takes off x·`slopes`, for rows × columns."""
        return self._options(x, slopes).gains

    @cached_property
    def _number_moves(self) -> list[Move]:
        return [self.moves.get(number.name, FROZEN) for number in self.encoder.numbers]

    @cached_property
    def _category_moves(self) -> list[Move]:
        return [self.moves[name] for name in self.encoder.categories if name in self.moves]

    def _options(self, x: Any, slopes: np.ndarray) -> _Options:
        slopes = np.atleast_2d(slopes)  # a network has a line of them for each row
        steps, missing_steps, number_gains = self._number_options(x, slopes)
        categories = [name for name in self.encoder.categories if name in self.moves]
        switches = [self._best_level(x, slopes, name) for name in categories]
        level_gains = [-(switch * slopes).sum(axis=1) for switch in switches]
        gains = np.column_stack([number_gains, *level_gains])
        return _Options(steps, missing_steps, switches, gains)

    def _number_options(self, x: Any, slopes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the `steps`, `missing_steps` and `gains` of the numbers."""
        numbers = self.encoder.number_features
        first = len(self.encoder.vocabulary)
        features = slice(first, first + len(self._number_moves))
        missing_features = slice(features.stop, features.stop + numbers.has_missing.sum())
        before = dense(x[:, features])
        has_own_feature = numbers.missing_feature != 0
        is_flagged_missing = np.zeros(before.shape)
        is_flagged_missing[:, numbers.has_missing] = dense(x[:, missing_features])
        is_missing = (is_flagged_missing != 0) | (
            has_own_feature & (before == numbers.missing_feature)
        )
        number_slopes = slopes[:, features]
        missing_slopes = np.zeros(number_slopes.shape)
        missing_slopes[:, numbers.has_missing] = slopes[:, missing_features]

        def field(name: str) -> np.ndarray:
            return np.array([getattr(move, name) for move in self._number_moves], float)

        should_rise = number_slopes < 0
        values = numbers.values(before)
        highest = np.maximum(values, np.minimum(values + field("up"), field("high")))
        lowest = np.minimum(values, np.maximum(values - field("down"), field("low")))
        moved = np.where(should_rise, highest, lowest)
        filled = np.where(should_rise, field("high"), field("low"))
        steps = numbers.features(np.where(is_missing, filled, moved)) - before
        may_blank = field("may_blank") != 0
        stays = np.where(is_missing, ~may_blank, moved == values)
        steps = np.where(stays, 0, steps)
        missing_steps = np.where(stays, 0, -is_flagged_missing)
        gains = -steps * number_slopes - missing_steps * missing_slopes

        # A saved model suspects a missing value, so a fold's is not blamed for reading it as 0.
        is_guarded = np.array(
            [number.name in self.encoder.moves for number in self.encoder.numbers]
        )
        awaits_own_feature = is_guarded.astype(bool) & ~numbers.has_missing & ~has_own_feature
        blanking_steps = numbers.missing_feature - before
        blanking_gains = -blanking_steps * number_slopes - missing_slopes
        blanks = may_blank & ~awaits_own_feature & ~is_missing & (blanking_gains > gains)
        return (
            np.where(blanks, blanking_steps, steps),
            np.where(blanks, 1, missing_steps),
            np.where(blanks, blanking_gains, gains),
        )

    def _best_level(self, x: Any, slopes: np.ndarray, name: str) -> sparse.csr_array:
        """Return the change that gives every row a category's most innocent level."""
        levels = self.encoder.column_features[name]
        block = sparse.csr_array(x[:, levels.start : levels.stop])
        present = sparse.csr_array(
            (block.data, block.indices + levels.start, block.indptr), x.shape
        )
        level_slopes = slopes[:, levels.start : levels.stop]
        best = levels.start + level_slopes.argmin(axis=1)
        # An unseen level has no feature, unless it counts as rare.
        takes_a_feature = (level_slopes.min(axis=1) <= 0) | (RARE in self.encoder.categories[name])
        ones = np.ones(x.shape[0], int)
        wanted = (1.0 * ones * takes_a_feature, ones * best, np.arange(x.shape[0] + 1))
        return sparse.csr_array(wanted, x.shape) - present


class EditWordsAndColumns(Combined):
    """A budget counts words, as in `EditWords`. `changes` has the columns that go with each.

    A budget between two listed ones gets the columns of the larger.
    """

    counts_words = True

    def __init__(self, words: EditWords, columns: ChangeColumns, changes: dict[int, int]) -> None:
        title = "words added, with fewer removed and columns changed"
        super().__init__("edits_and_columns", title, (words, columns))
        self.changes = changes

    def parts_at(self, budget: int) -> list[tuple[Attack, int]]:
        words, columns = self.parts
        next_size = min(
            (size for size in self.changes if size >= budget), default=max(self.changes)
        )
        return [(words, budget), (columns, self.changes[next_size])]

    def describe(self, budget: int) -> str:
        return ", and ".join(part.describe(own) for part, own in self.parts_at(budget))
