"""Changing a table's columns within their rules."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import COLUMN_BUDGETS, Attack
from advgame.data.encoder import Encoder

WHOLE_SLACK = 1e-6  # scaling may leave a whole step just short of its whole number


@dataclass
class FeatureRules:
    """How each feature may change, in the features' units. `RuleAdversary` explains the fields."""

    down: np.ndarray
    up: np.ndarray
    low: np.ndarray
    high: np.ndarray
    price: np.ndarray
    categories: list[range] = field(default_factory=list)


@dataclass
class ChangeColumns(Attack):
    """Makes each column's best change, in the columns where that gains the most.

    Whole numbers stay whole, a gap stays a gap, and a category takes one level.
    """

    encoder: Encoder
    rules: FeatureRules
    name = "columns"
    title = "columns changed"
    default_budgets = COLUMN_BUDGETS

    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        n_words = len(self.encoder.vocabulary)
        number_features = np.arange(n_words, n_words + len(self.encoder.numbers))
        steps = self._number_steps(x, slopes, number_features)
        switches = [_best_level(x, slopes, levels) for levels in self.rules.categories]
        # One gain for each row and movable column: first the numbers, then the categories.
        gains = np.column_stack(
            [-steps * slopes[number_features], *(-(switch @ slopes) for switch in switches)]
        )
        is_made = _is_among_largest(gains, budget) & (gains > 0)

        made_steps = sparse.csr_array(steps * is_made[:, : len(number_features)])
        changes = sparse.csr_array(
            (made_steps.data, number_features[made_steps.indices], made_steps.indptr), x.shape
        )
        for column, switch in enumerate(switches, len(number_features)):
            changes = changes + sparse.csr_array(switch * is_made[:, [column]])
        return changes

    def _number_steps(self, x: Any, slopes: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Return the best change of each number, in each row."""
        numbers = self.encoder.numbers
        rules = self.rules
        is_compressed = self.encoder.is_compressed[features]

        def uncompressed(compressed: np.ndarray) -> np.ndarray:
            return np.sinh(compressed, where=is_compressed, out=compressed.astype(float))

        before = _dense(x[:, features])
        values = uncompressed(before)
        should_rise = slopes[features] < 0
        room_above = uncompressed(rules.high[features]) - values
        room = np.where(should_rise, room_above, values - uncompressed(rules.low[features]))
        reach = np.where(should_rise, rules.up[features], rules.down[features])
        distances = np.where(np.isfinite(rules.price[features]), room.clip(0, reach), 0)

        scales = self.encoder.scales[features]
        is_whole = np.array([number.whole for number in numbers], bool)
        whole_distances = np.floor(distances * scales + WHOLE_SLACK) / scales
        distances = np.where(is_whole, whole_distances, distances)

        has_gaps = np.array([number.gaps for number in numbers], bool)
        gap_features = len(self.encoder.vocabulary) + len(numbers) + np.arange(has_gaps.sum())
        is_missing = _dense(x[:, gap_features]) != 0
        distances[:, has_gaps] = np.where(is_missing, 0, distances[:, has_gaps])
        steps = np.where(should_rise, distances, -distances)
        return np.where(is_compressed & (steps != 0), np.arcsinh(values + steps) - before, steps)


def _best_level(x: Any, slopes: np.ndarray, levels: range) -> sparse.csr_array:
    """Return the change that gives every row a category's most innocent level."""
    n_rows = x.shape[0]
    best = np.full(n_rows, levels.start + np.argmin(slopes[levels]))
    wanted = sparse.csr_array((np.ones(n_rows), best, np.arange(n_rows + 1)), x.shape)
    block = sparse.csr_array(x[:, levels.start : levels.stop])
    present = sparse.csr_array((block.data, block.indices + levels.start, block.indptr), x.shape)
    return wanted - present


def _is_among_largest(table: np.ndarray, count: int) -> np.ndarray:
    """Return a mask of each row's `count` largest entries."""
    mask = np.zeros(table.shape, bool)
    np.put_along_axis(mask, np.argsort(-table, kind="stable")[:, :count], True, axis=1)
    return mask


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
