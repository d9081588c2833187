"""Rows that have several views, as a message with hidden text does. The highest one counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class TokenViews:
    """The tokens of every view in their order, as places in a vocabulary: four bytes a token.

    View v is `tokens[view_starts[v]:view_starts[v + 1]]`. Row i has the views from `row_starts[i]`
    up to `row_starts[i + 1]`, with the likeliest first.
    """

    tokens: np.ndarray
    view_starts: np.ndarray
    row_starts: np.ndarray

    def rows(self, index: np.ndarray) -> "TokenViews":
        """Keep the rows that a mask or an index array names."""
        views, row_starts = _segments(self.row_starts, index)
        tokens, view_starts = _segments(self.view_starts, views)
        return TokenViews(self.tokens[tokens], view_starts, row_starts)

    def presence(self, n_words: int) -> sparse.csr_array:
        """Return the matrix with a 1 for each view and each word that it holds."""
        counts = sparse.csr_array(
            (np.ones(len(self.tokens), bool), self.tokens.copy(), self.view_starts.copy()),
            shape=(len(self.view_starts) - 1, n_words),
        )
        counts.sum_duplicates()
        return counts.astype(float)


@dataclass(frozen=True)
class FeatureViews:
    """`x` has the features of every view. `row_starts` are as in `TokenViews`."""

    x: Any
    row_starts: np.ndarray

    def __len__(self) -> int:
        return len(self.row_starts) - 1

    def rows(self, index: np.ndarray) -> "FeatureViews":
        """Keep the rows that a mask or an index array names."""
        views, row_starts = _segments(self.row_starts, index)
        return FeatureViews(self.x[views], row_starts)

    def highest(self, view_scores: np.ndarray) -> np.ndarray:
        """Return the index of each row's highest view, or of the first of its highest."""
        view_rows = np.repeat(np.arange(len(self)), np.diff(self.row_starts))
        return np.lexsort((-view_scores, view_rows))[self.row_starts[:-1]]


def _segments(starts: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the indexed segments' items, and where each segment then starts."""
    lengths = np.diff(starts)[index]
    new_starts = np.concatenate([[0], lengths.cumsum()])
    shifts = starts[:-1][index] - new_starts[:-1]
    return np.arange(new_starts[-1]) + np.repeat(shifts, lengths), new_starts
