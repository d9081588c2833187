"""What is left of a passage's score when some words are misspelt. See docs/guarantee.md."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advgame.data.length import LengthFactor
from advgame.data.views import NO_WORD, TokenViews


@dataclass(frozen=True)
class Misspelling:
    """Removes or replaces up to `count` editable words, in any of their places.

    If k of a passage's places are hit, its other words stay together. While their piece of text is
    as long as the passage was, a passage of that length holds them and at most k other words.
    """

    count: int
    weights: np.ndarray
    editable: np.ndarray
    length: LengthFactor

    def words_left_around(self, order: TokenViews) -> np.ndarray:
        """Return for each place the fewest words that its piece of text may be left with."""
        is_word = order.tokens != NO_WORD
        is_view_start = np.isin(np.arange(len(is_word)), order.view_starts)
        pieces = (is_view_start | ~is_word).cumsum()
        is_editable = is_word & self.editable[order.tokens]
        keys = pieces[is_editable] * len(self.weights) + order.tokens[is_editable]
        keys, repeats = np.unique(keys, return_counts=True)
        owners = keys // len(self.weights)
        repeats = repeats[np.lexsort((-repeats, owners))]
        is_commonest = np.arange(len(owners)) - owners.searchsorted(owners) < self.count
        sizes = np.bincount(pieces, is_word)
        lost = np.bincount(owners[is_commonest], repeats[is_commonest], len(sizes))
        return (sizes - lost)[pieces]

    def lowest_scores(self, passages: np.ndarray) -> np.ndarray:
        """Bound Σ w × factor(n) for each of some passages of one length."""
        words = np.sort(passages, axis=1)
        is_first = np.diff(words, axis=1, prepend=NO_WORD) != 0
        repeats = np.zeros(words.shape, int)
        repeats[is_first] = np.diff(np.flatnonzero(is_first), append=words.size)
        weights = self.weights[words] * is_first
        repeats *= self.editable[words]
        removable = weights.clip(min=0) * self.editable[words]

        most_places = self._sum_of_largest(repeats)
        # Two bounds on the loss: word by word, and with the worst of each kind taken apart.
        by_word = self._sum_of_largest(removable + repeats * self._innocence[1])
        apart = self._sum_of_largest(removable) + self._innocence.take(most_places, mode="clip")
        sums = weights.sum(axis=1) - np.minimum(by_word, apart)
        n_words = is_first.sum(axis=1)
        most = np.minimum(n_words + most_places, passages.shape[1])
        fewest = (n_words - self.count).clip(min=0)
        return np.minimum(sums * self.length(most), sums * self.length(fewest))

    @cached_property
    def _innocence(self) -> np.ndarray:
        """At k, the most that k further words can take off a sum."""
        drops = -np.sort(self.weights.clip(max=0))
        return np.concatenate([[0], drops.cumsum()])

    def _sum_of_largest(self, values: np.ndarray) -> np.ndarray:
        return np.sort(values, axis=1)[:, -self.count :].sum(axis=1)
