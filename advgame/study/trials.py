"""The study's units of work. Each runs in any process, and returns plain numbers."""

import time
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.evaluation.threshold import matched_threshold
from advgame.study.methods import METHODS

Choice = tuple[str, float, Any]  # a method, its λ+, and its λ− or K
RECALLS = (0.84, 0.88, 0.92, 0.94, 0.96, 0.98, 0.99)
PERIODS = 5


def draw(pool: Dataset, size: int, *seed: int) -> Dataset:
    """Draw rows at random, with at least two of each class."""
    order = np.random.default_rng(seed).permutation(len(pool))
    needed = np.concatenate([order[pool.labels[order] == label][:2] for label in (True, False)])
    return pool.rows(np.concatenate([needed, order[~np.isin(order, needed)]])[:size])


def trial(train: Dataset, test: Dataset | None, choices: list[Choice]) -> list[dict[str, Any]]:
    """Fit each choice, and measure it on `test`, which is in order of arrival."""
    encoder, found = Encoder.fit(train.records), []
    x, sizes = encoder.transform(train.records), train.extras.get("size")
    later = None if test is None else encoder.transform(test.records)
    for name, reg, strength in choices:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            start = time.process_time()
            model = METHODS[name].fit(
                x, train.labels, reg, strength, None if sizes is None else sizes + 1.0
            )
            seconds = time.process_time() - start
        short = any(warning.category is ConvergenceWarning for warning in caught)
        figures = {} if test is None else _measure(model.decision_function(later), test)
        found.append({"seconds": seconds, "short": short} | figures)
    return found


def periods(test: Dataset) -> list[np.ndarray]:
    """Cut rows in order of arrival into runs with the same number of the rarer class."""
    rare = np.flatnonzero(test.labels == (test.labels.mean() < 0.5))
    starts = [part[0] for part in np.array_split(rare, min(PERIODS, len(rare)))]
    return np.split(np.arange(len(test)), starts[1:])


def _measure(scores: np.ndarray, test: Dataset) -> dict[str, Any]:
    y, sizes = test.labels, test.extras.get("size")
    mixed = (rows for rows in periods(test) if 0 < y[rows].mean() < 1)
    found = {
        "auc": roc_auc_score(y, scores),
        "future": [roc_auc_score(y[r], scores[r]) for r in mixed],
    }
    if sizes is not None:
        kept = (scores <= matched_threshold(scores[~y], 1 - recall) for recall in RECALLS)
        found["storage"] = [float(sizes[rows].sum() / 1e6) for rows in kept]
    return found
