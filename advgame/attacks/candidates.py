"""Each row's most useful words to add and to remove, as tables with the best first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from advgame.attacks.selection import entry_ranks
from advgame.data.views import entry_rows

HEAD_GROWTH = 4
MAX_CELLS = 2_000_000  # of a table. More rows are taken a part at a time


@dataclass(frozen=True)
class WordEdits:
    """Budgets for adding and for removing words, and each feature's price. Infinity protects it."""

    add: int
    remove: int
    prices: np.ndarray

    @property
    def are_priced(self) -> bool:
        return bool((self.prices[np.isfinite(self.prices)] != 1).any())

    def most_words(self, budget: int) -> int:
        """Return the number of words that a budget can touch, the last perhaps in part."""
        return int(min(np.ceil(budget / self.prices.min()), np.isfinite(self.prices).sum()))


@dataclass(frozen=True)
class Candidates:
    """Editing `columns[i, k]` of row i changes it by `sign`, and lowers w·x by `drops[i, k]`.

    A row with fewer candidates than the table is wide is padded, where `exists` is False.
    """

    columns: np.ndarray
    drops: np.ndarray
    exists: np.ndarray
    sign: int

    @classmethod
    def to_add(cls, x: sparse.csr_array, weights: np.ndarray, edits: WordEdits) -> "Candidates":
        count = edits.most_words(edits.add)
        editable = np.flatnonzero(np.isfinite(edits.prices))
        rates = weights[editable] / edits.prices[editable]
        # The head of the ranking has to hold that many words that a row lacks.
        length = count
        while True:
            length *= HEAD_GROWTH
            head = editable[_lowest(rates, length)]
            is_present = x[:, head].astype(bool).toarray()
            if len(head) == len(editable) or length - is_present.sum(1).max(initial=0) >= count:
                break
        absent_first = np.argsort(is_present, axis=1, kind="stable")[:, :count]
        columns = head[absent_first]
        exists = ~np.take_along_axis(is_present, absent_first, axis=1)
        return cls(columns, np.where(exists, -weights[columns], 0), exists, sign=1)

    @classmethod
    def to_add_along(
        cls, x: sparse.csr_array, gradients: np.ndarray, edits: WordEdits
    ) -> "Candidates":
        """Return the best words to add where each row has weights of its own."""
        count = edits.most_words(edits.add)
        losses = gradients / edits.prices.astype(gradients.dtype)
        losses[entry_rows(x.indptr), x.indices] = np.inf  # the words that a row has
        unsorted = np.argpartition(losses, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(losses, unsorted, axis=1).argsort(axis=1)
        columns = np.take_along_axis(unsorted, order, axis=1)
        exists = np.take_along_axis(losses, columns, axis=1) < 0
        drops = -np.take_along_axis(gradients, columns, axis=1)
        return cls(columns, np.where(exists, drops, 0), exists, sign=1)

    @classmethod
    def to_remove(cls, x: sparse.csr_array, weights: np.ndarray, edits: WordEdits) -> "Candidates":
        """`weights` has one value for each feature, or a line of them for each row."""
        count = min(edits.most_words(edits.remove), np.diff(x.indptr).max(initial=0))
        rows = entry_rows(x.indptr)
        best_first = _by_falling_rate(x, np.atleast_2d(weights), edits.prices)
        weights = np.broadcast_to(weights, x.shape)
        ranks = entry_ranks(x.indptr)
        is_kept = (ranks < count) & np.isfinite(edits.prices[best_first])
        columns = np.zeros((x.shape[0], count), int)
        exists = np.zeros(columns.shape, bool)
        columns[rows[is_kept], ranks[is_kept]] = best_first[is_kept]
        exists[rows[is_kept], ranks[is_kept]] = True
        drops = np.take_along_axis(weights, columns, axis=1)
        return cls(columns, np.where(exists, drops, 0), exists, sign=-1)

    def running_drops(self) -> np.ndarray:
        """Return the drop from exactly 0, 1, 2, ... edits, or −∞ if a row has fewer."""
        sums = np.where(self.exists, self.drops.cumsum(1), -np.inf)
        return np.pad(sums, ((0, 0), (1, 0)))

    def within(self, budget: int, prices: np.ndarray) -> np.ndarray:
        """Return the share of each useful edit that a budget buys. Only the last is a fraction."""
        is_useful = self.drops > 0
        costs = np.where(is_useful, prices[self.columns], 1)
        left_before = budget - (costs.cumsum(1) - costs)
        return np.where(is_useful, (left_before / costs).clip(0, 1), 0)

    def first(self, counts: np.ndarray) -> np.ndarray:
        """Return the shares that make each row's first so many edits."""
        return (np.arange(self.columns.shape[1]) < counts[:, None]).astype(float)

    def changes(self, shares: np.ndarray, n_features: int) -> sparse.csr_array:
        rows, ranks = shares.nonzero()
        places = (rows.astype(np.int32), self.columns[rows, ranks].astype(np.int32))
        return sparse.csr_array(
            (self.sign * shares[rows, ranks], places), (len(shares), n_features)
        )


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the first `count` places of a stable sort, without sorting the others."""
    limit = np.partition(values, count)[count] if count < len(values) else np.inf
    places = np.flatnonzero(values <= limit)
    return places[np.argsort(values[places], kind="stable")[:count]]


def _by_falling_rate(x: sparse.csr_array, weights: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Return the entries' columns, within each row by falling weight ÷ price, protected ones last.

    `weights` has one line, or one for each row.
    """
    rows = entry_rows(x.indptr)
    if len(weights) != 1:
        return x.indices[
            np.lexsort((_sort_keys(weights[rows, x.indices], prices[x.indices]), rows))
        ]
    # With one ranking of the words for all rows, a quick sort of whole numbers will do.
    used = np.flatnonzero(np.bincount(x.indices, minlength=x.shape[1]))
    ranked = used[np.argsort(_sort_keys(weights[0, used], prices[used]), kind="stable")]
    rank_of = np.zeros(x.shape[1], np.int64)
    rank_of[ranked] = np.arange(len(ranked))
    row_keys = rows * len(ranked)
    return ranked[np.sort(row_keys + rank_of[x.indices]) - row_keys]


def _sort_keys(weights: np.ndarray, prices: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(prices), -weights / prices, np.inf)


def whole_edits_along(
    x: sparse.csr_array, gradients: np.ndarray, edits: WordEdits
) -> sparse.csr_array:
    """Return the whole edits that lower each row's product with its gradient the most."""
    if len(gradients) == 1 or edits.add == 0:
        additions = Candidates.to_add(x, gradients[0], edits)
    else:
        additions = Candidates.to_add_along(x, gradients, edits)
    removals = Candidates.to_remove(x, gradients, edits)
    added = additions.changes(additions.within(edits.add, edits.prices) // 1, x.shape[1])
    removed = removals.changes(removals.within(edits.remove, edits.prices) // 1, x.shape[1])
    return added + removed


def in_parts(x: sparse.csr_array, edits: WordEdits) -> Iterator[sparse.csr_array]:
    """Yield so many rows at a time that a table of every count of edits fits in memory."""
    longest = np.diff(x.indptr).max(initial=0)
    n_added = edits.most_words(edits.add)
    n_removed = min(edits.most_words(edits.remove), longest)
    n_rows = max(1, MAX_CELLS // ((n_added + 1) * (n_removed + 1) + longest))
    for start in range(0, max(1, x.shape[0]), n_rows):
        yield x[start : start + n_rows]
