"""The best passage's score. Pasting text before or after leaves every passage in place."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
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
# Sums of multiples of this are exact, so a passage scores the same whatever stands around it.
WEIGHT_STEP = 2.0**-32
BLOCK_WORDS = 20_000  # so that the passes stay within the processor's cache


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
        for length, scores in self._scores_by_length(block):
            is_best = np.isfinite(scores) & (scores == _highest_by_view(scores, block)[views])
            with_passage, first = np.unique(views[is_best], return_index=True)
            starts = np.flatnonzero(is_best)[first]
            bounds = misspelling.lowest_scores(block.tokens[starts[:, None] + np.arange(length)])
            best[with_passage] = np.maximum(best[with_passage], bounds)
        return best

    def _best_in_block(self, block: TokenViews) -> np.ndarray:
        best_from = np.full(len(block.tokens), -np.inf)
        for _, scores in self._scores_by_length(block):
            np.maximum(best_from, scores, out=best_from)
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
            (scores.max(), scores.argmax(), length)
            for length, scores in self._scores_by_length(view)
        ]
        _, start, length = max(passages, default=(0, 0, 0))
        return tokens[start : start + length]

    def _scores_by_length(self, order: TokenViews) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each length, and Σ w × factor(n) for the passage that starts at each word.

        The sum is over its n distinct words. Each length takes one pass over the words.
        """
        words = order.tokens
        places = np.arange(len(words))
        word_weights = np.round(self.tensors["weight"][words] / WEIGHT_STEP) * WEIGHT_STEP
        after_repeat = _after_previous_occurrence(words)
        room = _words_until_a_break(order)
        factors = self.length(np.arange(max(LENGTHS) + 1))
        for length in LENGTHS:
            if length > room.max(initial=0):
                break
            # A word counts in the passages that start after its last occurrence, and that reach
            # it. So going through the starts, it enters the sum at `first_starts`, and leaves it
            # one start after its own place. By the start s, s words have left.
            first_starts = np.maximum(after_repeat, places - length + 1)
            entering = np.bincount(first_starts, word_weights, len(words))
            entering[1:] -= word_weights[:-1]
            counts = np.bincount(first_starts, minlength=len(words)).cumsum() - places
            scores = entering.cumsum() * factors[counts]
            scores[room < length] = -np.inf
            yield length, scores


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


def _after_previous_occurrence(words: np.ndarray) -> np.ndarray:
    """Return for each word the place after its previous occurrence, or 0."""
    # Sorting one number for each word and place is several times faster than a stable sort.
    by_word = np.sort(words.astype(np.int64) * len(words) + np.arange(len(words))) % max(
        1, len(words)
    )
    repeats = words[by_word[1:]] == words[by_word[:-1]]
    after = np.zeros(len(words), int)
    after[by_word[1:][repeats]] = by_word[:-1][repeats] + 1
    return after


def _words_until_a_break(order: TokenViews) -> np.ndarray:
    places = np.arange(len(order.tokens))
    view_ends = np.repeat(order.view_starts[1:], np.diff(order.view_starts))
    ends = np.where(order.tokens == NO_WORD, places, view_ends)
    return np.minimum.accumulate(ends[::-1])[::-1] - places
