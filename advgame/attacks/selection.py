"""Picks each row's best few entries of a sparse matrix."""

import numpy as np
from scipy import sparse

from advgame.data.views import entry_rows


def best_entries(changes: sparse.csr_array, slopes: np.ndarray, count: int) -> sparse.csr_array:
    """Keep the entries of each row, `count` at most, that lower `changes`·`slopes` the most."""
    gains = -changes.data * slopes[changes.indices]
    rows = entry_rows(changes.indptr)
    by_row_then_gain = np.lexsort((-gains, rows))
    chosen = by_row_then_gain[entry_ranks(changes.indptr) < count]
    chosen = chosen[gains[chosen] > 0]
    places = (rows[chosen], changes.indices[chosen])
    return sparse.csr_array((changes.data[chosen], places), changes.shape)


def entry_ranks(offsets: np.ndarray) -> np.ndarray:
    """Return the number of entries that come before each one in its row."""
    return np.arange(offsets[-1]) - offsets[entry_rows(offsets)]


def affordable_shares(gains: np.ndarray, prices: np.ndarray, budget: int) -> np.ndarray:
    """Return the share of each useful change that a budget buys, for rows × changes.

    The best for their price come first. Only the last can be a fraction, and only under prices.
    """
    is_useful = gains > 0
    if budget >= prices.sum():
        return is_useful.astype(float)
    best_first = np.argsort(-gains / prices, axis=1, kind="stable")
    costs = prices[best_first]
    shares = np.empty(gains.shape)
    np.put_along_axis(shares, best_first, (budget - costs.cumsum(axis=1)) / costs + 1, axis=1)
    return shares.clip(0, 1) * is_useful
