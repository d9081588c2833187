"""A bound on a passage's score with some words misspelt. See docs/reference/guarantee.md."""

from dataclasses import dataclass

import numpy as np

from advgame.data.length import LengthFactor
from advgame.data.views import NO_WORD


@dataclass(frozen=True)
class Misspelling:
    """Takes up to `count` editable words out of a text, in some or all of their places.

    A passage's other words stay together. Cut back to the next of the `lengths`, they are a
    passage again. So it loses the misspelt words, and a few more near its end.
    """

    count: int
    weights: np.ndarray
    editable: np.ndarray
    factor: LengthFactor
    lengths: tuple[int, ...]

    def lowest_scores(self, passages: np.ndarray) -> np.ndarray:
        """Bound Σ w × factor(n) for each of some passages of one length."""
        length = passages.shape[1]
        is_first = _first_places(passages)
        weights = np.where(is_first, self.weights[passages], 0)
        gains = weights.clip(min=0)
        most_lost = self._most_places_lost(passages)
        cut_by_misspelt = self._most_cut(length, most_lost)
        most_cut = cut_by_misspelt[:, 0]
        near_end = np.arange(length) >= (length - most_cut - most_lost)[:, None]
        lost_near_end = self._most_places_lost(np.where(near_end, passages, NO_WORD))
        may_be_cut = np.arange(length) >= (length - most_cut - lost_near_end)[:, None]

        # Each table is passages × the number of words that are misspelt × a way to be cut.
        removable = np.where(self.editable[passages], gains, 0)
        misspelt = _largest_sums(removable, self.count)[:, :, None]
        n_misspelt = np.arange(misspelt.shape[1])[:, None]

        def lowest(sums: np.ndarray, n_words: np.ndarray, is_possible: np.ndarray) -> np.ndarray:
            n_left = (n_words[:, None] - n_misspelt).clip(min=0)
            scores = (sums[:, None] - misspelt) * self.factor(n_left)
            return scores.min(axis=(1, 2), where=is_possible, initial=np.inf)

        # Two bounds: what is left is a prefix, and the words that are cut off are few.
        sums, n_words = weights.cumsum(axis=1), is_first.cumsum(axis=1)
        may_be_last = np.pad(may_be_cut[:, 1:], ((0, 0), (0, 1)), constant_values=True)
        as_prefix = lowest(sums, n_words, may_be_last[:, None])
        cut = _largest_sums(np.where(may_be_cut, gains, 0), most_cut.max(initial=0))
        n_cut = np.arange(cut.shape[1])
        is_possible = n_cut <= cut_by_misspelt[:, :, None]
        by_count = lowest(sums[:, -1:] - cut, n_words[:, -1:] - n_cut, is_possible)
        return np.where(most_lost < length, np.maximum(as_prefix, by_count), -np.inf)

    def _most_cut(self, length: int, most_lost: np.ndarray) -> np.ndarray:
        """Return at [passage, j] the most words that are cut off, if j or more places are lost."""
        n_lost = np.arange(length + 1)
        lengths = np.array([0, *self.lengths])
        n_cut = length - n_lost - lengths[lengths.searchsorted(length - n_lost, "right") - 1]
        possible = np.where(n_lost <= most_lost[:, None], n_cut, 0)
        return np.maximum.accumulate(possible[:, ::-1], axis=1)[:, ::-1][:, : self.count + 1]

    def _most_places_lost(self, passages: np.ndarray) -> np.ndarray:
        words = np.sort(passages, axis=1)
        is_first = np.diff(words, axis=1, prepend=NO_WORD - 1) != 0
        repeats = np.zeros(words.shape, int)
        repeats[is_first] = np.diff(np.flatnonzero(is_first), append=words.size)
        repeats[~self.editable[words] | (words == NO_WORD)] = 0
        return np.sort(repeats, axis=1)[:, -self.count :].sum(axis=1)


def _largest_sums(values: np.ndarray, count: int) -> np.ndarray:
    """Return for each row the sums of its 0, 1, … `count` largest values."""
    largest = -np.sort(-values, axis=1)[:, :count]
    return np.pad(largest.cumsum(axis=1), ((0, 0), (1, 0)))


def _first_places(passages: np.ndarray) -> np.ndarray:
    """Return a mask of each word's first place in its passage."""
    order = np.argsort(passages, axis=1, kind="stable")
    words = np.take_along_axis(passages, order, axis=1)
    is_first = np.empty(passages.shape, bool)
    np.put_along_axis(is_first, order, np.diff(words, axis=1, prepend=NO_WORD) != 0, axis=1)
    return is_first
