"""Where a column of numbers is cut into bins."""

import math
from decimal import Decimal

import numpy as np

from advgame.data.privacy import MANY_ROWS
from advgame.data.rounding import digit_exponent, round_up

BLURRED_VALUES = 2  # on each side of a cut, so that it does not pin its neighbours down
MIN_VALUES_PER_BIN_TO_BLUR = 5
MAX_DIGITS = 17


def choose_cuts(values: np.ndarray, n_bins: int, y: np.ndarray | None = None) -> np.ndarray:
    """Return rising cuts between bins of about equal weight. No cut is any row's value.

    With the labels `y`, the bins follow both classes and the tails. Otherwise all rows weigh alike.
    """
    is_filled = ~np.isnan(values)
    levels, counts = np.unique(values[is_filled], return_counts=True)
    if len(levels) <= n_bins:
        gaps = np.arange(len(levels) - 1)  # gap g lies between the levels g and g + 1
    else:
        weights = counts.astype(float)
        if y is not None:
            positives = levels.searchsorted(np.sort(values[is_filled & y]))
            weights = _weights(counts, np.bincount(positives, minlength=len(levels)))
        for _ in range(n_bins):  # a frequent value, such as 0, needs no more than one bin
            most = weights.sum() / n_bins
            if weights.max() <= most:
                break
            weights = weights.clip(max=most)
        bins = np.floor((weights.cumsum() - weights / 2) * n_bins / weights.sum())
        gaps = np.flatnonzero(np.diff(bins))

    is_dense = len(levels) > MIN_VALUES_PER_BIN_TO_BLUR * n_bins
    cuts = set()
    for gap in gaps.tolist():
        blur = BLURRED_VALUES if is_dense and counts[gap : gap + 2].max() < MANY_ROWS else 0
        below = levels[max(gap - blur, 0)]
        above = levels[min(gap + 1 + blur, len(levels) - 1)]
        cuts.add(_roundest_between(float(below), float(above), levels))
    return np.array(sorted(cuts - {math.inf}))


def _weights(counts: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """Give a third of the bins to the rows of each class, and a third to the two tails.

    A row's part of the last is 1 / its rank from the nearer end, so such bins grow geometrically.
    """
    below = counts.cumsum() - counts / 2
    tails = counts / (np.minimum(below, counts.sum() - below) + MANY_ROWS)
    parts = [positives, counts - positives, tails]
    return np.sum([part / part.sum() for part in parts if part.any()], axis=0)


def _roundest_between(low: float, high: float, levels: np.ndarray) -> float:
    """Return a number of few digits in the middle half that is no level, or else infinity."""
    start = low + (high - low) / 4
    end = high - (high - low) / 4
    coarsest = digit_exponent(max(abs(low), abs(high)), 1)
    for exponent in range(coarsest, coarsest - MAX_DIGITS, -1):
        step = float(Decimal(1).scaleb(exponent))
        for candidate in (round_up((low + high - step) / 2, exponent), round_up(start, exponent)):
            if start <= candidate <= end and levels[levels.searchsorted(candidate)] != candidate:
                return candidate
    return math.inf
