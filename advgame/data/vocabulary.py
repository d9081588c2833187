"""Which words of the training rows become features."""

import numpy as np

from advgame.data.dataset import Records
from advgame.data.preprocessing import Preprocessing
from advgame.data.privacy import shared_words
from advgame.data.rounding import digit_exponent, round_up
from advgame.data.text.tokens import is_marker

SCALE_DIGITS = 2
MAX_FIGURE_DIGITS = 4
LONG_TEXT_WORDS = 100  # distinct ones. Text messages have fewer


def choose_words(distinct: Records, rules: Preprocessing, is_text: bool) -> dict[str, float]:
    """Return the vocabulary of rows without copies, with each word's scale."""
    scales = _word_scales(distinct, drops_secrets=rules.drops_secrets and is_text)
    if rules.drops_figures and is_text and _may_hold_tables(distinct):
        others = {word: scale for word, scale in scales.items() if not _is_figure(word)}
        if 2 * len(others) > len(scales):  # or else the numbers are codes, and the text itself
            return others
    return scales


def _word_scales(distinct: Records, drops_secrets: bool) -> dict[str, float]:
    """Return the words that a model may hold, each with its largest absolute value, rounded up."""
    words = distinct.words
    kept = np.flatnonzero(shared_words(distinct, drops_secrets) & (words.counts() > 0))
    largest = np.ones(len(words.vocabulary))
    if (words.presence.data != 1).any():
        largest[:] = 0
        np.maximum.at(largest, words.presence.indices, np.abs(words.presence.data))
    scales: dict[str, float] = {}
    for names, values in distinct.shard.ranks.gathered((words.vocabulary[kept], largest[kept])):
        for word, scale in zip(names.tolist(), _rounded_up(values).tolist(), strict=True):
            if not is_marker(word):
                scales[word] = max(scale, scales.get(word, 0.0))
    return scales


def _is_figure(word: str) -> bool:
    """A table of figures holds most short numbers, so their weights would add up in it."""
    return word.isdigit() and len(word) <= MAX_FIGURE_DIGITS


def _may_hold_tables(records: Records) -> bool:
    longest = np.diff(records.words.presence.indptr).max(initial=0)
    return max(records.shard.ranks.gathered(longest)) >= LONG_TEXT_WORDS


def _rounded_up(largest: np.ndarray) -> np.ndarray:
    values, inverse = np.unique(largest, return_inverse=True)
    rounded = [round_up(value, digit_exponent(value, SCALE_DIGITS)) for value in values]
    return np.array(rounded, float)[inverse]
