"""Trees see a row as one cell in each column: a bin or a missing value, or a level."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from advgame.data.encoder import RARE, Encoder
from advgame.data.views import dense
from advgame.filter.trees.cuts import choose_cuts

MIN_SEARCHED_ROWS = 30  # for fewer, one search among all cuts is quicker than a call a column
# An action may compute 0.55 − 0.2, which is a little more than the 0.35 that an attacker sends.
CUT_SHIFT = 1e-13  # so no cut lies between the two


@dataclass(frozen=True)
class Grid:
    """The columns are the numbers, and then the categories.

    A number's cell is the count of its cuts below it, and its last cell is "missing". A category's
    cell is its level, or one more for a level that has no feature.

    Attributes:
        cuts: numbers × cuts, padded with infinity.
        first_features: Where each column's features start, and where the last one's end.
        n_cells: For each column.
    """

    cuts: np.ndarray
    first_features: np.ndarray
    n_cells: np.ndarray

    @classmethod
    def fit(cls, encoder: Encoder, x: Any, n_bins: int, y: np.ndarray | None = None) -> "Grid":
        """Cut the numbers of the unscaled features `x`, within the ranges of their moves."""
        first_number = len(encoder.vocabulary)
        values = dense(x[:, first_number : first_number + len(encoder.numbers)])
        ranges = encoder.number_features
        by_column = [
            choose_cuts(column.clip(low, high), n_bins, y)
            for column, low, high in zip(values.T, ranges.low, ranges.high, strict=True)
        ]
        cuts = np.full((len(by_column), max(map(len, by_column), default=0)), np.inf)
        for padded, own_cuts in zip(cuts, by_column, strict=True):
            padded[: len(own_cuts)] = own_cuts
        for padded, number in zip(cuts, encoder.numbers, strict=True):
            if encoder.has_actions and number.name in encoder.actions.changes:
                padded += CUT_SHIFT * (np.abs(padded) + number.scale)
        n_cells = [len(own_cuts) + 2 for own_cuts in by_column]
        n_cells += [len(levels) + (RARE not in levels) for levels in encoder.categories.values()]
        starts = [features.start for features in encoder.column_features.values()]
        return cls(cuts, np.array([*starts, encoder.n_features]), np.array(n_cells))

    @property
    def n_numbers(self) -> int:
        return len(self.cuts)

    @property
    def n_columns(self) -> int:
        return len(self.n_cells)

    @cached_property
    def last_cells(self) -> np.ndarray:
        """A number's missing value, and the cell of a category whose features are all 0."""
        return self.n_cells - 1

    def numbers(self, x: Any) -> np.ndarray:
        """Return the rows' numbers."""
        first = self.first_features[0]
        return dense(x[:, first : first + self.n_numbers])

    def cells(self, x: Any) -> np.ndarray:
        """Return the cells of unscaled features, as rows × columns."""
        of_numbers = self.number_cells(self.numbers(x))
        if self.n_columns == self.n_numbers:
            return of_numbers
        cells = np.empty((x.shape[0], self.n_columns), np.int32)
        cells[:, : self.n_numbers] = of_numbers
        cells[:, self.n_numbers :] = self.last_cells[self.n_numbers :]
        first_level = self.first_features[self.n_numbers]
        rows, levels = x[:, first_level:].nonzero()
        features = first_level + levels
        columns = self.first_features.searchsorted(features, "right") - 1
        cells[rows, columns] = features - self.first_features[columns]
        return cells

    def number_cells(self, values: np.ndarray) -> np.ndarray:
        """Return the cells of rows × numbers."""
        bins = np.empty(values.shape, np.int32)
        if self.cuts.shape[1] <= 1:
            bins[:] = (values[:, :, None] > self.cuts).sum(axis=2)
        elif len(values) < MIN_SEARCHED_ROWS:
            bins[:] = self._all_cuts.searchsorted(_with_columns(values)) - self._first_cuts
        else:
            for column, cuts in enumerate(self.cuts):
                bins[:, column] = cuts.searchsorted(values[:, column])
        np.copyto(bins, self.last_cells[: self.n_numbers], where=np.isnan(values))
        return bins

    @cached_property
    def _all_cuts(self) -> np.ndarray:
        return _with_columns(self.cuts.T).T.ravel()

    @cached_property
    def _first_cuts(self) -> np.ndarray:
        return np.arange(0, self.cuts.size, self.cuts.shape[1])

    def features(self, cells: np.ndarray) -> np.ndarray:
        """Return the feature that stands for each cell. An unseen level has its column's last."""
        is_category = np.arange(self.n_columns) >= self.n_numbers
        features = self.first_features[:-1] + cells * is_category
        return np.minimum(features, self.first_features[1:] - 1)


def _with_columns(values: np.ndarray) -> np.ndarray:
    """Return rows × columns as complex numbers, which NumPy orders by column and then by value."""
    keys = np.empty(values.shape, complex)
    keys.real = np.arange(values.shape[1])
    keys.imag = values
    return keys


def distinct_rows(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row with each combination of cells, and each row's place among those."""
    cells = np.ascontiguousarray(cells)
    as_bytes = cells.view((np.void, cells.itemsize * cells.shape[1])).ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]
