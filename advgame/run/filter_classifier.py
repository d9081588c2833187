"""The default filter as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from advgame.classifier import BinaryClassifier, two_classes
from advgame.data.classes import class_named, plain
from advgame.data.encoder import EncodedRows
from advgame.data.given import GivenRows
from advgame.data.tables.cells import from_arrow
from advgame.data.tables.numbers import FLAGS, SHORT_FLAGS, is_number
from advgame.errors import InputError
from advgame.filter.calibration import highest
from advgame.filter.rows import read_rows
from advgame.run.bare_fit import bare_fit
from advgame.run.config import Config, validate
from advgame.run.in_memory import InMemoryInputs
from advgame.run.overrides import configure, with_adversary

N_EXPLAINED = 250  # rows of each class, for the importances
TIE_SLOPE = 1e-3  # in log-odds, so that a higher score always has a higher probability


class FilterClassifier(BinaryClassifier):
    """The default filter of `advgame train`, for a table or for texts.

    `X` is a frame of pandas, Polars or Arrow, an array of numbers, or a list of texts or of raw
    messages. An array's columns are called x0, x1 and so on. `predict` flags at `target_fpr`, and
    not at the probability ½.

    Args:
        adversary: The `adversary.*` keys, such as {"columns": {"amount": "down"}}.
        target_fpr: The false-positive rate that the threshold aims at.
        plain_share: The plain member's share of that. By default it is tuned.
        tune: Whether to choose the open settings by validation.
        pos_label: The class that adapts. By default the one with a name such as "spam" or "fraud".
            Of numbers, or of no and yes, it is `classes_[1]`. Other names need it.
        settings: Further settings of `advgame train`, such as "data.categorical=[mcc]".
        random_state: The seed.
        n_jobs: The cores to use, or −1 for all.

    Attributes:
        filter_: The `Filter`, which has the guarantees and can be saved.
        feature_importances_: Each column's share of what the features add to the training rows'
            scores or take off. For a list of texts it goes by `filter_.feature_names`.
    """

    def __init__(
        self,
        adversary: Mapping[str, Any] | None = None,
        *,
        target_fpr: float = 0.01,
        plain_share: float | str | None = None,
        tune: bool = True,
        pos_label: Any = None,
        settings: Sequence[str] = (),
        random_state: int = 0,
        n_jobs: int = -1,
    ) -> None:
        self.adversary = adversary
        self.target_fpr = target_fpr
        self.plain_share = plain_share
        self.tune = tune
        self.pos_label = pos_label
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the filter. `sample_weight` says how much each row counts, as its amount may.

        The threshold and the probabilities go by numbers of rows, less those of the weight 0.
        """
        if y is None:
            raise InputError("FilterClassifier requires y to be passed, but the target y is None")
        rows = self._rows(X, reset=True)
        y = from_arrow(y)
        if pd.isna(np.asarray(y)).any():
            raise InputError("y has missing labels or NaN: leave those rows out")
        labels = column_or_1d(check_array(y, ensure_2d=False, dtype=None), warn=True)
        check_consistent_length(rows, labels)
        self.classes_ = two_classes(labels)
        self._positive = self._place_of_positive()
        is_positive = labels == self.classes_[self._positive]
        weights = None
        if sample_weight is not None:  # a row without weight must not set the threshold either
            weights = _weights(sample_weight, is_positive)
            kept = np.flatnonzero(weights)
            rows, is_positive = _taken(rows, kept), is_positive[kept]
            weights = weights[kept] / weights[kept].mean()  # so that no unit changes the penalties

        given = InMemoryInputs(GivenRows(rows, is_positive, weights))
        calibrated = bare_fit(given.marked_in(self._config(X, rows)), given)
        self.filter_ = calibrated.filter
        held_out = (calibrated.held_out.legitimate, calibrated.held_out.positives)
        self._knots = _knots(*(highest(self.filter_.members, each) for each in held_out))
        self.feature_importances_ = self._importances(rows, is_positive)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the distances from the threshold, which are above 0 for `classes_[1]`."""
        margins = self._scores(X) - self.filter_.threshold
        return margins if self._positive else -margins

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability, calibrated on the validation rows, without an attack."""
        scores = self._scores(X)
        log_odds = np.interp(scores, *self._knots) + TIE_SLOPE * (scores - self.filter_.threshold)
        second = expit(log_odds if self._positive else -log_odds)
        return np.column_stack([1 - second, second])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        tags.input_tags.allow_nan = True
        return tags

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.filter_.decision_function(self._rows(X, reset=False))

    def _rows(self, X: Any, reset: bool) -> Any:
        """Return a list of texts or a data frame."""
        X = from_arrow(X)
        is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
        if is_flat and any(isinstance(row, str | bytes) for row in X):
            return list(X)
        if _has_names(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X
        numbers = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(numbers.shape[1])])
        return pd.DataFrame(numbers, columns=names)

    def _place_of_positive(self) -> int:
        classes = self.classes_.tolist()
        if self.pos_label is None:
            first, second = (class_named(str(name)) for name in classes)
            if first != second:
                return int(bool(second) or first is False)
            if not all(
                plain(name) in FLAGS | SHORT_FLAGS or is_number(str(name)) for name in classes
            ):
                raise InputError(f"the labels are {classes}: give the attacker's as pos_label")
            return 1
        if self.pos_label not in classes:
            raise InputError(f"pos_label must be one of {classes}, not {self.pos_label!r}")
        return classes.index(self.pos_label)

    def _config(self, X: Any, rows: Any) -> Config:
        composed = with_adversary(configure("train", list(self.settings)), self.adversary or {})
        if composed.threshold is not None:
            raise InputError("FilterClassifier chooses its own threshold: give target_fpr")
        composed.target_fpr = float(self.target_fpr)
        composed.tune = bool(self.tune)
        composed.seed = int(self.random_state or 0)
        composed.jobs = int(self.n_jobs or 1)
        if self.plain_share is not None:
            share = self.plain_share
            composed.plain_share = share if isinstance(share, str) else float(share)
        if isinstance(rows, pd.DataFrame) and not _has_names(from_arrow(X)):
            composed.data.numeric = list(rows.columns)  # an array has no ids and no codes
        return validate(composed, Config)

    def _importances(self, rows: Any, is_positive: np.ndarray) -> np.ndarray:
        model = self.filter_
        by_class = [np.flatnonzero(is_positive == label) for label in (False, True)]
        index = np.concatenate([each[:: 1 + len(each) // N_EXPLAINED] for each in by_class])
        encoded = EncodedRows(read_rows(_taken(rows, index), model.schema).whole_records())
        totals = np.zeros(model.encoder.n_features)
        deciding = model.member_scores(encoded).argmax(axis=0)
        for place in np.unique(deciding):
            member = model.members[place]
            views = encoded.views(member.encoder).rows(deciding == place)
            parts = member.scale * abs(member.contributions(views)).sum(axis=0)
            n_known = len(model.encoder.vocabulary) if member.kind == "plain" else len(totals)
            totals[: min(n_known, len(parts))] += parts[:n_known]
        if isinstance(rows, pd.DataFrame):
            totals = np.array([self._total_of(name, totals) for name in rows.columns])
        return totals / (totals.sum() or 1)

    def _total_of(self, column: str, totals: np.ndarray) -> float:
        """Sum over a column's features, or its fields'. Columns of text share their words."""
        encoder, text = self.filter_.encoder, self.filter_.schema.text
        if column in text:
            return totals[encoder.is_word].sum() / len(text)
        fields = [name for name in encoder.column_features if name.startswith(f"{column}.")]
        inputs = [name for name in (column, *fields) if name in encoder.column_features]
        return sum(totals[encoder.column_features[name]].sum() for name in inputs)


def _taken(rows: Any, index: np.ndarray) -> Any:
    return rows.iloc[index] if isinstance(rows, pd.DataFrame) else [rows[k] for k in index]


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)


def _weights(sample_weight: Any, is_positive: np.ndarray) -> np.ndarray:
    weights = check_array(from_arrow(sample_weight), ensure_2d=False, dtype=float)
    if weights.shape != is_positive.shape or (weights < 0).any():
        raise InputError("sample_weight must have one number, 0 or more, for each row")
    if not (weights[is_positive].any() and weights[~is_positive].any()):
        raise InputError("sample_weight is zero for all rows of a class")
    return weights


def _knots(legitimate: np.ndarray, positives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return scores and their log-odds: the centre of each step of an isotonic regression."""
    scores = np.append(legitimate, positives)
    y = np.arange(len(scores)) >= len(legitimate)
    _, steps, counts = np.unique(
        IsotonicRegression().fit_transform(scores, y), return_inverse=True, return_counts=True
    )
    rates = (np.bincount(steps, y) + y.mean()) / (counts + 1)  # never quite 0 or 1
    return np.bincount(steps, scores) / counts, np.maximum.accumulate(logit(rates))
