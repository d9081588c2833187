"""Finds columns that give the label away."""

import numpy as np
import pandas as pd

from advgame.data.dataset import Dataset

TELLING = 0.99  # the mean of the two classes' accuracies


def telling_columns(data: Dataset) -> list[str]:
    """Return the columns and words that tell the classes apart by themselves.

    A rule is taken from the even rows and judged on the odd ones, so an id tells nothing.
    """
    records, labels = data.records, data.labels
    weights = np.where(labels, 0.5 / labels.sum(), -0.5 / (~labels).sum())
    columns = records.numbers | records.categories
    found = [name for name, values in columns.items() if _by_level(values, weights) >= TELLING]
    found += [
        name for name, values in records.numbers.items() if _by_cut(values, weights) >= TELLING
    ]
    words = 0.5 + np.abs(weights @ (records.words.presence != 0))
    return [*dict.fromkeys(found), *records.words.vocabulary[words >= TELLING]]


def _by_level(values: np.ndarray, weights: np.ndarray) -> float:
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    odd = np.where(weights > 0, (weights > 0).cumsum(), (weights < 0).cumsum()) % 2 == 0
    votes = np.bincount(codes[~odd], weights[~odd], codes.max() + 1)[codes[odd]]
    return float(np.abs(weights[odd]) @ (votes * weights[odd] > 0) / np.abs(weights[odd]).sum())


def _by_cut(values: np.ndarray, weights: np.ndarray) -> float:
    codes = np.unique(values, return_inverse=True)[1]
    return float(0.5 + np.abs(np.bincount(codes, weights).cumsum()).max())
