"""The best passage's score. Pasting text before or after leaves every passage in place."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import sparse

from advgame.attacks.bound_kind import BOUND
from advgame.data.length import LengthFactor
from advgame.data.views import NO_WORD, FeatureViews, TokenViews, entry_rows
from advgame.filter.members.member import Member, WorstCase
from advgame.filter.members.misspelling import Misspelling

# The numbers of known words in a passage. It may start at any word. Part of the model's format.
LENGTHS = (
    1,
    2,
    3,
    4,
    6,
    8,
    10,
    12,
    15,
    19,
    24,
    30,
    38,
    48,
    60,
    76,
    96,
    120,
    150,
    190,
    240,
    300,
    400,
)
_LENGTHS = np.array(LENGTHS, np.int16)
# Sums of multiples of this are exact, so a passage scores the same whatever stands around it.
WEIGHT_STEP = 2.0**-32
COUNT_BITS = max(LENGTHS).bit_length()
MAX_WEIGHT = 2.0**13  # up to which a passage's sum of steps fits into 64 bits
BLOCK_WORDS = 8000  # so that the passes stay within the processor's cache
MOST_PASSAGES = 400_000  # of one pass. A long view takes its lengths in several


class BestPassage(Member):
    """Scores each run of words as a `TextScorer` would, and takes the highest.

    Its tensors and details are that scorer's. A view without words, or without an order, has −∞.
    """

    kind = "passage"
    has_proofs = True

    @cached_property
    def length(self) -> LengthFactor:
        return LengthFactor(**self.details["length"])

    def view_scores(self, views: FeatureViews) -> np.ndarray:
        if views.order is None:
            return np.full(views.x.shape[0], -np.inf)
        by_block = [self._best_in_block(block) for block in _blocks(views.order)]
        return np.concatenate(by_block) + self.tensors["bias"][0]

    def contributions(self, views: FeatureViews) -> sparse.csr_array:
        passages = list(map(np.unique, self._best_passages(views)))
        offsets = np.cumsum([0, *map(len, passages)])
        entries = (np.ones(offsets[-1]), np.concatenate(passages), offsets)
        x = sparse.csr_array(entries, (len(views), len(self.tensors["weight"])))
        return sparse.csr_array(self.length.scaled(x) * self.tensors["weight"])

    def passages(self, views: FeatureViews) -> list[str | None]:
        vocabulary = self.encoder.vocabulary
        return [" ".join(vocabulary[j] for j in words) for words in self._best_passages(views)]

    def pasting_bound(
        self, views: FeatureViews, editable: np.ndarray, count: int | None, n_misspelt: int = 0
    ) -> WorstCase:
        if n_misspelt == 0 or views.order is None:
            return WorstCase(views.best_literal(self.view_scores(views)), BOUND)
        misspelling = Misspelling(
            n_misspelt, self.tensors["weight"], editable, self.length, LENGTHS
        )
        by_block = [self._misspelt_in_block(block, misspelling) for block in _blocks(views.order)]
        scores = np.concatenate(by_block) + self.tensors["bias"][0]
        return WorstCase(views.best_literal(scores), BOUND)

    def _misspelt_in_block(self, block: TokenViews, misspelling: Misspelling) -> np.ndarray:
        """Any passage gives a bound, so try each view's best one of each length."""
        best = np.full(len(block.view_starts) - 1, -np.inf)
        views = entry_rows(block.view_starts)
        for length, scores in self._each_length(block):
            is_best = np.isfinite(scores) & (scores == _highest_by_view(scores, block)[views])
            with_passage, first = np.unique(views[is_best], return_index=True)
            starts = np.flatnonzero(is_best)[first]
            bounds = misspelling.lowest_scores(block.tokens[starts[:, None] + np.arange(length)])
            best[with_passage] = np.maximum(best[with_passage], bounds)
        return best

    def _best_in_block(self, block: TokenViews) -> np.ndarray:
        best_from = np.full(len(block.tokens), -np.inf)
        for scores in self._scores_by_length(block):
            np.maximum(best_from, scores.max(axis=0), out=best_from)
        return _highest_by_view(best_from, block)

    def _best_passages(self, views: FeatureViews) -> list[np.ndarray]:
        """Return the words of each row's best passage, in their order."""
        assert views.order is not None
        starts = views.order.view_starts
        return [
            self._best_words(views.order.tokens[starts[view] : starts[view + 1]])
            for view in views.highest(self.doubted_scores(views))
        ]

    def _best_words(self, tokens: np.ndarray) -> np.ndarray:
        """Return the words of the best passage in one view."""
        view = TokenViews(tokens, np.array([0, len(tokens)]), np.arange(2))
        passages = [
            (scores.max(), scores.argmax(), length) for length, scores in self._each_length(view)
        ]
        _, start, length = max(passages, default=(0, 0, 0))
        return tokens[start : start + length]

    def _each_length(self, order: TokenViews) -> Iterator[tuple[int, np.ndarray]]:
        return zip(LENGTHS, chain.from_iterable(self._scores_by_length(order)), strict=False)

    def _scores_by_length(self, order: TokenViews) -> Iterator[np.ndarray]:
        """Yield Σ w × factor(n) for the passage of each length that starts at each word.

        The sum is over its n distinct words. Each result is some of the `LENGTHS` × the words.
        """
        margin = max(LENGTHS)  # of passages that start before the first word, and lead up to it
        room = _words_until_a_break(order).clip(max=margin).astype(np.int16)
        terms = _padded(self._terms[order.tokens], margin)
        since_last, until_next = (_padded(each, margin) for each in _repeats(order.tokens, margin))
        n_starts = margin + len(room)
        fitting = _LENGTHS[: _LENGTHS.searchsorted(room.max(initial=0), "right"), None]
        n_at_once = max(1, MOST_PASSAGES // n_starts)
        for first in range(0, len(fitting), n_at_once):
            lengths = fitting[first : first + n_at_once]
            # From one start to the next, a word enters unless the passage has it already. The word
            # before the start leaves unless the passage has it again.
            changes = _shifted(terms, lengths[:, 0] - 1, n_starts)
            changes *= _shifted(since_last, lengths[:, 0] - 1, n_starts) >= lengths
            changes[:, 1:] -= terms[: n_starts - 1] * (until_next[: n_starts - 1] >= lengths)
            sums = changes.cumsum(axis=1, out=changes)[:, margin:]
            counts = sums & (2**COUNT_BITS - 1)
            sums -= counts
            scores = self._factors.take(counts)
            scores *= sums
            np.copyto(scores, -np.inf, where=room < lengths)
            yield scores

    @cached_property
    def _step(self) -> float:
        largest = np.abs(self.tensors["weight"]).max(initial=MAX_WEIGHT)
        return WEIGHT_STEP * 2 ** np.ceil(np.log2(largest / MAX_WEIGHT))

    @cached_property
    def _terms(self) -> np.ndarray:
        """One integer a word, whose sum has Σ w in its high bits and the count in its low ones."""
        steps = np.round(self.tensors["weight"] / self._step).astype(np.int64)
        return (steps << COUNT_BITS) + 1

    @cached_property
    def _factors(self) -> np.ndarray:
        return self.length(np.arange(2**COUNT_BITS)) * (self._step / 2**COUNT_BITS)


def _highest_by_view(scores: np.ndarray, block: TokenViews) -> np.ndarray:
    best = np.full(len(block.view_starts) - 1, -np.inf)
    has_words = np.diff(block.view_starts) > 0
    best[has_words] = np.maximum.reduceat(scores, block.view_starts[:-1][has_words])
    return best


def _blocks(order: TokenViews) -> Iterator[TokenViews]:
    """Yield the views in runs of about `BLOCK_WORDS`, each view as a row of its own."""
    block_numbers = order.view_starts[:-1] // BLOCK_WORDS
    bounds = [0, *(np.flatnonzero(np.diff(block_numbers)) + 1), len(block_numbers)]
    for first, end in pairwise(bounds):
        starts = order.view_starts[first : end + 1]
        tokens = order.tokens[starts[0] : starts[-1]]
        yield TokenViews(tokens, starts - starts[0], np.arange(len(starts)))


def _repeats(words: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how far back each word has last occurred and how far on it next does, up to `most`."""
    # Sorting one number for each word and place is several times faster than a stable sort.
    keys = np.sort((words.astype(np.int64) << 32) + np.arange(len(words)))
    places = keys & (2**32 - 1)
    distances = np.diff(keys).clip(max=most)
    since_last, until_next = np.full((2, len(words)), most, np.int16)
    since_last[places[1:]] = distances
    until_next[places[:-1]] = distances
    return since_last, until_next


def _padded(values: np.ndarray, margin: int) -> np.ndarray:
    zeros = np.zeros(margin, values.dtype)
    return np.concatenate([zeros, values, zeros])


def _shifted(values: np.ndarray, shifts: np.ndarray, width: int) -> np.ndarray:
    """Return `values[shift : shift + width]` for each shift, as the rows of a new matrix."""
    shape = (len(values) - width + 1, width)
    return as_strided(values, shape, 2 * values.strides)[shifts]


def _words_until_a_break(order: TokenViews) -> np.ndarray:
    places = np.arange(len(order.tokens))
    view_ends = np.repeat(order.view_starts[1:], np.diff(order.view_starts))
    ends = np.where(order.tokens == NO_WORD, places, view_ends)
    return np.minimum.accumulate(ends[::-1])[::-1] - places
