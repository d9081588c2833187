"""Finds columns that give the label away."""

import numpy as np
import pandas as pd

from advgame.data.dataset import Dataset
from advgame.data.tables.numbers import MISSING
from advgame.data.text.tokens import is_marker

LEAK_ACCURACY = 0.99  # balanced accuracy: the mean of the two classes' accuracies
LATE_FILL_ACCURACY = 0.9  # the same, for whether a column is filled in at all
MIN_LATE_FILL_SHARE = 0.1  # of one class, in a column that the other never fills in
MAX_CHANCE = 1e-6  # that so many rows would be of one class by accident


def leaking_columns(data: Dataset) -> list[str]:
    """Return the columns and words that tell the classes apart by themselves."""
    records = data.records
    weights = _signed_weights(data.labels)
    by_lookup = [
        name
        for name, values in ({**records.numbers, **records.categories}).items()
        if _lookup_accuracy(values, weights) >= LEAK_ACCURACY
    ]
    by_threshold = [
        name
        for name, values in records.numbers.items()
        if name not in by_lookup and _threshold_accuracy(values, weights) >= LEAK_ACCURACY
    ]
    word_accuracies = 0.5 + np.abs(weights @ (records.words.presence != 0))
    word_accuracies[records.words.marks(is_marker)] = 0
    return [*by_lookup, *by_threshold, *records.words.vocabulary[word_accuracies >= LEAK_ACCURACY]]


def late_filled_columns(data: Dataset) -> list[str]:
    """Return the columns that seem to be filled in only once the class is known."""
    records = data.records
    is_filled_by_name = {name: ~np.isnan(values) for name, values in records.numbers.items()}
    for name, levels in records.categories.items():
        is_filled_by_name[name] = ~pd.Series(levels).isin(MISSING).to_numpy()
    if data.schema.text and is_filled_by_name:
        is_filled_by_name[", ".join(data.schema.text)] = np.diff(records.words.presence.indptr) > 0
    return [name for name, mask in is_filled_by_name.items() if _follows_class(mask, data.labels)]


def _follows_class(is_filled: np.ndarray, labels: np.ndarray) -> bool:
    if 0.5 + abs(_signed_weights(labels) @ is_filled) >= LATE_FILL_ACCURACY:
        return True
    for in_class in (labels, ~labels):
        is_own = (
            not is_filled[~in_class].any() and is_filled[in_class].mean() >= MIN_LATE_FILL_SHARE
        )
        if is_own and in_class.mean() ** is_filled.sum() < MAX_CHANCE:
            return True
    return False


def _signed_weights(labels: np.ndarray) -> np.ndarray:
    """Return weights that sum to 1/2 over the positive rows, and to −1/2 over the negative ones.

    A rule that flags a set of rows then has the balanced accuracy 1/2 + the sum of their weights.
    """
    return np.where(labels, 0.5 / labels.sum(), -0.5 / (~labels).sum())


def _lookup_accuracy(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the balanced accuracy of giving each value the class that it mostly has.

    Every second row of each class is held out to judge the rule, so an id tells nothing.
    """
    levels = pd.factorize(values, use_na_sentinel=False)[0]
    is_positive = weights > 0
    rank_in_class = np.where(is_positive, is_positive.cumsum(), (~is_positive).cumsum())
    held_out = rank_in_class % 2 == 0
    votes = np.bincount(levels[~held_out], weights=weights[~held_out], minlength=levels.max() + 1)
    is_correct = votes[levels[held_out]] * weights[held_out] > 0
    row_weights = np.abs(weights[held_out])
    return float(row_weights @ is_correct / row_weights.sum())


def _threshold_accuracy(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the balanced accuracy of the best threshold, with either class above it."""
    ranks = np.unique(values, return_inverse=True)[1]
    weight_up_to_rank = np.bincount(ranks, weights=weights).cumsum()
    return float(0.5 + np.abs(weight_up_to_rank).max())
