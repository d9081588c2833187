"""Finds columns that give the label away."""

import numpy as np
import pandas as pd

from advgame.data.dataset import Dataset
from advgame.data.text.tokens import is_marker

LEAK_ACCURACY = 0.99  # balanced accuracy: the mean of the two classes' accuracies


def leaking_columns(data: Dataset) -> list[str]:
    """Return the columns and words that tell the classes apart by themselves."""
    records = data.records
    weights = _signed_weights(data.labels)
    by_lookup = [
        name
        for name, values in (records.numbers | records.categories).items()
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
