"""Thresholds from the scores of legitimate rows."""

import math

import numpy as np

TIE_MARGIN = 1e-9  # a threshold lies this far above a score, so that rounding cannot flag a tie


def threshold_for(legitimate: np.ndarray, target_fpr: float) -> float:
    """Return the threshold that a new legitimate row exceeds with at most the target's chance.

    A new score is among the k highest of n + 1 with chance k / (n + 1). With too few scores for
    k = 1, the highest has to do.
    """
    return _just_above(legitimate, max(1, math.floor(target_fpr * (len(legitimate) + 1))))


def rows_needed(target_fpr: float) -> int:
    """Return the number of legitimate rows below which the target cannot be promised."""
    return math.ceil(1 / target_fpr) - 1


def matched_threshold(legitimate: np.ndarray, fpr: float) -> float:
    """Return the lowest threshold that flags at most the share `fpr` of these very rows."""
    return _just_above(legitimate, 1 + math.floor(fpr * len(legitimate)))


def _just_above(scores: np.ndarray, k: int) -> float:
    """Return a little more than the k-th highest score, so that its ties are not flagged."""
    score = float(np.partition(scores, -k)[-k])
    return score + TIE_MARGIN * max(1.0, abs(score))
