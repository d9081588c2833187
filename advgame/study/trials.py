"""Fitting methods on one draw, and measuring them. It runs in any process."""

import time
import warnings
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.data.preprocessing import Preprocessing
from advgame.filter.threshold import matched_threshold
from advgame.study.methods import METHODS

# A study ships no model, and takes the rows as the paper did.
PREPROCESSING = Preprocessing(drops_secrets=False, checks_labels=False)

RECALLS = (0.84, 0.88, 0.92, 0.94, 0.96, 0.98, 0.99)  # of non-spam, where storage is measured
N_PERIODS = 5
MIN_ROWS_PER_CLASS = 2
BYTES_PER_MB = 1e6


@dataclass(frozen=True)
class Setting:
    """A method with its hyperparameters."""

    method: str  # a key of `METHODS`
    reg: float  # λ+
    strength: Any  # λ− or K, and None for a method without an adversary


class TrialOutcome(TypedDict):
    """What is kept of one fit, as JSON. The optional keys need a test set."""

    seconds: float
    short: bool  # the fit fell short of its tolerance
    auc: NotRequired[float]
    future: NotRequired[list[float]]  # the AUC in each of `periods`
    storage: NotRequired[list[float]]  # the MB let through at each of `RECALLS`, given sizes


def draw(pool: Dataset, size: int, seed: tuple[int, ...]) -> Dataset:
    """Draw rows at random, with at least two of each class."""
    order = np.random.default_rng(seed).permutation(len(pool))
    positives = order[pool.labels[order]]
    negatives = order[~pool.labels[order]]
    reserved = np.concatenate([positives[:MIN_ROWS_PER_CLASS], negatives[:MIN_ROWS_PER_CLASS]])
    others = order[~np.isin(order, reserved)]
    return pool.rows(np.concatenate([reserved, others])[:size])


def trial(train: Dataset, test: Dataset | None, settings: list[Setting]) -> list[TrialOutcome]:
    """Fit each setting, and measure it on `test`, which is in order of arrival."""
    encoder = Encoder.fit(train.records, PREPROCESSING)
    x_train = encoder.transform(train.records)
    x_test = None if test is None else encoder.transform(test.records)
    sizes = train.extras.get("size")
    if sizes is not None:
        sizes = sizes + 1.0  # so that an empty message keeps some weight

    outcomes = []
    for setting in settings:
        method = METHODS[setting.method]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            start = time.process_time()
            model = method.fit(x_train, train.labels, setting.reg, setting.strength, sizes)
            seconds = time.process_time() - start
        fell_short = any(warning.category is ConvergenceWarning for warning in caught)
        outcome = TrialOutcome(seconds=seconds, short=fell_short)
        if test is not None:
            scores = model.decision_function(x_test)
            outcome["auc"] = roc_auc_score(test.labels, scores)
            outcome["future"] = [
                roc_auc_score(test.labels[rows], scores[rows]) for rows in periods(test)
            ]
            if "size" in test.extras:
                outcome["storage"] = _stored_megabytes(scores, test)
        outcomes.append(outcome)
    return outcomes


def periods(test: Dataset) -> list[np.ndarray]:
    """Cut rows in order of arrival into runs with the same number of the rarer class.

    A run with only one class has no AUC, and is left out.
    """
    rare_rows = min(np.flatnonzero(~test.labels), np.flatnonzero(test.labels), key=len)
    starts = [rows[0] for rows in np.array_split(rare_rows, min(N_PERIODS, len(rare_rows)))]
    runs = np.split(np.arange(len(test)), starts[1:])
    return [rows for rows in runs if 0 < test.labels[rows].mean() < 1]


def _stored_megabytes(scores: np.ndarray, test: Dataset) -> list[float]:
    """Return the size of the mail that passes the filter, at each of `RECALLS`."""
    stored = []
    for recall in RECALLS:
        threshold = matched_threshold(scores[~test.labels], 1 - recall)
        passed = scores <= threshold
        stored.append(float(test.extras["size"][passed].sum() / BYTES_PER_MB))
    return stored
