"""The best passage of each view. Pasting text before or after leaves every passage in place."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from advgame.data.views import NO_WORD, TokenViews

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


def best_passages(
    order: TokenViews, weights: np.ndarray, factor: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return each view's largest Σ w × factor(n) over the n distinct words of one passage.

    It is −∞ for a view without words. Each length takes one pass over the words.
    """
    return np.concatenate([_in_block(block, weights, factor) for block in _blocks(order)])


def _blocks(order: TokenViews) -> Iterator[TokenViews]:
    """Yield the views in runs of about `BLOCK_WORDS`, each view as a row of its own."""
    block_numbers = order.view_starts[:-1] // BLOCK_WORDS
    bounds = [0, *(np.flatnonzero(np.diff(block_numbers)) + 1), len(block_numbers)]
    for first, end in pairwise(bounds):
        starts = order.view_starts[first : end + 1]
        tokens = order.tokens[starts[0] : starts[-1]]
        yield TokenViews(tokens, starts - starts[0], np.arange(len(starts)))


def _in_block(
    order: TokenViews, weights: np.ndarray, factor: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    words = order.tokens
    places = np.arange(len(words))
    word_weights = np.round(weights[words] / WEIGHT_STEP) * WEIGHT_STEP
    after_repeat = _after_previous_occurrence(words)
    room = _words_until_a_break(order)
    factors = factor(np.arange(max(LENGTHS) + 1))

    best_from = np.full(len(words), -np.inf)
    for length in LENGTHS:
        if length > room.max(initial=0):
            break
        # A word counts in the passages that start after its last occurrence, and that reach it.
        # So going through the starts, it enters the sum at `first_starts`, and leaves it one start
        # after its own place. By the start s, s words have left.
        first_starts = np.maximum(after_repeat, places - length + 1)
        entering = np.bincount(first_starts, word_weights, len(words))
        entering[1:] -= word_weights[:-1]
        counts = np.bincount(first_starts, minlength=len(words)).cumsum() - places
        scores = entering.cumsum() * factors[counts]
        np.maximum(best_from, scores, out=best_from, where=room >= length)

    best = np.full(len(order.view_starts) - 1, -np.inf)
    has_words = np.diff(order.view_starts) > 0
    best[has_words] = np.maximum.reduceat(best_from, order.view_starts[:-1][has_words])
    return best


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
